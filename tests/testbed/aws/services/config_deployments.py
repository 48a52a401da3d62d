"""Conformance packs and organisation rules, which Config deploys in the background."""

import secrets
from collections import defaultdict
from dataclasses import dataclass, field
from typing import ClassVar

from moto.config.models import MANAGED_RULES_CONSTRAINTS, config_backends

from ..accounts import Accounts
from ..wire import AwsError, Document
from .base import Context, Place, Service, handles


@dataclass
class _Deployment:
    document: Document
    step: str = "CREATE"
    # How many more calls find it in progress. Calls, not seconds, so that no test waits or races.
    busy_for: int = 0
    # Causes by account.
    failures: dict[str, str] = field(default_factory=dict)

    def state(self, success: str) -> str:
        outcome = "FAILED" if self.failures else success
        return f"{self.step}_{'IN_PROGRESS' if self.busy_for else outcome}"


class _Deployments(Service):
    name = "config"
    not_found: ClassVar[str]

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # While this holds causes by account, every step that starts fails with them.
        self.failures: dict[str, str] = {}
        self._all: defaultdict[Place, dict[str, _Deployment]] = defaultdict(dict)

    def _live(self, call: Context) -> dict[str, _Deployment]:
        """Each call moves the work in its region on."""
        live = self._all[call.place]
        for name, found in list(live.items()):
            found.busy_for = max(found.busy_for - 1, 0)
            if found.state("DONE") == "DELETE_DONE":
                del live[name]
        return live

    def _find(self, call: Context, name: str) -> _Deployment:
        if found := self._live(call).get(name):
            return found
        raise AwsError(self.not_found, f"{name} does not exist.")

    def _start(self, call: Context, found: _Deployment, step: str) -> None:
        if found.busy_for:
            raise AwsError("ResourceInUseException", "Another operation is in progress.")
        found.step, found.failures = step, dict(self.failures)
        found.busy_for = 0 if call.caller.is_inspector else 2

    def _put(self, call: Context, name: str, identity: Document) -> Document:
        live = self._live(call)
        step = "UPDATE" if name in live else "CREATE"
        found = live.setdefault(name, _Deployment(identity))
        self._start(call, found, step)
        found.document = call.params | {key: found.document[key] for key in identity}
        return found.document


class ConformancePacks(_Deployments):
    not_found = "NoSuchConformancePackException"

    @handles("PutConformancePack")
    def put(self, call: Context) -> Document:
        if ("TemplateBody" in call.params) == ("TemplateS3Uri" in call.params):
            raise AwsError("InvalidParameterValueException", "Give exactly one template.")
        if call.params.get("TemplateBody", "").startswith("\ufeff"):
            raise AwsError("ConformancePackTemplateValidationException", "The template is invalid.")
        if not config_backends[call.account][call.region].recorders:
            raise AwsError("NoAvailableConfigurationRecorderException", "There is no recorder.")
        name, pack_id = call.params["ConformancePackName"], f"pack-{secrets.token_hex(4)}"
        arn = call.arn(f"conformance-pack/{name}/{pack_id}")
        return self._put(call, name, {"ConformancePackId": pack_id, "ConformancePackArn": arn})

    def template(self, place: Place, name: str) -> str:
        """What was last sent, which no API tells."""
        document = self._all[place][name].document
        return str(document.get("TemplateBody") or document["TemplateS3Uri"])

    @handles("DescribeConformancePacks")
    def describe(self, call: Context) -> Document:
        packs = [self._find(call, name).document for name in call.params["ConformancePackNames"]]
        told = [{k: v for k, v in pack.items() if not k.startswith("Template")} for pack in packs]
        return {"ConformancePackDetails": told}

    @handles("DescribeConformancePackStatus")
    def describe_status(self, call: Context) -> Document:
        statuses = [
            {key: pack.document[key] for key in ("ConformancePackId", "ConformancePackArn")}
            | {
                "ConformancePackName": name,
                "ConformancePackState": pack.state("COMPLETE"),
                "ConformancePackStatusReason": " ".join(pack.failures.values()),
                "LastUpdateRequestedTime": 0,
            }
            for name, pack in self._live(call).items()
            if name in call.params["ConformancePackNames"]
        ]
        return {"ConformancePackStatusDetails": statuses}

    @handles("DeleteConformancePack")
    def delete(self, call: Context) -> Document:
        self._start(call, self._find(call, call.params["ConformancePackName"]), "DELETE")
        return {}


class OrganizationRules(_Deployments):
    not_found = "NoSuchOrganizationConfigRuleException"

    @handles("PutOrganizationConfigRule")
    def put(self, call: Context) -> Document:
        managed = call.params.get("OrganizationManagedRuleMetadata")
        if managed and managed["RuleIdentifier"] not in MANAGED_RULES_CONSTRAINTS:
            raise AwsError("InvalidParameterValueException", "The rule identifier is invalid.")
        name = call.params["OrganizationConfigRuleName"]
        arn = call.arn(f"organization-config-rule/{name}-{secrets.token_hex(4)}")
        return self._put(call, name, {"OrganizationConfigRuleArn": arn})

    @handles("DescribeOrganizationConfigRules")
    def describe(self, call: Context) -> Document:
        names = call.params["OrganizationConfigRuleNames"]
        return {"OrganizationConfigRules": [self._find(call, name).document for name in names]}

    @handles("DescribeOrganizationConfigRuleStatuses")
    def describe_statuses(self, call: Context) -> Document:
        [name] = call.params["OrganizationConfigRuleNames"]
        state = self._find(call, name).state("SUCCESSFUL")
        status = {"OrganizationConfigRuleName": name, "OrganizationRuleStatus": state}
        return {"OrganizationConfigRuleStatuses": [status]}

    @handles("GetOrganizationConfigRuleDetailedStatus")
    def detailed_status(self, call: Context) -> Document:
        name = call.params["OrganizationConfigRuleName"]
        rule = self._find(call, name)
        accounts = [
            {
                "AccountId": account,
                "ConfigRuleName": f"OrgConfigRule-{name}",
                "MemberAccountRuleStatus": f"{rule.step}_{'FAILED' if cause else 'SUCCESSFUL'}",
                **({"ErrorCode": "MemberAccountFailure", "ErrorMessage": cause} if cause else {}),
            }
            for account, cause in ({call.account: ""} | rule.failures).items()
        ]
        return call.page("OrganizationConfigRuleDetailedStatus", accounts, 2)

    @handles("DeleteOrganizationConfigRule")
    def delete(self, call: Context) -> Document:
        self._start(call, self._find(call, call.params["OrganizationConfigRuleName"]), "DELETE")
        return {}
