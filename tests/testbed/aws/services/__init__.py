"""AWS's documented rules where moto differs. To add some, write a `Service` and list it here."""

from .. import emulator, wire
from ..accounts import Accounts, Keys
from ..calls import Call
from .base import Context, Service
from .cloud_control import CloudControl
from .config_aggregation import ConfigAggregation
from .config_deployments import ConformancePacks, OrganizationRules
from .config_recorders import ConfigRecorders
from .config_rules import ConfigRules
from .config_tags import ConfigTags
from .container import Container
from .ec2 import Ec2
from .ec2_addresses import Ec2Addresses
from .ec2_instance_attributes import Ec2InstanceAttributes
from .ec2_instances import Ec2Instances
from .ec2_peering import Ec2Peering
from .ec2_prefix_lists import Ec2PrefixLists
from .ec2_routes import Ec2Routes
from .ec2_security_groups import Ec2SecurityGroups
from .ec2_settings import Ec2Settings
from .ec2_volumes import Ec2Volumes
from .ec2_vpcs import Ec2Vpcs
from .iam import Iam
from .iam_service_roles import IamServiceRoles
from .organizations import Organizations
from .organizations_accounts import OrganizationsAccounts
from .organizations_policies import OrganizationsPolicies
from .s3 import S3
from .sso import Sso
from .sts import Sts

_WEB_IDENTITY = "AssumeRoleWithWebIdentity"


class Services:
    """Tests reach each service's settings through this, as in `aws.services.sts.lifetime`."""

    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts
        self.s3 = S3(accounts)
        self.config_tags = ConfigTags(accounts)
        self.config_recorders = ConfigRecorders(accounts, self.config_tags, self.s3)
        self.config_rules = ConfigRules(accounts, self.config_tags)
        self.config_aggregation = ConfigAggregation(accounts, self.config_tags)
        self.conformance_packs = ConformancePacks(accounts)
        self.organization_rules = OrganizationRules(accounts)
        self.cloud_control = CloudControl(accounts)
        self.container = Container(accounts)
        self.ec2 = Ec2(accounts)
        self.ec2_peering = Ec2Peering(accounts)
        self.ec2_prefix_lists = Ec2PrefixLists(accounts)
        self.ec2_routes = Ec2Routes(accounts)
        self.ec2_security_groups = Ec2SecurityGroups(accounts)
        self.ec2_vpcs = Ec2Vpcs(accounts)
        self.ec2_addresses = Ec2Addresses(accounts)
        self.ec2_settings = Ec2Settings(accounts)
        self.ec2_instances = Ec2Instances(accounts, self.ec2_settings)
        self.ec2_instance_attributes = Ec2InstanceAttributes(accounts)
        self.ec2_volumes = Ec2Volumes(accounts)
        self.iam = Iam(accounts)
        self.iam_service_roles = IamServiceRoles(accounts)
        self.organizations = Organizations(accounts)
        self.organizations_accounts = OrganizationsAccounts(accounts, self.organizations)
        self.organizations_policies = OrganizationsPolicies(accounts, self.organizations)
        self.sso = Sso(accounts)
        self.sts = Sts(accounts)
        self._rules = {
            (service.name, action): rule
            for service in vars(self).values()
            if isinstance(service, Service)
            for action, rule in service.rules().items()
        }

    def handle(self, request: wire.Request, call: Call, keys: Keys | None) -> wire.Reply:
        if request.service in ("container", "sso") or request.action == _WEB_IDENTITY:
            caller = Keys(account="")  # These calls fetch credentials, so they are unsigned.
        else:
            caller = self._accounts.admit(request, call, keys)
        rule = self._rules.get((request.service, request.action))
        if rule is None:
            return emulator.call(request, caller.account)
        result = rule(Context(request, caller))
        return result if isinstance(result, wire.Reply) else wire.success(request, result)
