"""IAM: service-linked roles get AWS's names, and exist once."""

from moto.iam.models import SERVICE_NAME_CONVERSION

from ..wire import AwsError, Reply
from .base import Context, Service, handles

# Without this moto says AWSServiceRoleForconfig.
SERVICE_NAME_CONVERSION["config"] = "Config"


class Iam(Service):
    name = "iam"

    @handles("CreateServiceLinkedRole")
    def create_service_linked_role(self, call: Context) -> Reply:
        reply = call.forward_raw()
        if reply.error_code == "EntityAlreadyExists":
            raise AwsError(
                "InvalidInput",
                f"Service role name for {call.params['AWSServiceName']} has been taken in this "
                "account, please try a different suffix.",
            )
        return reply
