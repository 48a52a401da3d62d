"""Config's rules, with each of the three owners."""

import json

from e2e.types._config import with_tags
from testbed.harness import ACCOUNT, REGION, Case, Change, Need

NEEDS = {"recorder": Need("cfg:Recorder", {"roleArn": f"arn:aws:iam::{ACCOUNT}:role/config"})}
FUNCTION = f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:check"
TYPES = ["AWS::EC2::Instance", "AWS::EC2::Volume"]
ON_CHANGE = "ConfigurationItemChangeNotification"


def rule(at):
    config = at.client("config")
    rules = config.describe_config_rules()["ConfigRules"]
    found = with_tags(at, [r for r in rules if r["ConfigRuleName"] == at.id], "ConfigRuleArn")
    if found:
        found["InputParameters"] = json.loads(found.get("InputParameters", "{}"))
        if found["Source"]["Owner"] == "CUSTOM_POLICY":
            found |= config.get_custom_rule_policy(ConfigRuleName=at.id)
    return found


def overwrite(source):
    return lambda at: at.client("config").put_config_rule(
        ConfigRule={"ConfigRuleName": at.id, "Source": source}
    )


def delete(at):
    at.client("config").delete_config_rule(ConfigRuleName=at.id)


def guard_source(text, **details):
    return {
        "owner": "CUSTOM_POLICY",
        "sourceDetails": [{"messageType": ON_CHANGE}],
        "customPolicyDetails": {"policyRuntime": "guard-2.x.x", "policyText": text, **details},
    }


CASES = [
    Case(
        token="cfg:Rule",
        variant="managed",
        needs=NEEDS,
        read=rule,
        inputs={
            "name": "keys",
            "description": "Keys are rotated",
            "source": {"owner": "AWS", "sourceIdentifier": "ACCESS_KEYS_ROTATED"},
            "inputParameters": '{"maxAccessKeyAge": "90"}',
            "maximumExecutionFrequency": "Six_Hours",
            "tags": {"team": "security", "stage": "trial"},
        },
        expect={
            "Description": "Keys are rotated",
            "Source": {"Owner": "AWS", "SourceIdentifier": "ACCESS_KEYS_ROTATED"},
            "InputParameters": {"maxAccessKeyAge": "90"},
            "MaximumExecutionFrequency": "Six_Hours",
            "Tags": {"team": "security", "stage": "trial"},
        },
        id="keys",
        outputs={"arn": "ConfigRuleArn", "ruleId": "ConfigRuleId"},
        update=Change(
            {"inputParameters": '{"maxAccessKeyAge": "30"}', "tags": {"team": "audit", "new": "1"}},
            {
                "InputParameters": {"maxAccessKeyAge": "30"},
                "Tags": {"team": "audit", "new": "1", "stage": None},
            },
        ),
        drift=overwrite({"Owner": "AWS", "SourceIdentifier": "ROOT_ACCOUNT_MFA_ENABLED"}),
        remove=Change(
            {"description": None, "maximumExecutionFrequency": None, "tags": None},
            {"Description": None, "MaximumExecutionFrequency": None, "Tags": None},
        ),
        replace=Change({"name": "renamed"}, {"ConfigRuleName": "renamed"}),
        disappear=delete,
    ),
    Case(
        token="cfg:Rule",
        variant="lambda",
        needs=NEEDS,
        read=rule,
        inputs={
            "name": "custom",
            "source": {
                "owner": "CUSTOM_LAMBDA",
                "sourceIdentifier": FUNCTION,
                "sourceDetails": [
                    {"eventSource": "aws.config", "messageType": ON_CHANGE},
                    {
                        "messageType": "ScheduledNotification",
                        "maximumExecutionFrequency": "One_Hour",
                    },
                ],
            },
            "scope": {"complianceResourceTypes": TYPES},
            "evaluationModes": [{"mode": "DETECTIVE"}, {"mode": "PROACTIVE"}],
        },
        expect={
            "Source": {
                "SourceIdentifier": FUNCTION,
                "SourceDetails": [
                    {"EventSource": "aws.config", "MessageType": ON_CHANGE},
                    {"EventSource": "aws.config", "MaximumExecutionFrequency": "One_Hour"},
                ],
            },
            "Scope": {"ComplianceResourceTypes": TYPES},
            "EvaluationModes": [{"Mode": "DETECTIVE"}, {"Mode": "PROACTIVE"}],
        },
        update=Change(
            {"scope": {"complianceResourceTypes": TYPES[:1], "complianceResourceId": "i-123"}},
            {"Scope": {"ComplianceResourceTypes": TYPES[:1], "ComplianceResourceId": "i-123"}},
        ),
        drift=overwrite({"Owner": "AWS", "SourceIdentifier": "ENCRYPTED_VOLUMES"}),
        remove=Change(
            {"scope": None, "evaluationModes": None},
            {"Scope": None, "EvaluationModes": [{"Mode": "DETECTIVE"}]},
        ),
        replace=Change({"name": "renamed"}, {"ConfigRuleName": "renamed"}),
        disappear=delete,
    ),
    Case(
        token="cfg:Rule",
        variant="policy",
        needs=NEEDS,
        read=rule,
        inputs={
            "name": "guard",
            "source": guard_source("rule a { x exists }", enableDebugLogDelivery=True),
            "scope": {"tagKey": "stage", "tagValue": "live"},
        },
        expect={
            "PolicyText": "rule a { x exists }",
            "Source": {"CustomPolicyDetails": {"EnableDebugLogDelivery": True}},
            "Scope": {"TagKey": "stage", "TagValue": "live"},
        },
        update=Change(
            {"source": guard_source("rule b { y exists }", enableDebugLogDelivery=True)},
            {"PolicyText": "rule b { y exists }"},
        ),
        drift=overwrite(
            {
                "Owner": "CUSTOM_POLICY",
                "CustomPolicyDetails": {"PolicyRuntime": "guard-2.x.x", "PolicyText": "rule c {}"},
            }
        ),
        remove=Change(
            {"source": guard_source("rule b { y exists }")},
            {"Source": {"CustomPolicyDetails": {"EnableDebugLogDelivery": False}}},
        ),
        replace=Change({"name": "renamed"}, {"ConfigRuleName": "renamed"}),
        disappear=delete,
    ),
]
