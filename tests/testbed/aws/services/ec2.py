"""EC2: DescribeRegions knows partitions and opt-in."""

from fnmatch import fnmatchcase

from .. import regions
from ..wire import AwsError, Document
from .base import Context, Service, handles

_FILTERS = {
    "endpoint": "regionEndpoint",
    "opt-in-status": "optInStatus",
    "region-name": "regionName",
}


class Ec2(Service):
    name = "ec2"

    @handles("DescribeRegions")
    def describe_regions(self, call: Context) -> Document:
        found = [self._describe(call, region) for region in regions.regions_of(call.partition)]
        if call.params.get("AllRegions") != "true":
            found = [region for region in found if region["optInStatus"] != "not-opted-in"]
        for field, patterns in _filters(call):
            found = [
                region
                for region in found
                if any(fnmatchcase(region[field], pattern) for pattern in patterns)
            ]
        return {"regionInfo": found}

    def _describe(self, call: Context, region: str) -> Document:
        status = "opt-in-not-required"
        if regions.needs_opt_in(region):
            status = (
                "opted-in" if self.accounts[call.account].has_region(region) else "not-opted-in"
            )
        endpoint = f"ec2.{region}.amazonaws.com"
        return {"regionName": region, "regionEndpoint": endpoint, "optInStatus": status}


def _filters(call: Context) -> list[tuple[str, list[str]]]:
    filters = [("regionName", names)] if (names := call.members("RegionName")) else []
    for key, name in call.params.items():
        if key.startswith("Filter.") and key.endswith(".Name"):
            if name not in _FILTERS:
                raise AwsError("InvalidParameterValue", f"The filter '{name}' is invalid")
            filters.append((_FILTERS[name], call.members(key.removesuffix("Name") + "Value")))
    return filters
