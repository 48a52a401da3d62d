//! `getAvailabilityZones`.

use awsmux_lifecycle::prelude::*;

use crate::EC2;
use crate::filter::{Filter, named};

/// Lists a region's availability zones as one account names them.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GetAvailabilityZones {
    /// List the Local and Wavelength Zones that it has not opted in to as well.
    all_availability_zones: bool,
    /// Only zones in this state.
    #[schemars(extend("enum" = ["available", "constrained", "impaired", "information", "unavailable"]))]
    state: Option<String>,
    /// Names to leave out.
    exclude_names: BTreeSet<String>,
    /// Ids to leave out.
    exclude_zone_ids: BTreeSet<String>,
    /// Filters of DescribeAvailabilityZones, such as `zone-type` or `opt-in-status`.
    filters: Vec<Filter>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Zones {
    /// The zones' names, in alphabetical order.
    names: Vec<String>,
    /// Their ids, in the order of `names`.
    zone_ids: Vec<String>,
    /// The groups that they belong to.
    group_names: BTreeSet<String>,
}

impl Function for GetAvailabilityZones {
    const TOKEN: &str = "awsmux:index:getAvailabilityZones";
    type Output = Zones;

    async fn invoke(&self, cx: &Cx) -> Result<Zones> {
        let state = self.state.iter().map(|state| named("state", state));
        let filters = non_empty(self.filters.iter().map(Filter::to_sdk).chain(state));
        let found = cx.call(&EC2, |ec2| {
            let zones = ec2.describe_availability_zones().all_availability_zones(self.all_availability_zones);
            zones.set_filters(filters.clone()).send()
        });
        let zones = found.await?.availability_zones.into_iter().flatten();
        let zones: BTreeMap<_, _> = zones
            .filter_map(|zone| Some((zone.zone_name?, (zone.zone_id?, zone.group_name))))
            .filter(|(name, (id, _))| !self.exclude_names.contains(name) && !self.exclude_zone_ids.contains(id))
            .collect();
        Ok(Zones {
            names: zones.keys().cloned().collect(),
            zone_ids: zones.values().map(|(id, _)| id.clone()).collect(),
            group_names: zones.into_values().filter_map(|(_, group)| group).collect(),
        })
    }
}
