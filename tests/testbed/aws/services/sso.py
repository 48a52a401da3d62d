"""IAM Identity Center's portal, which exchanges a login's token for role credentials."""

import time
from collections import deque

from ..accounts import Accounts
from ..wire import AwsError, Document
from .base import Context, Service, handles

CALLS_PER_SECOND = 20


class Sso(Service):
    name = "sso"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        self.access_tokens: set[str] = set()
        self._recent: deque[float] = deque(maxlen=CALLS_PER_SECOND)

    @handles("GetRoleCredentials")
    def get_role_credentials(self, call: Context) -> Document:
        if call.request.headers.get("x-amz-sso_bearer_token") not in self.access_tokens:
            raise AwsError("UnauthorizedException", "Session token not found or invalid", 401)
        now = time.monotonic()
        if len(self._recent) == CALLS_PER_SECOND and now - self._recent[0] < 1:
            raise AwsError("TooManyRequestsException", "Rate exceeded", 429)
        self._recent.append(now)
        role = f"AWSReservedSSO_{call.params['role_name']}"
        role_arn = f"arn:aws:iam::{call.params['account_id']}:role/{role}"
        keys = self.accounts.add_temporary(role_arn, "tester", 3600)
        return {
            "roleCredentials": {
                "accessKeyId": keys.access_key,
                "secretAccessKey": keys.secret_key,
                "sessionToken": keys.token,
                "expiration": int((keys.expires or 0) * 1000),
            }
        }

    @handles("CreateToken")
    def create_token(self, call: Context) -> Document:
        raise AwsError("InvalidGrantException", "The refresh token has expired.")
