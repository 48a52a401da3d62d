"""Config's tags. A Put sets them only when it creates the object."""

from ..accounts import Accounts
from ..wire import AwsError, Document
from .base import Context, Service, handles

_MAX_TAGS = 50


class ConfigTags(Service):
    name = "config"

    def __init__(self, accounts: Accounts) -> None:
        super().__init__(accounts)
        self._by_arn: dict[str, dict[str, str]] = {}

    def put(self, call: Context, arn: str) -> None:
        self._by_arn.setdefault(arn, _given(call))

    def forget(self, arn: str) -> None:
        self._by_arn.pop(arn, None)

    @handles("TagResource")
    def tag_resource(self, call: Context) -> Document:
        tags, given = self._of(call), _given(call)
        if not given:
            raise AwsError("ValidationException", "Tags must have at least 1 member.")
        if len(tags | given) > _MAX_TAGS:
            raise AwsError("TooManyTagsException", f"A resource takes {_MAX_TAGS} tags.")
        tags.update(given)
        return {}

    @handles("UntagResource")
    def untag_resource(self, call: Context) -> Document:
        tags, keys = self._of(call), call.params["TagKeys"]
        if not keys:
            raise AwsError("ValidationException", "TagKeys must have at least 1 member.")
        _refuse_reserved(call, keys)
        for key in keys:
            tags.pop(key, None)
        return {}

    @handles("ListTagsForResource")
    def list_tags_for_resource(self, call: Context) -> Document:
        tags = [{"Key": key, "Value": value} for key, value in self._of(call).items()]
        return call.page("Tags", tags, call.params.get("Limit") or _MAX_TAGS)

    def _of(self, call: Context) -> dict[str, str]:
        arn = call.params["ResourceArn"]
        if arn not in self._by_arn or not arn.startswith(call.arn("")):
            raise AwsError("ResourceNotFoundException", f"{arn} does not exist.")
        return self._by_arn[arn]


def _given(call: Context) -> dict[str, str]:
    tags = {tag["Key"]: tag.get("Value", "") for tag in call.params.get("Tags", [])}
    _refuse_reserved(call, list(tags))
    return tags


def _refuse_reserved(call: Context, keys: list[str]) -> None:
    # A test's own client stands in for the AWS services that set such tags.
    if not call.caller.is_inspector and any(key.startswith("aws:") for key in keys):
        raise AwsError("ValidationException", "Tag keys that start with aws: are reserved.")
