"""Managed prefix lists and their entries."""

from testbed.harness import Case, Change, Need, NotApplicable, Ref

LIST = {"name": "offices", "addressFamily": "IPv4", "maxEntries": 2}


def describe(at, id):
    ec2 = at.client("ec2")
    for found in ec2.describe_managed_prefix_lists()["PrefixLists"]:
        if found["PrefixListId"] == id:
            entries = ec2.get_managed_prefix_list_entries(PrefixListId=id)["Entries"]
            tags = {tag["Key"]: tag["Value"] for tag in found["Tags"]}
            return found | {"Entries": entries, "Tags": tags}
    return None


def entry(at):
    id, cidr = at.id.split(",")
    entries = (describe(at, id) or {}).get("Entries", [])
    return next((found for found in entries if found["Cidr"] == cidr), None)


def remove(at, id, cidr):
    at.client("ec2").modify_managed_prefix_list(
        PrefixListId=id, CurrentVersion=describe(at, id)["Version"], RemoveEntries=[{"Cidr": cidr}]
    )


CASES = [
    Case(
        token="ec2:ManagedPrefixList",
        read=lambda at: describe(at, at.id),
        inputs={
            **LIST,
            "entries": [{"cidr": "10.1.0.0/16", "description": "Leeds"}, {"cidr": "10.0.0.0/16"}],
            "tags": {"team": "network"},
        },
        expect={
            "PrefixListName": "offices",
            "MaxEntries": 2,
            "Entries": [{"Cidr": "10.1.0.0/16", "Description": "Leeds"}, {"Cidr": "10.0.0.0/16"}],
            "Tags": {"team": "network"},
        },
        outputs={"arn": "PrefixListArn", "ownerId": "OwnerId", "version": "Version"},
        update=Change(
            {
                "name": "sites",
                "maxEntries": 3,
                "entries": [{"cidr": "10.1.0.0/16", "description": "York"}],
            },
            {
                "PrefixListName": "sites",
                "MaxEntries": 3,
                "Entries": [{"Cidr": "10.1.0.0/16", "Description": "York"}],
            },
        ),
        drift=lambda at: remove(at, at.id, "10.1.0.0/16"),
        remove=Change({"tags": None}, {"Tags": None}),
        replace=Change(
            {"addressFamily": "IPv6", "entries": [{"cidr": "2001:db8::/32"}]},
            {"AddressFamily": "IPv6", "Entries": [{"Cidr": "2001:db8::/32"}]},
        ),
        disappear=lambda at: at.client("ec2").delete_managed_prefix_list(PrefixListId=at.id),
    ),
    Case(
        token="ec2:ManagedPrefixListEntry",
        needs={"list": Need("ec2:ManagedPrefixList", LIST)},
        read=entry,
        inputs={"prefixListId": Ref("list"), "cidr": "10.1.0.0/16", "description": "Leeds"},
        expect={"Cidr": "10.1.0.0/16", "Description": "Leeds"},
        update=NotApplicable("every input replaces"),
        drift=NotApplicable("every input replaces"),
        remove=NotApplicable("every input replaces"),
        replace=Change({"description": "York"}, {"Description": "York"}),
        disappear=lambda at: remove(at, *at.id.split(",")),
    ),
]
