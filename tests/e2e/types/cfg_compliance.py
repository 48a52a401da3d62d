"""Config's conformance packs, organisation rules and remediations."""

import json

from botocore.exceptions import ClientError

from testbed.harness import ACCOUNT, Case, Change, Need, NotApplicable, Ref

RECORDER = {"recorder": Need("cfg:Recorder", {"roleArn": f"arn:aws:iam::{ACCOUNT}:role/config"})}
SOURCE = {"owner": "AWS", "sourceIdentifier": "S3_BUCKET_VERSIONING_ENABLED"}
TEMPLATE = "Resources:\n  Rule:\n    Type: AWS::Config::ConfigRule\n"
URI = "s3://templates/pack.yaml"
BUCKET = "AWS::S3::Bucket"
PARAMETERS = [
    {"name": "BucketName", "resourceValue": "RESOURCE_ID"},
    {"name": "AutomationAssumeRole", "staticValue": "fixer"},
    {"name": "Keys", "staticValues": ["b", "a"]},
    {"name": "One", "staticValues": ["only"]},
]


def only(describe, field, **arguments):
    try:
        return next(iter(describe(**arguments)[field]), None)
    except ClientError as error:
        if not error.response["Error"]["Code"].startswith("NoSuch"):
            raise
        return None


def pack(at):
    describe = at.client("config").describe_conformance_packs
    found = only(describe, "ConformancePackDetails", ConformancePackNames=[at.id])
    packs = at.aws.services.conformance_packs
    return found and found | {"Template": packs.template((at.account, at.region), at.id)}


def organization_rule(at):
    describe = at.client("config").describe_organization_config_rules
    found = only(describe, "OrganizationConfigRules", OrganizationConfigRuleNames=[at.id])
    if found:
        found |= found["OrganizationManagedRuleMetadata"]
        found["InputParameters"] = json.loads(found.get("InputParameters", "{}"))
    return found


def remediation(at):
    describe = at.client("config").describe_remediation_configurations
    return only(describe, "RemediationConfigurations", ConfigRuleNames=[at.id])


CASES = [
    Case(
        token="cfg:ConformancePack",
        needs=RECORDER,
        read=pack,
        inputs={
            "name": "keys",
            "templateBody": "\ufeff" + TEMPLATE.replace("\n", "\r\n"),
            "inputParameters": [{"parameterName": "Age", "parameterValue": "90"}],
            "deliveryS3Bucket": "packs",
            "deliveryS3KeyPrefix": "live",
        },
        expect={
            "Template": TEMPLATE,
            "ConformancePackInputParameters": [{"ParameterName": "Age", "ParameterValue": "90"}],
            "DeliveryS3Bucket": "packs",
            "DeliveryS3KeyPrefix": "live",
        },
        id="keys",
        outputs={"arn": "ConformancePackArn"},
        import_=NotApplicable("the template cannot be read; test_config_deployments.py imports"),
        update=Change({"templateBody": None, "templateS3Uri": URI}, {"Template": URI}),
        drift=lambda at: at.client("config").put_conformance_pack(
            ConformancePackName=at.id, TemplateBody="other"
        ),
        remove=Change(
            dict.fromkeys(["inputParameters", "deliveryS3Bucket", "deliveryS3KeyPrefix"]),
            dict.fromkeys(
                ["ConformancePackInputParameters", "DeliveryS3Bucket", "DeliveryS3KeyPrefix"]
            ),
        ),
        replace=Change({"name": "renamed"}, {"ConformancePackName": "renamed"}),
        disappear=lambda at: at.client("config").delete_conformance_pack(ConformancePackName=at.id),
    ),
    Case(
        token="cfg:OrganizationManagedRule",
        read=organization_rule,
        inputs={
            "name": "keys",
            "ruleIdentifier": "ACCESS_KEYS_ROTATED",
            "description": "Keys are rotated",
            "inputParameters": '{\n  "maxAccessKeyAge": "90"\n}',
            "maximumExecutionFrequency": "Six_Hours",
            "excludedAccounts": ["333333333333", "022222222222"],
            "tagKeyScope": "stage",
            "tagValueScope": "live",
        },
        expect={
            "RuleIdentifier": "ACCESS_KEYS_ROTATED",
            "Description": "Keys are rotated",
            "InputParameters": {"maxAccessKeyAge": "90"},
            "MaximumExecutionFrequency": "Six_Hours",
            "ExcludedAccounts": ["022222222222", "333333333333"],
            "TagKeyScope": "stage",
            "TagValueScope": "live",
        },
        id="keys",
        outputs={"arn": "OrganizationConfigRuleArn"},
        update=Change(
            {"resourceTypesScopes": [BUCKET], "resourceIdScope": "logs"},
            {"ResourceTypesScope": [BUCKET], "ResourceIdScope": "logs"},
        ),
        drift=lambda at: at.client("config").put_organization_config_rule(
            OrganizationConfigRuleName=at.id,
            OrganizationManagedRuleMetadata={"RuleIdentifier": "ENCRYPTED_VOLUMES"},
        ),
        remove=Change(
            dict.fromkeys(["description", "excludedAccounts", "tagValueScope"]),
            dict.fromkeys(["Description", "ExcludedAccounts", "TagValueScope"]),
        ),
        replace=Change({"name": "renamed"}, {"OrganizationConfigRuleName": "renamed"}),
        disappear=lambda at: at.client("config").delete_organization_config_rule(
            OrganizationConfigRuleName=at.id
        ),
    ),
    Case(
        token="cfg:RemediationConfiguration",
        needs=RECORDER
        | {name: Need("cfg:Rule", {"name": name, "source": SOURCE}) for name in ("one", "two")},
        read=remediation,
        inputs={
            "configRuleName": Ref("one"),
            "targetType": "SSM_DOCUMENT",
            "targetId": "AWS-ConfigureS3BucketVersioning",
            "targetVersion": "1",
            "resourceType": BUCKET,
            "parameters": PARAMETERS,
        },
        expect={
            "TargetId": "AWS-ConfigureS3BucketVersioning",
            "TargetVersion": "1",
            "ResourceType": BUCKET,
            "Parameters": {
                "BucketName": {"ResourceValue": {"Value": "RESOURCE_ID"}},
                "AutomationAssumeRole": {"StaticValue": {"Values": ["fixer"]}},
                "Keys": {"StaticValue": {"Values": ["b", "a"]}},
                "One": {"StaticValue": {"Values": ["only"]}},
            },
        },
        id="one",
        outputs={"arn": "Arn"},
        update=Change(
            {
                "automatic": True,
                "maximumAutomaticAttempts": 3,
                "retryAttemptSeconds": 600,
                "executionControls": {
                    "ssmControls": {"concurrentExecutionRatePercentage": 25, "errorPercentage": 20}
                },
            },
            {
                "Automatic": True,
                "MaximumAutomaticAttempts": 3,
                "RetryAttemptSeconds": 600,
                "ExecutionControls": {
                    "SsmControls": {"ConcurrentExecutionRatePercentage": 25, "ErrorPercentage": 20}
                },
            },
        ),
        drift=lambda at: at.client("config").put_remediation_configurations(
            RemediationConfigurations=[
                {"ConfigRuleName": at.id, "TargetType": "SSM_DOCUMENT", "TargetId": "AWS-Other"}
            ]
        ),
        remove=Change(
            dict.fromkeys(["automatic", "retryAttemptSeconds", "executionControls", "parameters"]),
            dict.fromkeys(["Automatic", "ExecutionControls", "Parameters"])
            | {"RetryAttemptSeconds": 60},
        ),
        replace=Change({"configRuleName": Ref("two")}, {"ConfigRuleName": "two"}),
        disappear=lambda at: at.client("config").delete_remediation_configuration(
            ConfigRuleName=at.id
        ),
    ),
]
