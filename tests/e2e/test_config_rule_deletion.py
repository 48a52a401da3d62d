"""Config deletes a rule in the background, and not at all while it has a remediation."""

import pulumi

from testbed.engine import resource


def rule(**props):
    source = {"owner": "AWS", "sourceIdentifier": "ROOT_ACCOUNT_MFA_ENABLED"}
    return resource("cfg:Rule", "rule", name="mfa", source=source, **props)


def test_a_rule_deleted_and_created_again_waits_until_the_old_one_is_gone(aws, stack):
    aws.config().add_recorder()
    stack.up(rule)
    old_arn = aws.config().rules["mfa"]["ConfigRuleArn"]
    aws.services.config_rules.deletion_seconds = 1.5
    delete_first = pulumi.ResourceOptions(delete_before_replace=True)

    stack.up(lambda: rule(opts=delete_first), "--replace", stack.urn("cfg:Rule", "rule"))

    new = aws.config().rules["mfa"]
    assert new["ConfigRuleState"] == "ACTIVE" and new["ConfigRuleArn"] != old_arn


def test_a_rule_that_someone_else_is_deleting_is_waited_for(aws, stack):
    aws.config().add_recorder()
    aws.config().add_rule("mfa")
    aws.services.config_rules.deletion_seconds = 1.5
    someone = aws.client_as(aws.new_keys(), "config")

    def program():
        someone.delete_config_rule(ConfigRuleName="mfa")
        rule(description="ours")

    stack.up(program)

    assert aws.config().rules["mfa"]["Description"] == "ours"


def test_a_rule_with_a_remediation_fails_to_delete_at_once(aws, stack):
    aws.config().add_recorder()
    stack.up(rule)
    aws.client("config").put_remediation_configurations(
        RemediationConfigurations=[
            {"ConfigRuleName": "mfa", "TargetType": "SSM_DOCUMENT", "TargetId": "AWS-Fix"}
        ]
    )

    result = stack.destroy(fail=True, timeout=60)

    assert "remediation" in result.errors("rule")
    assert len(aws.calls.where(action="DeleteConfigRule")) <= 1
    assert "rule" in result.state
