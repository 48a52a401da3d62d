"""getCallerIdentity, getRegions and organizations.getAccounts."""

import pulumi
import pytest

from testbed.aws import DEFAULT_REGIONS, Throttle
from testbed.engine import invoke, session


def answers(stack, token, **questions):
    """Calls the function once for each named set of arguments, in one run."""
    found = {}

    def program():
        for name, arguments in questions.items():
            found[name] = invoke(token, **arguments)

    stack.preview(program)
    return found


def failure(stack, token, **arguments):
    return stack.preview(lambda: invoke(token, **arguments), fail=True, timeout=60).text


def test_the_caller_is_the_provider_or_the_session_given(aws, stack):
    management, member = aws.create_organization(2)

    found = answers(stack, "getCallerIdentity", own={}, member={"session": member})

    assert found["own"]["accountId"] == management
    assert found["own"]["arn"] == f"arn:aws:iam::{management}:user/tester"
    assert found["member"]["accountId"] == member
    role = "assumed-role/OrganizationAccountAccessRole/awsmux"
    assert found["member"]["arn"] == f"arn:aws:sts::{member}:{role}"
    assert found["member"]["userId"].endswith(":awsmux")


def test_a_function_takes_a_session_resource(aws, stack):
    _, member = aws.create_organization(2)

    def program():
        identity = invoke("getCallerIdentity", session=session("member", accountId=member))
        pulumi.export("account", identity["accountId"])

    assert stack.up(program).outputs == {"account": member}


def test_regions_are_those_that_the_sessions_account_has_enabled(aws, stack):
    _, member = aws.create_organization(2)
    aws.opt_in(member, "af-south-1")
    opted_in = [{"name": "opt-in-status", "values": ["opted-in"]}]

    found = answers(
        stack,
        "getRegions",
        own={},
        member={"session": member, "region": "eu-west-1"},
        filtered={"session": member, "filters": opted_in},
        every={"allRegions": True},
    )

    assert found["own"]["names"] == sorted(DEFAULT_REGIONS)
    assert found["member"]["names"] == sorted([*DEFAULT_REGIONS, "af-south-1"])
    assert found["filtered"]["names"] == ["af-south-1"]
    assert {"af-south-1", "me-south-1", "us-east-1"} <= set(found["every"]["names"])
    assert len(aws.calls.where(action="DescribeRegions", account=member, region="eu-west-1")) == 1


def test_regions_follow_the_partition(stack):
    stack.configure(region="cn-north-1")

    found = answers(stack, "getRegions", china={})

    assert found["china"]["names"] == ["cn-north-1", "cn-northwest-1"]


def test_active_accounts_are_listed_through_empty_pages_and_throttling(aws, stack):
    management, closed, *members = aws.create_organization(23)
    aws.close_account(closed)
    aws.inject(Throttle(), action="ListAccounts", times=2)

    found = answers(stack, "organizations:getAccounts", active={}, closed={"states": ["CLOSED"]})

    assert sorted(found["active"]["ids"]) == sorted([management, *members])
    assert found["active"]["ids"] == [account["id"] for account in found["active"]["accounts"]]
    assert found["active"]["managementAccountId"] == management
    described = aws.client("organizations").describe_account(AccountId=closed)["Account"]
    assert found["closed"]["accounts"] == [
        {
            "id": closed,
            "arn": described["Arn"],
            "name": "member-1",
            "email": "member-1@example.com",
            "state": "CLOSED",
        }
    ]


def test_accounts_are_filtered_by_unit_at_any_depth_and_by_every_tag(aws, stack):
    _, shallow, deep, outside = everyone = aws.create_organization(4)
    organizations = aws.client("organizations")
    root = parent = organizations.list_roots()["Roots"][0]["Id"]
    units = []
    for name in ["workloads", "empty", "production"]:
        unit = organizations.create_organizational_unit(ParentId=parent, Name=name)
        parent = unit["OrganizationalUnit"]["Id"]
        units.append(parent)
    for account, unit in [(shallow, units[0]), (deep, units[2])]:
        organizations.move_account(AccountId=account, SourceParentId=root, DestinationParentId=unit)
    for account, team in [(shallow, "web"), (deep, "data"), (outside, "data")]:
        tags = [{"Key": "env", "Value": "prod"}, {"Key": "team", "Value": team}]
        organizations.tag_resource(ResourceId=account, Tags=tags)

    found = answers(
        stack,
        "organizations:getAccounts",
        root={"parentIds": [root]},
        unit={"parentIds": [units[0]]},
        overlapping={"parentIds": [units[0], units[2]]},
        tagged={"tags": {"env": "prod", "team": "data"}},
        both={"parentIds": [units[0]], "tags": {"team": "data"}},
        nobody={"tags": {"env": "test"}},
    )

    assert {name: sorted(answer["ids"]) for name, answer in found.items()} == {
        "root": sorted(everyone),
        "unit": sorted([shallow, deep]),
        "overlapping": sorted([shallow, deep]),
        "tagged": sorted([deep, outside]),
        "both": [deep],
        "nobody": [],
    }


def test_an_unknown_unit_is_an_error_rather_than_no_accounts(aws, stack):
    aws.create_organization(2)

    text = failure(stack, "organizations:getAccounts", parentIds=["ou-abcd-12345678"])

    assert "ParentNotFoundException" in text and "ou-abcd-12345678" in text


def test_listing_accounts_without_an_organisation_names_the_account(aws, stack):
    text = failure(stack, "organizations:getAccounts")

    assert "AWSOrganizationsNotInUseException" in text and aws.management_account in text


def test_a_member_that_may_not_list_accounts_is_told_at_once(aws, stack):
    _, member = aws.create_organization(2)

    text = failure(stack, "organizations:getAccounts", session=member)

    (denied,) = aws.calls.where(service="organizations", ok=False)
    assert member in text and "AccessDeniedException" in text and denied.request_id in text


@pytest.mark.parametrize(
    ("arguments", "named"),
    [({"parentIDs": ["r-abcd"]}, "parentIds"), ({"session": "12345"}, "session")],
    ids=["misspelt", "malformed"],
)
def test_a_bad_argument_is_named_before_any_call(aws, stack, arguments, named):
    assert named in failure(stack, "organizations:getAccounts", **arguments)
    assert not aws.calls.where(service="organizations")
