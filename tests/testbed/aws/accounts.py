"""Keys, accounts and what each may do: the checks that AWS makes before any service sees a call."""

import secrets
import time
from collections import defaultdict
from dataclasses import dataclass, field

from . import regions
from .calls import Call
from .wire import AwsError, Protocol, Request, access_denied

# Followed by an account id, this is the key of a test's own client.
INSPECTOR_PREFIX = "INSPECTOR"


@dataclass
class Keys:
    """Credentials, and who they stand for."""

    account: str
    access_key: str = field(default_factory=lambda: "AKIA" + secrets.token_hex(8).upper())
    secret_key: str = field(default_factory=lambda: secrets.token_hex(20))
    token: str | None = None
    role_arn: str | None = None
    session_name: str | None = None
    expires: float | None = None  # On the clock of time.time().
    revoked: bool = False

    @property
    def role(self) -> str | None:
        return self.role_arn.rpartition("/")[2] if self.role_arn else None

    @property
    def is_inspector(self) -> bool:
        return self.access_key.startswith(INSPECTOR_PREFIX)

    def arn(self, partition: str = "aws") -> str:
        if self.role:
            return (
                f"arn:{partition}:sts::{self.account}:assumed-role/{self.role}/{self.session_name}"
            )
        return f"arn:{partition}:iam::{self.account}:user/tester"

    def env(self) -> dict[str, str]:
        variables = {"AWS_ACCESS_KEY_ID": self.access_key, "AWS_SECRET_ACCESS_KEY": self.secret_key}
        return variables | ({"AWS_SESSION_TOKEN": self.token} if self.token else {})

    def revoke(self) -> None:
        self.revoked = True


@dataclass
class Account:
    closed: bool = False
    opted_in: set[str] = field(default_factory=set)
    read_only_roles: set[str] = field(default_factory=set)
    # Counted from the first refusal, so that a slow engine start cannot use the time up.
    new_for: float = 0
    new_until: float | None = None
    new_code: str = "AccessDenied"

    def has_region(self, region: str) -> bool:
        return region in self.opted_in or not regions.needs_opt_in(region)

    def refuses_as_new(self) -> bool:
        if self.new_until is None:
            self.new_until = time.monotonic() + self.new_for
        return time.monotonic() < self.new_until


class Accounts:
    def __init__(self) -> None:
        self.keys: dict[str, Keys] = {}
        self._accounts: defaultdict[str, Account] = defaultdict(Account)

    def __getitem__(self, account: str) -> Account:
        return self._accounts[account]

    def add(self, keys: Keys) -> Keys:
        self.keys[keys.access_key] = keys
        return keys

    def add_temporary(self, role_arn: str, session_name: str, seconds: float) -> Keys:
        keys = Keys(
            account=role_arn.split(":")[4],
            access_key="ASIA" + secrets.token_hex(8).upper(),
            token=secrets.token_hex(40),
            role_arn=role_arn,
            session_name=session_name,
            expires=time.time() + seconds,
        )
        return self.add(keys)

    def find(self, access_key: str | None) -> Keys | None:
        if access_key and access_key.startswith(INSPECTOR_PREFIX):
            return Keys(access_key.removeprefix(INSPECTOR_PREFIX), access_key)
        return self.keys.get(access_key or "")

    def admit(self, request: Request, call: Call, keys: Keys | None) -> Keys:
        """Returns the caller, or raises what AWS answers when it may not make this call."""
        if keys is None or keys.revoked:
            raise _invalid_key(request)
        if keys.is_inspector:
            return keys
        account = self[keys.account]
        if request.headers.get("x-amz-security-token") != keys.token:
            raise _invalid_key(request)
        if not account.has_region(request.region):
            raise _invalid_key(request)
        if keys.expires is not None and keys.expires <= time.time():
            code = "ExpiredTokenException" if request.protocol is Protocol.JSON else "ExpiredToken"
            raise AwsError(code, "The security token included in the request is expired", 403)
        denial = f"User: {keys.arn()} is not authorized to perform: {call.service}:{call.action}"
        if account.closed or (call.is_write and keys.role in account.read_only_roles):
            raise access_denied(request, denial)
        if request.service != "sts" and account.refuses_as_new():
            if account.new_code == "AccessDenied":
                raise access_denied(request, denial)
            raise AwsError(account.new_code, "The account is not signed up for this service.", 403)
        return keys


def _invalid_key(request: Request) -> AwsError:
    code, status = {
        Protocol.JSON: ("UnrecognizedClientException", 400),
        Protocol.QUERY: ("InvalidClientTokenId", 403),
        Protocol.EC2: ("AuthFailure", 401),
        Protocol.REST_XML: ("InvalidAccessKeyId", 403),
    }[request.protocol]
    return AwsError(code, "The security token included in the request is invalid.", status)
