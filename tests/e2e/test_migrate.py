"""A migrated state, imported with the real CLI and run with the ported program."""

import re

import pulumi
import pytest
from pulumi import ResourceOptions

from testbed.aws.regions import DEFAULT_REGIONS
from testbed.engine import Secret, resource, session
from testbed.migration import BUCKET, Export, config_role, migrate, sealed

REGIONS = list(DEFAULT_REGIONS[:16])
WEST = "us-west-2"


def entry_role(account):
    return f"arn:aws:iam::{account}:role/OrganizationAccountAccessRole"


def record(aws, account, region, name="main"):
    config = aws.config(account, region).client
    config.put_configuration_recorder(
        ConfigurationRecorder={"name": name, "roleARN": config_role(account)}
    )
    config.put_delivery_channel(DeliveryChannel={"name": "main", "s3BucketName": BUCKET})
    config.start_configuration_recorder(ConfigurationRecorderName=name)


def recording(name, account, **place):
    """The ported form of `Export.recording`."""
    recorder = resource("cfg:Recorder", name, name="main", roleArn=config_role(account), **place)
    after = ResourceOptions(depends_on=[recorder])
    channel = resource(
        "cfg:DeliveryChannel", f"{name}-channel", after, name="main", s3BucketName=BUCKET, **place
    )
    after = ResourceOptions(depends_on=[channel])
    resource(
        "cfg:RecorderStatus", f"{name}-status", after, name=recorder.name, isEnabled=True, **place
    )


@pytest.fixture
def estate(aws):
    """Three accounts that record in 16 regions, and their export with a provider for each pair."""

    def make(major):
        accounts, export = aws.create_organization(4)[1:], Export(major)
        for account in accounts:
            for region in REGIONS:
                record(aws, account, region)
                provider = export.provider(
                    f"p-{account}-{region}", entry_role(account), region=region
                )
                export.recording(f"{account}-{region}", provider, account)
        return accounts, export

    return make


@pytest.fixture
def member(aws):
    """An account that records in one region."""
    account = aws.create_organization(2)[1]
    record(aws, account, WEST)
    return account


def test_an_estate_moves_with_no_write(aws, stack, estate):
    accounts, export = estate(6)

    migrated = migrate(export)
    migrated.load_into(stack)

    def program():
        for account in accounts:
            own = session(account, roleArn=entry_role(account))
            for region in REGIONS:
                recording(f"{account}-{region}", account, session=own, region=region)

    assert "144 migrated, 0 forgotten, 0 left. Emptied providers removed: 48" in migrated.report
    assert stack.up(program).changes == dict.fromkeys(accounts, "create")
    assert stack.preview(None, "--refresh").changes == {}
    assert len(aws.calls.where(action="DescribeDeliveryChannels")) == 48
    assert not aws.calls.where(writes=True)
    assert [entry.type for entry in stack.state.providers] == ["pulumi:providers:awsmux"]


def test_a_forgotten_estate_is_adopted_with_no_write(aws, stack, estate):
    accounts, export = estate(7)

    migrated = migrate(export, "--forget")
    migrated.load_into(stack)

    def program():
        for account in accounts:
            settings = {"s3BucketName": BUCKET, "roleArn": config_role(account)}
            place = {"session": entry_role(account), "regions": REGIONS}
            resource("cfg:Baseline", account, existing="adopt", **place, **settings)

    assert migrated.names == ["test-test"]
    assert f'{{"s3BucketName":"{BUCKET}"}} in {", ".join(sorted(REGIONS))}' in migrated.report
    assert stack.up(program).changes == dict.fromkeys(accounts, "create")
    assert stack.preview().changes == {}
    assert not aws.calls.where(writes=True)
    for account in accounts:
        regions = stack.state[account].outputs["perRegion"]
        assert [found["origin"] for found in regions.values()] == ["adopted"] * 16
        assert all(aws.config(account, region).recording for region in REGIONS)


def test_secret_keys_and_external_ids_work_with_no_program_and_stay_sealed(aws, stack, member):
    hub = aws.create_standalone_account()
    keys, first = aws.new_keys(hub).env(), aws.create_role(hub, "Hub", trusts=hub)
    last = aws.create_role(member, "Deploy", trusts=first, external_id="open-sesame")
    export = Export()
    provider = export.provider(
        "vendor",
        region=WEST,
        accessKey=sealed(keys["AWS_ACCESS_KEY_ID"]),
        secretKey=sealed(keys["AWS_SECRET_ACCESS_KEY"]),
        assumeRoles=[
            {"roleArn": first, "duration": "1h0m0s"},
            {"roleArn": last, "externalId": sealed("open-sesame"), "sessionName": "ci"},
        ],
    )
    export.recording("r", provider, member)
    aws.config(hub, WEST).start_recording("main", "main")

    migrated = migrate(export)
    migrated.load_into(stack)
    stack.destroy()

    assert 'Add the entry "vendor-role2" to `awsmux:credentials`' in migrated.report
    assert aws.calls.assumed_roles == [first, last]
    assert aws.config(member, WEST).is_empty and aws.config(hub, WEST).recording


def test_the_reported_session_and_name_keep_a_generated_recorder(aws, stack):
    account = aws.create_organization(2)[1]
    record(aws, account, WEST, "r-1a2b3c4")
    export = Export()
    arn = aws.create_role(account, "Deploy")
    role = {"roleArn": arn, "sessionName": "ci", "tags": {"team": "a=b c"}}
    provider = export.provider("p", region=WEST, assumeRoles=[role])
    written = {"roleArn": config_role(account)}
    export.resource(
        "cfg:Recorder", "r", provider, "r-1a2b3c4", written, defaults={"name": "r-1a2b3c4"}
    )

    migrated = migrate(export)
    migrated.load_into(stack)

    [handle] = re.findall(r'session="(.*)":', migrated.report)
    [name] = re.findall(r'set `name` to "(.*)", or it will be REPLACED', migrated.report)

    def ported(**more):
        return lambda: resource("cfg:Recorder", "r", session=handle, region=WEST, **written, **more)

    assert stack.preview(ported()).changes == {"r": "replace"}
    assert stack.up(ported(name=name), "--refresh").changes == {}
    assert not aws.calls.where(writes=True)


def test_other_ambient_credentials_are_an_error_and_not_a_move(aws, stack, member):
    export = Export(6)
    export.recording("r", export.provider("default_6_51_1", region=WEST), member)
    migrate(export).load_into(stack)

    def program():
        recording("r", member, region=WEST)

    assert member in stack.up(program, fail=True).errors()
    assert stack.up(program, env=aws.new_keys(member).env()).changes == {}
    assert not aws.calls.where(writes=True)


def test_parents_secrets_tags_and_generated_names_survive(aws, stack, member):
    tags, parameters = {"team": "audit", "env": "prod"}, '{"maxAccessKeyAge": "90"}'
    source = {"owner": "AWS", "sourceIdentifier": "ACCESS_KEYS_ROTATED"}
    config = aws.config(member, WEST)
    config.client.put_config_rule(
        ConfigRule={
            "ConfigRuleName": "keys-0f1e2d3",
            "Source": {"Owner": "AWS", "SourceIdentifier": "ACCESS_KEYS_ROTATED"},
            "InputParameters": parameters,
        },
        Tags=[{"Key": key, "Value": value} for key, value in (tags | {"scan": "1"}).items()],
    )
    arn = config.rules["keys-0f1e2d3"]["ConfigRuleArn"]
    export = Export(6)
    shared = {"defaultTags": {"tags": {"env": "prod"}}, "ignoreTags": {"keys": ["scan"]}}
    provider = export.provider("p", entry_role(member), region=WEST, **shared)
    group = export.add("my:index:Audit", "audit")
    recorder = export.recorder("r", provider, member, parent=group, protect=True)
    export.resource(
        "cfg:Rule",
        "keys",
        provider,
        "keys-0f1e2d3",
        {
            "source": source | {"__defaults": []},
            "inputParameters": sealed(parameters),
            "tags": {"team": "audit"},
        },
        defaults={"name": "keys-0f1e2d3"},
        outputs={
            "arn": arn,
            "description": "",
            "evaluationModes": [{"mode": "DETECTIVE"}],
            "scope": None,
            "source": source | {"customPolicyDetails": None, "sourceDetails": []},
            "tagsAll": sealed(tags),
        },
        parent=recorder,
    )

    migrated = migrate(export)
    migrated.load_into(stack)

    def program():
        place = {"session": entry_role(member), "region": WEST}
        under = ResourceOptions(
            parent=pulumi.ComponentResource("my:index:Audit", "audit"), protect=True
        )
        made = resource(
            "cfg:Recorder", "r", under, name="main", roleArn=config_role(member), **place
        )
        inputs = {"inputParameters": pulumi.Output.secret(parameters), "tags": {"team": "audit"}}
        rule = resource(
            "cfg:Rule", "keys", ResourceOptions(parent=made), source=source, **inputs, **place
        )
        pulumi.export("arn", rule.arn)

    assert "Set `awsmux:defaultTags`" in migrated.report and "Change these" not in migrated.report
    assert stack.refresh().changes == {}
    stack.configure(**shared)
    result = stack.up(program)
    assert result.changes == {} and result.outputs == {"arn": arn}
    assert result.state["keys"].outputs["inputParameters"] == Secret(parameters)
    assert "maxAccessKeyAge" not in result.state.text + migrated.text + migrated.report
    assert not aws.calls.where(writes=True)


def test_a_stack_that_already_has_awsmux_keeps_its_provider(aws, stack, member):
    def ours():
        resource("cfg:RetentionConfiguration", "own", retentionPeriodInDays=90, region=WEST)

    stack.up(ours)
    export = Export()
    export.recording("r", export.provider("p", entry_role(member), region=WEST), member)
    export.resources += [e for e in stack.export()["deployment"]["resources"] if e["custom"]]
    aws.calls.clear()

    migrated = migrate(export)
    migrated.load_into(stack)

    def program():
        ours()
        recording("r", member, session=entry_role(member), region=WEST)

    assert migrated["r"]["provider"] == migrated["own"]["provider"]
    assert stack.up(program).changes == {}
    assert not aws.calls.where(writes=True)
