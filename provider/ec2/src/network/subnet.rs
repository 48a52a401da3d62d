//! `ec2.Subnet`.

use aws_sdk_ec2::operation::modify_subnet_attribute::builders::ModifySubnetAttributeFluentBuilder as Modify;
use aws_sdk_ec2::types::{self, AttributeBooleanValue, ResourceType, SubnetIpv6CidrBlockAssociation, SubnetState};
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::canonical_cidr;

use super::{Family, IN_USE, NO_IPAM, arn, block, flag, given, gone};
use crate::filter::named;
use crate::once::{self, LAG};
use crate::{EC2, VISIBLE_WITHIN, tags};

const NOT_FOUND: &[&str] = &["InvalidSubnetID.NotFound"];
const NO_OUTPOSTS: &str = "Outposts are not covered";
const IP_NAME: &str = "ip-name";

/// A range of a VPC's addresses in one availability zone.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Subnet {
    /// The VPC.
    #[schemars(extend("replaces" = true))]
    vpc_id: String,
    /// Its IPv4 block, from /16 to /28, within the VPC's.
    #[schemars(extend("format" = "cidr", "replaces" = true))]
    cidr_block: String,
    /// Its IPv6 block, from /44 to /64, within the VPC's.
    #[schemars(extend("format" = "cidr"))]
    ipv6_cidr_block: Option<String>,
    /// The zone's name, which differs between accounts. AWS picks a zone if this and the id are left out.
    #[schemars(extend("computed" = true, "replaces" = true))]
    availability_zone: Option<String>,
    /// The zone's id, which is the same in every account.
    #[schemars(extend("computed" = true, "replaces" = true))]
    availability_zone_id: Option<String>,
    /// Give new instances a public IPv4 address.
    #[serde(default)]
    map_public_ip_on_launch: bool,
    /// Give new network interfaces an IPv6 address.
    #[serde(default)]
    assign_ipv6_address_on_creation: bool,
    /// Have Amazon's resolver make up IPv6 addresses for destinations that have only IPv4.
    #[serde(default)]
    enable_dns64: bool,
    /// Answer A queries for the host names of new instances.
    #[serde(default)]
    enable_resource_name_dns_a_record_on_launch: bool,
    /// Answer AAAA queries for the host names of new instances.
    #[serde(default)]
    enable_resource_name_dns_aaaa_record_on_launch: bool,
    /// What the host names of new instances are made from.
    #[schemars(extend("enum" = [IP_NAME, "resource-name"], "default" = IP_NAME))]
    private_dns_hostname_type_on_launch: String,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The subnet's ARN.
    arn: String,
    /// The account that owns it.
    owner_id: String,
    /// The id of its IPv6 block's association, or an empty string.
    #[schemars(extend("volatile" = true))]
    ipv6_cidr_block_association_id: String,
}

/// An attribute that is on or off. AWS takes one a call.
struct Switch {
    get: fn(&Subnet) -> bool,
    set: fn(Modify, AttributeBooleanValue) -> Modify,
    /// It has to be off while the IPv6 block changes.
    needs_ipv6: bool,
}

const SWITCHES: [Switch; 5] = [
    Switch { get: |subnet| subnet.map_public_ip_on_launch, set: Modify::map_public_ip_on_launch, needs_ipv6: false },
    Switch {
        get: |subnet| subnet.assign_ipv6_address_on_creation,
        set: Modify::assign_ipv6_address_on_creation,
        needs_ipv6: true,
    },
    Switch { get: |subnet| subnet.enable_dns64, set: Modify::enable_dns64, needs_ipv6: true },
    Switch {
        get: |subnet| subnet.enable_resource_name_dns_a_record_on_launch,
        set: Modify::enable_resource_name_dns_a_record_on_launch,
        needs_ipv6: false,
    },
    Switch {
        get: |subnet| subnet.enable_resource_name_dns_aaaa_record_on_launch,
        set: Modify::enable_resource_name_dns_aaaa_record_on_launch,
        needs_ipv6: true,
    },
];

async fn modify(cx: &Cx, id: &str, change: impl Fn(Modify) -> Modify + Send + Sync) -> Result<()> {
    let modified = cx.call(&EC2, |ec2| change(ec2.modify_subnet_attribute().subnet_id(id)).send());
    modified.retry_on(NOT_FOUND, LAG).await.map(drop)
}

fn ipv6_state(block: &SubnetIpv6CidrBlockAssociation) -> &str {
    block.ipv6_cidr_block_state().and_then(|state| state.state()).map_or("", |state| state.as_str())
}

fn ipv6_block(subnet: &types::Subnet) -> Option<&SubnetIpv6CidrBlockAssociation> {
    subnet.ipv6_cidr_block_association_set().iter().find(|block| ipv6_state(block).starts_with("associat"))
}

/// The subnet, once it is available and no IPv6 block is on its way in or out.
async fn settled(cx: &Cx, id: &str) -> Result<types::Subnet> {
    cx.wait_for(&format!("{id} to be available"), || async {
        let found = cx.call(&EC2, |ec2| ec2.describe_subnets().subnet_ids(id).send());
        let found = found.retry_on(NOT_FOUND, VISIBLE_WITHIN).await?;
        let subnet = found.subnets.and_then(|mut subnets| subnets.pop()).ok_or_else(|| gone(id))?;
        if let Some(state) = subnet.state().filter(|state| state.as_str().starts_with("failed")) {
            return Err(Error::refused(format!("{id} is in the state {state}")));
        }
        let busy = subnet.ipv6_cidr_block_association_set().iter().any(|block| ipv6_state(block).ends_with("ing"));
        Ok((subnet.state == Some(SubnetState::Available) && !busy).then_some(subnet))
    })
    .await
}

impl Subnet {
    fn ipv6(&self) -> Option<String> {
        given(&self.ipv6_cidr_block).map(canonical_cidr)
    }

    async fn move_ipv6(&self, cx: &Cx, id: &str) -> Result<()> {
        if let Some(association) = ipv6_block(&settled(cx, id).await?).and_then(|block| block.association_id()) {
            let removed = cx.call(&EC2, |ec2| ec2.disassociate_subnet_cidr_block().association_id(association).send());
            removed.await.unless(&["InvalidSubnetCidrBlockAssociationID.NotFound"])?;
            settled(cx, id).await?;
        }
        let Some(cidr) = self.ipv6() else { return Ok(()) };
        let added =
            cx.call(&EC2, |ec2| ec2.associate_subnet_cidr_block().subnet_id(id).ipv6_cidr_block(&cidr).send()).await;
        // After a lost reply the repeated call fails, though the block is there.
        let present = ipv6_block(&settled(cx, id).await?).and_then(|block| block.ipv6_cidr_block()) == Some(&cidr);
        if present { Ok(()) } else { added.map(drop) }
    }

    async fn configure(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        let moves = self.ipv6() != old.ipv6();
        let suspended = |switch: &Switch| moves && switch.needs_ipv6;
        for switch in SWITCHES.iter().filter(|switch| suspended(switch) && (switch.get)(old)) {
            modify(cx, id, |call| (switch.set)(call, flag(false))).await?;
        }
        if moves {
            self.move_ipv6(cx, id).await?;
        }
        for switch in SWITCHES.iter().filter(|switch| (switch.get)(self) != ((switch.get)(old) && !suspended(switch))) {
            modify(cx, id, |call| (switch.set)(call, flag((switch.get)(self)))).await?;
        }
        let names = self.private_dns_hostname_type_on_launch.as_str();
        if names != old.private_dns_hostname_type_on_launch {
            modify(cx, id, |call| call.private_dns_hostname_type_on_launch(names.into())).await?;
        }
        Ok(())
    }
}

impl Resource for Subnet {
    const TOKEN: &str = "awsmux:ec2:Subnet";
    const TRAITS: Traits = Traits::REGIONAL.timing_out_after(20).refusing(&[
        ("customerOwnedIpv4Pool", NO_OUTPOSTS),
        ("enableLniAtDeviceIndex", NO_OUTPOSTS),
        ("ipv4IpamPoolId", NO_IPAM),
        ("ipv4NetmaskLength", NO_IPAM),
        ("ipv6IpamPoolId", NO_IPAM),
        ("ipv6Native", "a subnet needs a `cidrBlock`; add `ipv6CidrBlock` to have both"),
        ("ipv6NetmaskLength", NO_IPAM),
        ("mapCustomerOwnedIpOnLaunch", NO_OUTPOSTS),
        ("outpostArn", NO_OUTPOSTS),
    ]);
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        Family::V4.check_sized("cidrBlock", &self.cidr_block, 16..=28, problems);
        match self.ipv6() {
            Some(cidr) => Family::V6.check_sized("ipv6CidrBlock", &cidr, 44..=64, problems),
            None => problems.add_if(
                self.assign_ipv6_address_on_creation,
                "assignIpv6AddressOnCreation",
                "needs an `ipv6CidrBlock`",
            ),
        }
    }

    fn collides_with(&self, old: &Self) -> bool {
        let overlap = |one: Option<&str>, other: Option<&str>| {
            let blocks = one.and_then(block).zip(other.and_then(block));
            blocks.is_some_and(|(one, other)| one.contains(&other) || other.contains(&one))
        };
        self.vpc_id == old.vpc_id
            && (overlap(Some(&self.cidr_block), Some(&old.cidr_block))
                || overlap(given(&self.ipv6_cidr_block), given(&old.ipv6_cidr_block)))
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        let found = cx.call(&EC2, |ec2| {
            let in_vpc = ec2.describe_subnets().filters(named("vpc-id", &self.vpc_id));
            in_vpc.filters(named("cidr-block", &canonical_cidr(&self.cidr_block))).send()
        });
        Ok(found.await?.subnets.into_iter().flatten().find_map(|subnet| subnet.subnet_id).map(Occupant::new))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        // An import gives both the zone's name and its id, and AWS takes only one.
        let zone_id = given(&self.availability_zone_id);
        let send = |ec2: &aws_sdk_ec2::Client, tags| {
            ec2.create_subnet()
                .vpc_id(&self.vpc_id)
                .cidr_block(canonical_cidr(&self.cidr_block))
                .set_ipv6_cidr_block(self.ipv6())
                .set_availability_zone(sdk_value(&self.availability_zone).filter(|_| zone_id.is_none()))
                .set_availability_zone_id(string(zone_id))
                .set_tag_specifications(tags)
                .send()
        };
        let id = once::create(cx, ResourceType::Subnet, &self.tags, send, |made| made.subnet?.subnet_id).await?;
        let zone = settled(cx, &id).await?.availability_zone.unwrap_or_default();
        if given(&self.availability_zone).is_some_and(|wanted| wanted != zone) {
            return Err(Error::refused(format!("in this account, `availabilityZoneId` is the zone {zone}"))
                .advise("Leave out either it or `availabilityZone`."));
        }
        let new = Self {
            ipv6_cidr_block: self.ipv6(),
            private_dns_hostname_type_on_launch: IP_NAME.into(),
            ..Self::default()
        };
        self.configure(cx, &id, &new).await?;
        Ok(id)
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let found = cx.call(&EC2, |ec2| ec2.describe_subnets().subnet_ids(id).send()).await.unless(NOT_FOUND)?;
        let Some(found) = found.and_then(|found| found.subnets?.pop()) else { return Ok(None) };
        let (ipv6, names) = (ipv6_block(&found), found.private_dns_name_options_on_launch());
        let subnet = Self {
            vpc_id: string(found.vpc_id()).unwrap_or_default(),
            cidr_block: string(found.cidr_block()).unwrap_or_default(),
            ipv6_cidr_block: string(ipv6.and_then(|block| block.ipv6_cidr_block())),
            availability_zone: string(found.availability_zone()),
            availability_zone_id: string(found.availability_zone_id()),
            map_public_ip_on_launch: found.map_public_ip_on_launch == Some(true),
            assign_ipv6_address_on_creation: found.assign_ipv6_address_on_creation == Some(true),
            enable_dns64: found.enable_dns64 == Some(true),
            enable_resource_name_dns_a_record_on_launch: names
                .is_some_and(|names| names.enable_resource_name_dns_a_record == Some(true)),
            enable_resource_name_dns_aaaa_record_on_launch: names
                .is_some_and(|names| names.enable_resource_name_dns_aaaa_record == Some(true)),
            private_dns_hostname_type_on_launch: string(names.and_then(|names| names.hostname_type()))
                .unwrap_or_else(|| IP_NAME.into()),
            tags: tags::from_sdk(found.tags()),
        };
        let owner_id = string(found.owner_id()).unwrap_or_default();
        let ipv6_cidr_block_association_id = string(ipv6.and_then(|block| block.association_id())).unwrap_or_default();
        Ok(Some((subnet, Outputs { arn: arn(cx, &owner_id, "subnet", id), owner_id, ipv6_cidr_block_association_id })))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        self.configure(cx, id, old).await?;
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let deleted = cx.call(&EC2, |ec2| ec2.delete_subnet().subnet_id(id).send()).retry_on(IN_USE, Duration::MAX);
        let advice = || "Delete what owns the network interfaces that are still in it.".into();
        deleted.await.advise_on(IN_USE, advice).unless(NOT_FOUND).map(drop)
    }
}
