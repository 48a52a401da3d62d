"""The endpoint from which an ECS task or an EKS pod gets its role's credentials."""

from ..accounts import Accounts, Keys
from ..wire import AwsError, Document
from .base import Context, Service, handles
from .sts import credentials_document


class Container(Service):
    name = "container"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        # The temporary keys that are served at /container-credentials.
        self.keys: Keys | None = None

    @handles("GetCredentials")
    def get_credentials(self, call: Context) -> Document:
        if self.keys is None:
            raise AwsError("NotFound", "The task has no role.", 404)
        document = credentials_document(self.keys)
        document["Token"] = document.pop("SessionToken")
        return document
