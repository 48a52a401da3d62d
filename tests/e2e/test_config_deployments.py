"""Packs, organisation rules and remediations: failures that arrive inside a successful reply."""

import pulumi
import pytest

from testbed.aws import DropReply, Error
from testbed.engine import resource

FAILURES = {"222222222222": "It has no recorder.", "333333333333": "It has too many rules."}
PUTS = ["PutConformancePack", "PutOrganizationConfigRule", "PutRemediationConfigurations"]


def pack(**props):
    defaults = {"name": "main", "templateBody": "Resources: {}\n"}
    return resource("cfg:ConformancePack", "pack", **defaults | props)


def organization_rule(opts=None, **props):
    defaults = {"name": "main", "ruleIdentifier": "ENCRYPTED_VOLUMES"}
    return resource("cfg:OrganizationManagedRule", "rule", opts, **defaults | props)


def remediation(**props):
    defaults = {"configRuleName": "mfa", "targetType": "SSM_DOCUMENT", "targetId": "AWS-Fix"}
    return resource("cfg:RemediationConfiguration", "fix", **defaults | props)


@pytest.fixture(autouse=True)
def recorder_and_rule(aws):
    aws.config().add_recorder()
    aws.config().add_rule("mfa")


def fail_with(aws, failures):
    aws.services.conformance_packs.failures = aws.services.organization_rules.failures = failures


def test_a_failure_in_the_status_is_reported_and_tried_again_until_it_passes(aws, stack):
    fail_with(aws, FAILURES)
    failed = stack.up(lambda: (pack(), organization_rule()), "--continue-on-error", fail=True)
    assert "CREATE_FAILED: It has no recorder." in failed.errors("pack")
    for account, cause in FAILURES.items():
        assert f"{account}: MemberAccountFailure: {cause}" in failed.errors("rule")
    assert failed.state.names == {"pack", "rule"}

    again = stack.up(None, "--continue-on-error", fail=True)
    assert "UPDATE_FAILED" in again.errors("pack") and "UPDATE_FAILED" in again.errors("rule")

    fail_with(aws, {})
    stack.refresh()
    stack.up()
    assert len(aws.calls.where(action=PUTS, ok=True)) == 6
    assert stack.refresh().changes == stack.preview().changes == {}

    fail_with(aws, FAILURES)
    kept = stack.destroy("--continue-on-error", fail=True)
    assert "DELETE_FAILED" in kept.errors("pack") and "DELETE_FAILED" in kept.errors("rule")
    assert kept.state.names == {"pack", "rule"}


def test_lost_replies_are_survived_and_a_second_stack_imports_instead_of_overwriting(
    aws, new_stack
):
    def program():
        return pack(), organization_rule(), remediation()

    first, second = new_stack(), new_stack()
    deletes = ["DeleteConformancePack", "DeleteOrganizationConfigRule"]
    faults = [aws.inject(DropReply(), action=action, times=1) for action in PUTS + deletes]
    busy = Error("RemediationInProgressException")
    faults.append(aws.inject(busy, action="DeleteRemediationConfiguration", times=1))
    first.up(program)
    aws.calls.clear()

    refused = second.up(program, "--continue-on-error", fail=True)

    assert all("already exists" in refused.errors(name) for name in ("pack", "rule", "fix"))
    assert aws.calls.where(writes=True) == []
    second.import_("cfg:ConformancePack", "pack", "main")
    assert second.up(pack).diff("pack") == {"templateBody": "add"}
    assert second.preview(lambda: pack(templateBody="Resources: {}\r\n")).changes == {}
    assert first.destroy().state.names == set()
    assert [fault.hits for fault in faults] == [1] * len(faults)


def test_refusals_name_their_cause(aws, stack):
    denied = Error("OrganizationAccessDeniedException")
    aws.inject(denied, action="DescribeOrganizationConfigRuleStatuses")
    brief = pulumi.ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="2s"))

    def program():
        organization_rule(brief)
        remediation(automatic=True)

    result = stack.up(program, "--continue-on-error", fail=True)

    assert "delegated administrator" in result.errors("rule")
    assert "AutomationAssumeRole" in result.errors("fix")
    assert result.state.names == set()


@pytest.mark.parametrize(
    ("declare", "props", "causes"),
    [
        (pack, {"name": "1_a", "templateS3Uri": "https://a/b"}, ["letter", "exactly one", "s3://"]),
        (organization_rule, {"tagValueScope": "a", "inputParameters": "[1]"}, ["tagKey", "object"]),
        (
            remediation,
            {"parameters": [{"name": "a", "staticValue": "b", "staticValues": ["c"]}] * 2},
            ["only one of", "has this name"],
        ),
    ],
    ids=["pack", "rule", "remediation"],
)
def test_bad_input_fails_in_check_with_its_cause(stack, declare, props, causes):
    errors = stack.preview(lambda: declare(**props), fail=True).errors()

    assert [cause for cause in causes if cause not in errors] == []
