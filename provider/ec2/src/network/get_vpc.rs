//! `ec2.getVpc`.

use aws_sdk_ec2::types::{Vpc, VpcCidrBlockAssociation};
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::canonical_cidr;

use super::vpc::{Attributes, ipv6_state, main_route_table};
use super::{arn, given};
use crate::filter::{Filter, named};
use crate::{EC2, tags};

/// Finds the one VPC that matches all that is given.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GetVpc {
    /// Its id.
    id: Option<String>,
    /// Its primary IPv4 block.
    #[schemars(extend("format" = "cidr"))]
    cidr_block: Option<String>,
    /// Whether it is the region's default VPC.
    default: Option<bool>,
    /// Its set of DHCP options.
    dhcp_options_id: Option<String>,
    /// Its state.
    #[schemars(extend("enum" = ["available", "pending"]))]
    state: Option<String>,
    /// Tags that it has, with exactly these values.
    tags: Tags,
    /// Filters of DescribeVpcs.
    filters: Vec<Filter>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FoundVpc {
    /// The VPC's id.
    id: String,
    /// Its ARN.
    arn: String,
    /// The account that owns it.
    owner_id: String,
    /// Its primary IPv4 block.
    cidr_block: String,
    /// All of its IPv4 blocks.
    cidr_block_associations: Vec<Association>,
    /// Its first IPv6 block, or an empty string.
    ipv6_cidr_block: String,
    /// The id of that block's association, or an empty string.
    ipv6_association_id: String,
    /// Whether it is the region's default VPC.
    default: bool,
    /// Its set of DHCP options.
    dhcp_options_id: String,
    /// Whether Amazon's resolver answers in it.
    enable_dns_support: bool,
    /// Whether instances with public addresses get public DNS names.
    enable_dns_hostnames: bool,
    /// Whether CloudWatch gets metrics of its address usage.
    enable_network_address_usage_metrics: bool,
    /// `default` or `dedicated`.
    instance_tenancy: String,
    /// The route table of subnets that are associated with no other.
    main_route_table_id: String,
    /// `available` or `pending`.
    state: String,
    /// Its tags, without the ignored ones.
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "GetVpcCidrBlockAssociation")]
struct Association {
    /// The association's id.
    association_id: String,
    /// The block.
    cidr_block: String,
    /// Such as `associated`.
    state: String,
}

fn text(value: Option<impl AsRef<str>>) -> String {
    string(value).unwrap_or_default()
}

impl From<&VpcCidrBlockAssociation> for Association {
    fn from(found: &VpcCidrBlockAssociation) -> Self {
        Self {
            association_id: text(found.association_id()),
            cidr_block: text(found.cidr_block()),
            state: text(found.cidr_block_state().and_then(|state| state.state())),
        }
    }
}

impl GetVpc {
    async fn matches(&self, cx: &Cx) -> Result<Vec<Vpc>> {
        let (cidr, default) = (given(&self.cidr_block).map(canonical_cidr), self.default.map(|is| is.to_string()));
        let own = [
            ("vpc-id", &self.id),
            ("cidr", &cidr),
            ("is-default", &default),
            ("dhcp-options-id", &self.dhcp_options_id),
            ("state", &self.state),
        ];
        let own = own.into_iter().filter_map(|(name, value)| Some(named(name, value.as_deref()?)));
        let filters = &non_empty(own.chain(self.filters.iter().map(Filter::to_sdk)));
        let found = all_pages(|token| async move {
            let page = cx.call(&EC2, |ec2| {
                ec2.describe_vpcs().set_filters(filters.clone()).set_next_token(token.clone()).send()
            });
            page.await.map(|page| (page.vpcs, page.next_token))
        });
        // Compared here, because in a filter `*` and `?` would be wildcards.
        let is_tagged = |vpc: &Vpc| {
            let tags = tags::from_sdk(vpc.tags());
            self.tags.iter().all(|(key, value)| tags.get(key) == Some(value))
        };
        Ok(found.await?.into_iter().filter(is_tagged).collect())
    }
}

impl Function for GetVpc {
    const TOKEN: &str = "awsmux:ec2:getVpc";
    type Output = FoundVpc;

    async fn invoke(&self, cx: &Cx) -> Result<FoundVpc> {
        let matches = self.matches(cx).await?;
        let vpc = match &matches[..] {
            [] => return Err(Error::refused("no VPC matches")),
            [vpc] => vpc,
            many => {
                let ids: Vec<_> = many.iter().filter_map(Vpc::vpc_id).collect();
                return Err(Error::refused(format!("{} VPCs match: {}", ids.len(), ids.join(", ")))
                    .advise("Give more of its properties, or its `id`."));
            }
        };
        let (id, owner_id) = (text(vpc.vpc_id()), text(vpc.owner_id()));
        let (attributes, main_route_table_id) = tokio::try_join!(Attributes::read(cx, &id), main_route_table(cx, &id))?;
        let ipv6 = vpc.ipv6_cidr_block_association_set().iter().find(|block| ipv6_state(block) == "associated");
        Ok(FoundVpc {
            arn: arn(cx, &owner_id, "vpc", &id),
            id,
            owner_id,
            cidr_block: text(vpc.cidr_block()),
            cidr_block_associations: vpc.cidr_block_association_set().iter().map(Association::from).collect(),
            ipv6_cidr_block: text(ipv6.and_then(|block| block.ipv6_cidr_block())),
            ipv6_association_id: text(ipv6.and_then(|block| block.association_id())),
            default: vpc.is_default == Some(true),
            dhcp_options_id: text(vpc.dhcp_options_id()),
            enable_dns_support: attributes.enable_dns_support,
            enable_dns_hostnames: attributes.enable_dns_hostnames,
            enable_network_address_usage_metrics: attributes.enable_network_address_usage_metrics,
            instance_tenancy: text(vpc.instance_tenancy()),
            main_route_table_id,
            state: text(vpc.state()),
            tags: tags::from_sdk(vpc.tags()).into_iter().filter(|(key, _)| !cx.ignores_tag(key)).collect(),
        })
    }
}
