//! `ec2.Route`.

use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::canonical_cidr;

use super::{Choices, Destination, Target, create_route, delete_route, find_route, replace_route};

/// One route of a table that has no `routes` of its own. It takes one destination and one target.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    /// The table.
    #[schemars(extend("replaces" = true))]
    route_table_id: String,
    /// The destination, as an IPv4 block.
    #[schemars(extend("format" = "cidr", "replaces" = true))]
    destination_cidr_block: Option<String>,
    /// The destination, as an IPv6 block.
    #[schemars(extend("format" = "cidr", "replaces" = true))]
    destination_ipv6_cidr_block: Option<String>,
    /// The destination, as a prefix list.
    #[schemars(extend("replaces" = true))]
    destination_prefix_list_id: Option<String>,
    #[serde(flatten)]
    target: Target,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// `active`, or `blackhole` if its target is gone.
    #[schemars(extend("volatile" = true))]
    state: String,
    /// How it came to be: `CreateRoute`.
    origin: String,
    /// The instance that the target network interface is attached to.
    #[schemars(extend("volatile" = true))]
    instance_id: Option<String>,
    /// The account of that instance.
    #[schemars(extend("volatile" = true))]
    instance_owner_id: Option<String>,
}

fn split(id: &str) -> Result<(&str, Destination)> {
    let (table, destination) =
        id.split_once('_').ok_or_else(|| Error::refused("the id is <route table id>_<destination>"))?;
    Ok((table, Destination(canonical_cidr(destination))))
}

impl Route {
    fn choices(&self) -> Choices<'_> {
        [&self.destination_cidr_block, &self.destination_ipv6_cidr_block, &self.destination_prefix_list_id]
    }
}

impl Resource for Route {
    const TOKEN: &str = "awsmux:ec2:Route";
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        let names = ["destinationCidrBlock", "destinationIpv6CidrBlock"];
        Destination::check(&Path::default(), names, self.choices(), problems);
        self.target.check(&Path::default(), problems);
    }

    fn id(&self) -> Option<String> {
        Some(format!("{}_{}", self.route_table_id, Destination::of(self.choices()).0))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        create_route(cx, &self.route_table_id, &Destination::of(self.choices()), &self.target).await?;
        Ok(self.id().unwrap_or_default())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let (table, destination) = split(id)?;
        let Some(found) = find_route(cx, table, &destination).await? else { return Ok(None) };
        let route = Self {
            route_table_id: table.into(),
            destination_cidr_block: destination.ipv4(),
            destination_ipv6_cidr_block: destination.ipv6(),
            destination_prefix_list_id: destination.prefix_list(),
            target: Target::of(&found),
        };
        let outputs = Outputs {
            state: string(found.state).unwrap_or_default(),
            origin: string(found.origin).unwrap_or_default(),
            instance_id: found.instance_id,
            instance_owner_id: found.instance_owner_id,
        };
        Ok(Some((route, outputs)))
    }

    async fn update(&self, cx: &Cx, id: &str, _: &Self) -> Result<()> {
        let (table, destination) = split(id)?;
        replace_route(cx, table, &destination, &self.target).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let (table, destination) = split(id)?;
        delete_route(cx, table, &destination).await
    }
}
