//! `ec2.Vpc`.

use aws_sdk_ec2::types::{self, ResourceType, VpcAttributeName, VpcIpv6CidrBlockAssociation, VpcState, VpcTenancy};
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::canonical_cidr;

use super::{Family, IN_USE, NO_IPAM, arn, flag, gone};
use crate::filter::named;
use crate::once::{self, LAG};
use crate::{EC2, VISIBLE_WITHIN, tags};

const NOT_FOUND: &[&str] = &["InvalidVpcID.NotFound"];
const AMAZON_ONLY: &str = "IPv6 comes from Amazon's pool; set `assignGeneratedIpv6CidrBlock`";

/// A virtual network in one region.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Vpc {
    /// Its IPv4 block, from /16 to /28.
    #[schemars(extend("format" = "cidr", "replaces" = true))]
    cidr_block: String,
    /// Give it an IPv6 /56 from Amazon's pool.
    #[serde(default)]
    assign_generated_ipv6_cidr_block: bool,
    /// Whether all of its instances run on dedicated hardware. A change to `dedicated` replaces the VPC.
    #[schemars(extend("enum" = ["default", "dedicated"], "default" = "default"))]
    instance_tenancy: String,
    #[serde(flatten)]
    attributes: Attributes,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attributes {
    /// Whether Amazon's resolver answers in the VPC.
    #[schemars(extend("default" = true))]
    pub enable_dns_support: bool,
    /// Whether instances with public addresses get public DNS names.
    #[serde(default)]
    pub enable_dns_hostnames: bool,
    /// Whether CloudWatch gets metrics of its address usage.
    #[serde(default)]
    pub enable_network_address_usage_metrics: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The VPC's ARN.
    arn: String,
    /// The account that owns it.
    owner_id: String,
    /// Its set of DHCP options.
    dhcp_options_id: String,
    /// The route table of subnets that are associated with no other.
    main_route_table_id: String,
    /// The same as `mainRouteTableId`.
    default_route_table_id: String,
    /// The security group that AWS made with it.
    default_security_group_id: String,
    /// The network ACL that AWS made with it.
    default_network_acl_id: String,
    /// Its IPv6 block from Amazon's pool, or an empty string.
    #[schemars(extend("volatile" = true))]
    ipv6_cidr_block: String,
    /// The id of that block's association, or an empty string.
    #[schemars(extend("volatile" = true))]
    ipv6_association_id: String,
}

impl Attributes {
    const OF_A_NEW_VPC: Self =
        Self { enable_dns_support: true, enable_dns_hostnames: false, enable_network_address_usage_metrics: false };

    pub async fn read(cx: &Cx, id: &str) -> Result<Self> {
        let read = |name: VpcAttributeName| async move {
            let found = cx.call(&EC2, |ec2| ec2.describe_vpc_attribute().vpc_id(id).attribute(name.clone()).send());
            let found = found.retry_on(NOT_FOUND, LAG).await?;
            let value = match name {
                VpcAttributeName::EnableDnsSupport => found.enable_dns_support,
                VpcAttributeName::EnableDnsHostnames => found.enable_dns_hostnames,
                _ => found.enable_network_address_usage_metrics,
            };
            Ok::<_, Error>(value.and_then(|value| value.value).unwrap_or_default())
        };
        Ok(Self {
            enable_dns_support: read(VpcAttributeName::EnableDnsSupport).await?,
            enable_dns_hostnames: read(VpcAttributeName::EnableDnsHostnames).await?,
            enable_network_address_usage_metrics: read(VpcAttributeName::EnableNetworkAddressUsageMetrics).await?,
        })
    }

    /// AWS takes one attribute a call. Host names need DNS support, so they go off before it and on after it.
    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        let changed = |get: fn(&Self) -> bool| (get(self) != get(old)).then(|| flag(get(self)));
        let mut steps = [
            (changed(|vpc| vpc.enable_dns_support), None, None),
            (None, changed(|vpc| vpc.enable_dns_hostnames), None),
            (None, None, changed(|vpc| vpc.enable_network_address_usage_metrics)),
        ];
        if !self.enable_dns_support {
            steps.reverse();
        }
        for (support, hostnames, metrics) in steps.into_iter().filter(|step| *step != (None, None, None)) {
            let modified = cx.call(&EC2, |ec2| {
                ec2.modify_vpc_attribute()
                    .vpc_id(id)
                    .set_enable_dns_support(support.clone())
                    .set_enable_dns_hostnames(hostnames.clone())
                    .set_enable_network_address_usage_metrics(metrics.clone())
                    .send()
            });
            modified.retry_on(NOT_FOUND, LAG).await?;
        }
        Ok(())
    }
}

async fn find(cx: &Cx, id: &str) -> Result<Option<types::Vpc>> {
    let found = cx.call(&EC2, |ec2| ec2.describe_vpcs().vpc_ids(id).send()).await.unless(NOT_FOUND)?;
    Ok(found.and_then(|found| found.vpcs?.pop()))
}

pub fn ipv6_state(block: &VpcIpv6CidrBlockAssociation) -> &str {
    block.ipv6_cidr_block_state().and_then(|state| state.state()).map_or("", |state| state.as_str())
}

/// Blocks from other pools are not this resource's to manage.
fn amazon_block(vpc: &types::Vpc) -> Option<&VpcIpv6CidrBlockAssociation> {
    let mut blocks = vpc.ipv6_cidr_block_association_set().iter();
    blocks.find(|block| block.ipv6_pool() == Some("Amazon") && ipv6_state(block).starts_with("associat"))
}

/// The VPC, once it is available and no IPv6 block is on its way in or out.
async fn settled(cx: &Cx, id: &str) -> Result<types::Vpc> {
    cx.wait_for(&format!("{id} to be available"), || async {
        let found = cx.call(&EC2, |ec2| ec2.describe_vpcs().vpc_ids(id).send()).retry_on(NOT_FOUND, VISIBLE_WITHIN);
        let vpc = found.await?.vpcs.and_then(|mut vpcs| vpcs.pop()).ok_or_else(|| gone(id))?;
        let busy = vpc.ipv6_cidr_block_association_set().iter().any(|block| ipv6_state(block).ends_with("ing"));
        Ok((vpc.state == Some(VpcState::Available) && !busy).then_some(vpc))
    })
    .await
}

/// Empty for a VPC that another account shares with this one.
pub async fn main_route_table(cx: &Cx, id: &str) -> Result<String> {
    let found = cx.call(&EC2, |ec2| {
        ec2.describe_route_tables().filters(named("vpc-id", id)).filters(named("association.main", "true")).send()
    });
    Ok(found.await?.route_tables.into_iter().flatten().find_map(|table| table.route_table_id).unwrap_or_default())
}

impl Vpc {
    /// Looks before it writes, because a repeated association would add a second block.
    async fn sync_ipv6(&self, cx: &Cx, id: &str) -> Result<()> {
        let vpc = settled(cx, id).await?;
        match (self.assign_generated_ipv6_cidr_block, amazon_block(&vpc).and_then(|block| block.association_id())) {
            (true, None) => {
                let added = cx.call(&EC2, |ec2| {
                    ec2.associate_vpc_cidr_block().vpc_id(id).amazon_provided_ipv6_cidr_block(true).send()
                });
                let added = added.at_most_once().await;
                if added.as_ref().is_err_and(|error| !error.aws().is_some_and(|error| error.leaves_doubt())) {
                    return added.map(drop);
                }
                let until = tokio::time::Instant::now() + LAG;
                while amazon_block(&settled(cx, id).await?).is_none() {
                    if tokio::time::Instant::now() > until {
                        return added.and(Err(Error::refused(format!("AWS gave {id} no IPv6 block"))));
                    }
                    cx.pause(Duration::from_secs(1)).await?;
                }
            }
            (false, Some(association)) => {
                let removed = cx.call(&EC2, |ec2| ec2.disassociate_vpc_cidr_block().association_id(association).send());
                removed.await.unless(&["InvalidVpcCidrBlockAssociationID.NotFound"])?;
                settled(cx, id).await?;
            }
            _ => {}
        }
        Ok(())
    }
}

impl Resource for Vpc {
    const TOKEN: &str = "awsmux:ec2:Vpc";
    const TRAITS: Traits = Traits::REGIONAL.refusing(&[
        ("ipv4IpamPoolId", NO_IPAM),
        ("ipv4NetmaskLength", NO_IPAM),
        ("ipv6CidrBlock", AMAZON_ONLY),
        ("ipv6CidrBlockNetworkBorderGroup", "the IPv6 block is always in the region's own border group"),
        ("ipv6IpamPoolId", AMAZON_ONLY),
        ("ipv6NetmaskLength", AMAZON_ONLY),
    ]);
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        Family::V4.check_sized("cidrBlock", &self.cidr_block, 16..=28, problems);
    }

    fn replaced_by(&self, _: &Self) -> Vec<&'static str> {
        if self.instance_tenancy == "default" { Vec::new() } else { vec!["instanceTenancy"] }
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let send = |ec2: &aws_sdk_ec2::Client, tags| {
            ec2.create_vpc()
                .cidr_block(canonical_cidr(&self.cidr_block))
                .amazon_provided_ipv6_cidr_block(self.assign_generated_ipv6_cidr_block)
                .instance_tenancy(self.instance_tenancy.as_str().into())
                .set_tag_specifications(tags)
                .send()
        };
        let id = once::create(cx, ResourceType::Vpc, &self.tags, send, |made| made.vpc?.vpc_id).await?;
        settled(cx, &id).await?;
        self.attributes.update(cx, &id, &Attributes::OF_A_NEW_VPC).await?;
        Ok(id)
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx, id).await? else { return Ok(None) };
        let groups = cx.call(&EC2, |ec2| {
            ec2.describe_security_groups().filters(named("vpc-id", id)).filters(named("group-name", "default")).send()
        });
        let acls = cx.call(&EC2, |ec2| {
            ec2.describe_network_acls().filters(named("vpc-id", id)).filters(named("default", "true")).send()
        });
        let (attributes, table, groups, acls) = tokio::try_join!(
            Attributes::read(cx, id),
            main_route_table(cx, id),
            groups.into_future(),
            acls.into_future()
        )?;
        let text = |value: Option<&str>| value.unwrap_or_default().to_owned();
        let ipv6 = amazon_block(&found);
        let vpc = Self {
            cidr_block: text(found.cidr_block()),
            assign_generated_ipv6_cidr_block: ipv6.is_some(),
            instance_tenancy: string(found.instance_tenancy()).unwrap_or_default(),
            attributes,
            tags: tags::from_sdk(found.tags()),
        };
        let outputs = Outputs {
            arn: arn(cx, found.owner_id().unwrap_or_default(), "vpc", id),
            owner_id: text(found.owner_id()),
            dhcp_options_id: text(found.dhcp_options_id()),
            default_route_table_id: table.clone(),
            main_route_table_id: table,
            default_security_group_id: text(groups.security_groups().iter().find_map(|group| group.group_id())),
            default_network_acl_id: text(acls.network_acls().iter().find_map(|acl| acl.network_acl_id())),
            ipv6_cidr_block: text(ipv6.and_then(|block| block.ipv6_cidr_block())),
            ipv6_association_id: text(ipv6.and_then(|block| block.association_id())),
        };
        Ok(Some((vpc, outputs)))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        self.attributes.update(cx, id, &old.attributes).await?;
        if self.instance_tenancy != old.instance_tenancy {
            let tenancy = VpcTenancy::from(self.instance_tenancy.as_str());
            cx.call(&EC2, |ec2| ec2.modify_vpc_tenancy().vpc_id(id).instance_tenancy(tenancy.clone()).send()).await?;
        }
        if self.assign_generated_ipv6_cidr_block != old.assign_generated_ipv6_cidr_block {
            self.sync_ipv6(cx, id).await?;
        }
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let deleted = cx.call(&EC2, |ec2| ec2.delete_vpc().vpc_id(id).send()).retry_on(IN_USE, Duration::MAX).await;
        let advice = || "Delete the subnets, gateways, route tables and security groups that are still in it.".into();
        deleted.advise_on(IN_USE, advice).unless(NOT_FOUND).map(drop)
    }
}
