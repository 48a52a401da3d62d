"""EC2's settings for an account and region: metadata defaults and the block on public snapshots."""

from collections import defaultdict

from ..accounts import Accounts
from ..wire import AwsError, Document
from .base import Context, Place, Service, handles

_METADATA = ("HttpTokens", "HttpPutResponseHopLimit", "HttpEndpoint", "InstanceMetadataTags")


class Ec2Settings(Service):
    name = "ec2"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        self.metadata: defaultdict[Place, dict[str, str]] = defaultdict(dict)
        self.snapshot_block: defaultdict[Place, str] = defaultdict(lambda: "unblocked")
        # Where a declarative policy of the organisation dictates both.
        self.dictated: set[Place] = set()

    @handles("GetInstanceMetadataDefaults")
    def get_metadata(self, call: Context) -> Document:
        values = {key[0].lower() + key[1:]: v for key, v in self.metadata[call.place].items()}
        return {"accountLevel": {**values, "managedBy": self._manager(call)}}

    @handles("ModifyInstanceMetadataDefaults")
    def modify_metadata(self, call: Context) -> Document:
        self._check_own(call)
        for key in call.params.keys() & _METADATA:
            self.metadata[call.place][key] = call.params[key]
            if call.params[key] in ("no-preference", "-1"):
                del self.metadata[call.place][key]
        return {"return": True}

    @handles("GetSnapshotBlockPublicAccessState")
    def get_block(self, call: Context) -> Document:
        return {"state": self.snapshot_block[call.place], "managedBy": self._manager(call)}

    @handles("EnableSnapshotBlockPublicAccess", "DisableSnapshotBlockPublicAccess")
    def set_block(self, call: Context) -> Document:
        self._check_own(call)
        if call.params.get("State") == "unblocked":
            raise AwsError("InvalidParameterValue", "unblocked cannot be enabled.")
        self.snapshot_block[call.place] = call.params.get("State", "unblocked")
        return {"state": self.snapshot_block[call.place]}

    def _manager(self, call: Context) -> str:
        return "declarative-policy" if call.place in self.dictated else "account"

    def _check_own(self, call: Context) -> None:
        if call.place in self.dictated:
            raise AwsError("DeclarativePolicyViolation", "An organisation's policy sets this.")
