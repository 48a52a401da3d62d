"""Config's aggregators and their authorizations: tags, and lists that come back reordered."""

from moto.config.models import config_backends

from ..accounts import Accounts
from ..wire import Document
from .base import Context, Service, handles
from .config_tags import ConfigTags


class ConfigAggregation(Service):
    name = "config"

    def __init__(self, accounts: Accounts, tags: ConfigTags) -> None:
        super().__init__(accounts)
        self._tags = tags

    @handles("PutConfigurationAggregator")
    def put_aggregator(self, call: Context) -> Document:
        reply = call.forward()
        self._tags.put(call, reply["ConfigurationAggregator"]["ConfigurationAggregatorArn"])
        return reply

    @handles("DescribeConfigurationAggregators")
    def describe_aggregators(self, call: Context) -> Document:
        reply = call.forward()
        for aggregator in reply["ConfigurationAggregators"]:
            organization = aggregator.get("OrganizationAggregationSource", {})
            for source in [organization, *aggregator.get("AccountAggregationSources", [])]:
                source.get("AccountIds", []).reverse()
                source.get("AwsRegions", []).reverse()
        return reply

    @handles("DeleteConfigurationAggregator")
    def delete_aggregator(self, call: Context) -> Document:
        aggregators = config_backends[call.account][call.region].config_aggregators
        if aggregator := aggregators.get(call.params["ConfigurationAggregatorName"]):
            self._tags.forget(aggregator.configuration_aggregator_arn)
        return call.forward()

    @handles("PutAggregationAuthorization")
    def put_authorization(self, call: Context) -> Document:
        reply = call.forward()
        self._tags.put(call, _authorization_arn(call))
        return reply

    @handles("DeleteAggregationAuthorization")
    def delete_authorization(self, call: Context) -> Document:
        self._tags.forget(_authorization_arn(call))
        return call.forward()


def _authorization_arn(call: Context) -> str:
    account, region = call.params["AuthorizedAccountId"], call.params["AuthorizedAwsRegion"]
    return call.arn(f"aggregation-authorization/{account}/{region}")
