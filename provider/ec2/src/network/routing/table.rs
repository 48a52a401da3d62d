//! `ec2.RouteTable`.

use aws_sdk_ec2::types::ResourceType;
use awsmux_lifecycle::prelude::*;

use super::{Choices, Destination, NOT_FOUND, Target, create_route, delete_route, find, own_routes, replace_route};
use crate::network::{IN_USE, arn, gone};
use crate::once::{LAG, is_not_found};
use crate::{EC2, VISIBLE_WITHIN, client_token, tags};

/// A set of routes for the subnets that are associated with it.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteTable {
    /// The VPC.
    #[schemars(extend("replaces" = true))]
    vpc_id: String,
    /// All of its routes but those that AWS keeps. Leave this out to manage them as Route resources; an empty list
    /// removes all.
    #[schemars(extend("computed" = true, "unordered" = true))]
    routes: Option<Vec<Route>>,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

/// One destination and one target.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RouteTableRoute")]
struct Route {
    /// The destination, as an IPv4 block.
    #[schemars(extend("format" = "cidr"))]
    cidr_block: Option<String>,
    /// The destination, as an IPv6 block.
    #[schemars(extend("format" = "cidr"))]
    ipv6_cidr_block: Option<String>,
    /// The destination, as a prefix list.
    destination_prefix_list_id: Option<String>,
    #[serde(flatten)]
    target: Target,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The table's ARN.
    arn: String,
    /// The account that owns it.
    owner_id: String,
}

impl Route {
    fn choices(&self) -> Choices<'_> {
        [&self.cidr_block, &self.ipv6_cidr_block, &self.destination_prefix_list_id]
    }
}

impl RouteTable {
    fn targets(&self) -> BTreeMap<Destination, Option<&str>> {
        self.routes.iter().flatten().map(|route| (Destination::of(route.choices()), route.target.id())).collect()
    }

    /// A route whose target changes is replaced in one call, so that its traffic always has a way.
    async fn sync_routes(&self, cx: &Cx, id: &str) -> Result<()> {
        let Some(routes) = &self.routes else { return Ok(()) };
        let found = cx.call(&EC2, |ec2| ec2.describe_route_tables().route_table_ids(id).send());
        let found = found.retry_on(NOT_FOUND, VISIBLE_WITHIN).await?;
        let table = found.route_tables().first().ok_or_else(|| gone(id))?;
        let actual: BTreeMap<_, _> =
            own_routes(table).map(|route| (Destination::of_route(route), Target::of(route))).collect();
        let wanted: BTreeMap<_, _> =
            routes.iter().map(|route| (Destination::of(route.choices()), &route.target)).collect();
        for (destination, target) in &wanted {
            match actual.get(destination) {
                None => create_route(cx, id, destination, target).await?,
                Some(current) if current.id() != target.id() => replace_route(cx, id, destination, target).await?,
                Some(_) => {}
            }
        }
        for destination in actual.keys() {
            if !wanted.contains_key(destination) {
                delete_route(cx, id, destination).await?;
            }
        }
        Ok(())
    }
}

impl Resource for RouteTable {
    const TOKEN: &str = "awsmux:ec2:RouteTable";
    const TRAITS: Traits =
        Traits::REGIONAL.refusing(&[("propagatingVgws", "propagation is left as it is; add static routes instead")]);
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        let mut seen = BTreeSet::new();
        for (at, route) in self.routes.iter().flatten().enumerate() {
            let path = Path::of("routes").index(at);
            Destination::check(&path, ["cidrBlock", "ipv6CidrBlock"], route.choices(), problems);
            route.target.check(&path, problems);
            if !seen.insert(Destination::of(route.choices())) {
                problems.add(path, "an earlier route has the same destination");
            }
        }
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let token = client_token();
        let created = cx.call(&EC2, |ec2| {
            ec2.create_route_table()
                .client_token(&token)
                .vpc_id(&self.vpc_id)
                .set_tag_specifications(tags::on_create(ResourceType::RouteTable, &self.tags))
                .send()
        });
        let created = created.traced_by(format!("it is in {}, and nothing is associated with it", self.vpc_id));
        let table = created.retry_if(is_not_found, LAG).await?.route_table;
        let id = table.and_then(|table| table.route_table_id).ok_or_else(|| Error::missing("id"))?;
        cx.created(&id);
        self.sync_routes(cx, &id).await?;
        Ok(id)
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx, id).await? else { return Ok(None) };
        let routes = own_routes(&found).map(|route| Route {
            cidr_block: route.destination_cidr_block.clone(),
            ipv6_cidr_block: route.destination_ipv6_cidr_block.clone(),
            destination_prefix_list_id: route.destination_prefix_list_id.clone(),
            target: Target::of(route),
        });
        let table = Self {
            vpc_id: string(found.vpc_id()).unwrap_or_default(),
            routes: Some(routes.collect()),
            tags: tags::from_sdk(found.tags()),
        };
        let owner_id = found.owner_id.unwrap_or_default();
        Ok(Some((table, Outputs { arn: arn(cx, &owner_id, "route-table", id), owner_id })))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        // Under `ignoreChanges` the list is the state's own, which may be out of date.
        if self.targets() != old.targets() {
            self.sync_routes(cx, id).await?;
        }
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let deleted = cx.call(&EC2, |ec2| ec2.delete_route_table().route_table_id(id).send());
        let advice = || "It is a VPC's main table, or a subnet or gateway is still associated with it.".into();
        deleted.retry_on(IN_USE, VISIBLE_WITHIN).await.advise_on(IN_USE, advice).unless(NOT_FOUND).map(drop)
    }
}
