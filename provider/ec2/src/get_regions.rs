//! `getRegions`.

use awsmux_lifecycle::prelude::*;
use awsmux_sessions::Aws;

use crate::EC2;
use crate::filter::Filter;

/// Lists the regions that an account has enabled.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GetRegions {
    /// List those that it has not opted in to as well.
    all_regions: bool,
    /// Filters on `region-name`, `opt-in-status` or `endpoint`.
    filters: Vec<Filter>,
}

#[derive(Serialize, JsonSchema)]
pub struct Regions {
    /// The regions' names, in alphabetical order.
    names: BTreeSet<String>,
}

impl Function for GetRegions {
    const TOKEN: &str = "awsmux:index:getRegions";
    const TRAITS: Traits = Traits::GLOBAL;
    type Output = Regions;

    async fn invoke(&self, cx: &Cx) -> Result<Regions> {
        Ok(Regions { names: self.names(cx).await? })
    }
}

pub async fn enabled_regions(aws: &Aws) -> Result<BTreeSet<String>> {
    GetRegions::default().names(aws).await
}

impl GetRegions {
    async fn names(&self, aws: &Aws) -> Result<BTreeSet<String>> {
        let filters = non_empty(self.filters.iter().map(Filter::to_sdk));
        let found = aws
            .call(&EC2, |ec2| ec2.describe_regions().all_regions(self.all_regions).set_filters(filters.clone()).send())
            .await?;
        Ok(found.regions.into_iter().flatten().filter_map(|region| region.region_name).collect())
    }
}
