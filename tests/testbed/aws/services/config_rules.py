"""Config's rules, in place of moto's, which lack custom policies, modes and slow deletion."""

import copy
import json
import secrets
import time
from collections import defaultdict
from dataclasses import dataclass

from moto.config.models import MANAGED_RULES_CONSTRAINTS, config_backends

from ..accounts import Accounts
from ..wire import AwsError, Document
from .base import Context, Place, Service, handles
from .config_tags import ConfigTags

_PAGE_SIZE = 25
_PERIODIC = ("ScheduledNotification", "ConfigurationSnapshotDeliveryCompleted")


@dataclass
class _Rule:
    document: Document
    remediation: Document | None = None
    gone_at: float | None = None


class ConfigRules(Service):
    name = "config"

    def __init__(self, accounts: Accounts, tags: ConfigTags) -> None:
        super().__init__(accounts)
        # How long a rule stays DELETING. A test's own client deletes at once.
        self.deletion_seconds = 0.2
        self._tags = tags
        self._rules: defaultdict[Place, dict[str, _Rule]] = defaultdict(dict)

    @handles("PutConfigRule")
    def put_rule(self, call: Context) -> Document:
        document = call.params["ConfigRule"]
        _validate(document)
        if not config_backends[call.account][call.region].recorders:
            raise AwsError(
                "NoAvailableConfigurationRecorderException",
                "You must create a configuration recorder before you can create a Config rule.",
            )
        rule_id = f"config-rule-{secrets.token_hex(3)}"
        identity = {"ConfigRuleId": rule_id, "ConfigRuleArn": call.arn(f"config-rule/{rule_id}")}
        rule = self._live(call).setdefault(document["ConfigRuleName"], _Rule(identity))
        _refuse_if_deleting(rule)
        rule.document = document | {key: rule.document[key] for key in identity}
        self._tags.put(call, rule.document["ConfigRuleArn"])
        return {}

    @handles("DescribeConfigRules")
    def describe_rules(self, call: Context) -> Document:
        names = call.params.get("ConfigRuleNames") or []
        if len(names) > _PAGE_SIZE:
            raise AwsError("ValidationException", f"At most {_PAGE_SIZE} names can be given.")
        rules = [_described(self._find(call, name)) for name in names or sorted(self._live(call))]
        return call.page("ConfigRules", rules, _PAGE_SIZE)

    @handles("GetCustomRulePolicy")
    def get_custom_rule_policy(self, call: Context) -> Document:
        source = self._find(call, call.params["ConfigRuleName"]).document["Source"]
        if "CustomPolicyDetails" not in source:
            raise AwsError("NoSuchConfigRuleException", "The rule has no custom policy.")
        return {"PolicyText": source["CustomPolicyDetails"]["PolicyText"]}

    @handles("DeleteConfigRule")
    def delete_rule(self, call: Context) -> Document:
        name = call.params["ConfigRuleName"]
        rule = self._find(call, name)
        _refuse_if_deleting(rule)
        if rule.remediation:
            raise AwsError(
                "ResourceInUseException",
                f"The rule '{name}' cannot be deleted because a remediation action is associated "
                "with it. Delete the remediation action and try again.",
            )
        rule.gone_at = time.monotonic() + (0 if call.caller.is_inspector else self.deletion_seconds)
        return {}

    @handles("PutRemediationConfigurations")
    def put_remediations(self, call: Context) -> Document:
        failed = []
        for remediation in call.params["RemediationConfigurations"]:
            name, parameters = remediation["ConfigRuleName"], remediation.get("Parameters", {})
            if remediation.get("Automatic") and "AutomationAssumeRole" not in parameters:
                message = "AutomationAssumeRole is required for automatic remediation."
                failed.append({"FailureMessage": message, "FailedItems": [remediation]})
            else:
                arn = call.arn(f"remediation-configuration/{name}")
                self._find(call, name).remediation = remediation | {"Arn": arn}
        return {"FailedBatches": failed}

    @handles("DescribeRemediationConfigurations")
    def describe_remediations(self, call: Context) -> Document:
        rules = [self._live(call).get(name) for name in call.params["ConfigRuleNames"]]
        found = [rule.remediation for rule in rules if rule and rule.remediation]
        return {"RemediationConfigurations": found}

    @handles("DeleteRemediationConfiguration")
    def delete_remediation(self, call: Context) -> Document:
        rule = self._live(call).get(call.params["ConfigRuleName"])
        if rule is None or rule.remediation is None:
            raise AwsError("NoSuchRemediationConfigurationException", "There is no remediation.")
        rule.remediation = None
        return {}

    def _live(self, call: Context) -> dict[str, _Rule]:
        rules = self._rules[call.place]
        for name, rule in list(rules.items()):
            if rule.gone_at is not None and rule.gone_at <= time.monotonic():
                self._tags.forget(rules.pop(name).document["ConfigRuleArn"])
        return rules

    def _find(self, call: Context, name: str) -> _Rule:
        if rule := self._live(call).get(name):
            return rule
        raise AwsError("NoSuchConfigRuleException", f"The ConfigRule '{name}' does not exist.")


def _refuse_if_deleting(rule: _Rule) -> None:
    if rule.gone_at is not None:
        name = rule.document["ConfigRuleName"]
        raise AwsError("ResourceInUseException", f"The rule {name} is currently being deleted.")


def _described(rule: _Rule) -> Document:
    """The rule as AWS tells it: with defaults, reformatted, reordered, and without its policy."""
    document = copy.deepcopy(rule.document)
    document["ConfigRuleState"] = "ACTIVE" if rule.gone_at is None else "DELETING"
    document["EvaluationModes"] = (document.get("EvaluationModes") or [{"Mode": "DETECTIVE"}])[::-1]
    if text := document.get("InputParameters"):
        parameters = dict(reversed(json.loads(text).items()))
        document["InputParameters"] = json.dumps(parameters, separators=(" ,", ":"))
    if "Scope" in document:
        document["Scope"].setdefault("ComplianceResourceTypes", []).reverse()
    source = document["Source"]
    source.get("SourceDetails", []).reverse()
    for detail in source.get("SourceDetails", []):
        if detail.get("MessageType") in _PERIODIC:
            detail.setdefault("MaximumExecutionFrequency", "TwentyFour_Hours")
    if policy := source.get("CustomPolicyDetails"):
        del policy["PolicyText"]
        policy.setdefault("EnableDebugLogDelivery", False)
    return document


def _validate(document: Document) -> None:
    if not 1 <= len(document.get("ConfigRuleName", "")) <= 128:
        raise _invalid("A rule's name has 1 to 128 characters.")
    try:
        parameters = json.loads(document.get("InputParameters", "{}"))
    except ValueError:
        parameters = None
    if not isinstance(parameters, dict):
        raise _invalid("Invalid json passed in the InputParameters field.")
    scope = document.get("Scope", {})
    if "TagValue" in scope and "TagKey" not in scope:
        raise _invalid("Tag key should not be empty when tag value is provided in scope.")
    if "ComplianceResourceId" in scope and len(scope.get("ComplianceResourceTypes", [])) != 1:
        raise _invalid("A single resourceType should be provided with a resourceId.")
    source = document["Source"]
    if source["Owner"] == "AWS":
        _validate_managed(source, set(parameters))
    elif source["Owner"] == "CUSTOM_LAMBDA":
        if not (source.get("SourceIdentifier") and source.get("SourceDetails")):
            raise _invalid("A Lambda rule needs SourceIdentifier and SourceDetails.")
    elif source["Owner"] == "CUSTOM_POLICY":
        if not source.get("CustomPolicyDetails", {}).get("PolicyText"):
            raise _invalid("A custom policy rule needs CustomPolicyDetails with PolicyText.")
    else:
        raise _invalid(f"The owner {source['Owner']} is invalid.")


def _validate_managed(source: Document, given: set[str]) -> None:
    managed = MANAGED_RULES_CONSTRAINTS.get(source.get("SourceIdentifier"))
    if managed is None:
        raise _invalid(f"The sourceIdentifier {source.get('SourceIdentifier')} is invalid.")
    if source.get("SourceDetails"):
        raise _invalid("SourceDetails should be null/empty if the owner is AWS.")
    known = {parameter["Name"]: parameter["Optional"] for parameter in managed["Parameters"]}
    if unknown := given - known.keys():
        raise _invalid(f"Unknown parameters provided in the inputParameters: {sorted(unknown)}")
    if missing := {name for name, optional in known.items() if not optional} - given:
        raise _invalid(f"The required parameter {sorted(missing)} is not in the inputParameters.")


def _invalid(message: str) -> AwsError:
    return AwsError("InvalidParameterValueException", message)
