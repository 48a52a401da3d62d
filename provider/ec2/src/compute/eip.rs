//! `ec2.Eip`.

use aws_sdk_ec2::types::{Address, DomainType, ResourceType};
use awsmux_lifecycle::prelude::*;

use super::{arn, check_id, instance, present};
use crate::once::LAG;
use crate::{EC2, VISIBLE_WITHIN, once, tags};

const NOT_FOUND: &[&str] = &["InvalidAllocationID.NotFound", "InvalidAddress.NotFound"];

/// An Elastic IP address. Once released, it may go to another AWS customer.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Eip {
    /// Where it can be used.
    #[schemars(extend("enum" = ["vpc"], "default" = "vpc"))]
    domain: String,
    /// The instance to associate it with. Left out, any association stays; an empty string ends it.
    #[schemars(extend("computed" = true))]
    instance: Option<String>,
    /// The network interface to associate it with, instead of an instance. An empty string ends the association.
    #[schemars(extend("computed" = true))]
    network_interface: Option<String>,
    /// The private address that it maps to, if not the primary one.
    #[schemars(length(min = 1), extend("computed" = true))]
    associate_with_private_ip: Option<String>,
    /// The address to take from a pool of yours, or to recover.
    #[schemars(length(min = 1), extend("computed" = true, "replaces" = true))]
    address: Option<String>,
    /// The pool of addresses to take it from.
    #[schemars(length(min = 1), extend("computed" = true, "replaces" = true))]
    public_ipv4_pool: Option<String>,
    /// The group of zones that it is announced from.
    #[schemars(length(min = 1), extend("computed" = true, "replaces" = true))]
    network_border_group: Option<String>,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The same as its id.
    allocation_id: String,
    /// The address's ARN.
    arn: String,
    /// The public address.
    public_ip: String,
    /// The name that AWS gives the public address.
    public_dns: String,
    /// The id of its association, if it has one.
    #[schemars(extend("volatile" = true))]
    association_id: Option<String>,
    /// The private address that it maps to, if it is associated.
    #[schemars(extend("volatile" = true))]
    private_ip: Option<String>,
}

async fn find(cx: &Cx, id: &str) -> Result<Option<Address>> {
    let found = cx.call(&EC2, |ec2| ec2.describe_addresses().allocation_ids(id).send()).await.unless(NOT_FOUND)?;
    Ok(found.and_then(|found| found.addresses?.pop()))
}

async fn disassociate(cx: &Cx, address: &Address) -> Result<()> {
    let Some(association) = &present(address.association_id()) else { return Ok(()) };
    let ended = cx.call(&EC2, |ec2| ec2.disassociate_address().association_id(association).send());
    ended.await.unless(&["InvalidAssociationID.NotFound"]).map(drop)
}

fn public_dns(region: &str, address: &str) -> String {
    let host = address.replace('.', "-");
    match region {
        "us-east-1" => format!("ec2-{host}.compute-1.amazonaws.com"),
        _ if region.starts_with("cn-") => format!("ec2-{host}.{region}.compute.amazonaws.com.cn"),
        _ => format!("ec2-{host}.{region}.compute.amazonaws.com"),
    }
}

impl Eip {
    /// The instance and the interface, of which at most one is given.
    fn holder(&self) -> (Option<String>, Option<String>) {
        (present(self.instance.as_ref()), present(self.network_interface.as_ref()))
    }

    fn is_held_as_wanted(&self, address: &Address) -> bool {
        let agrees = |wanted: &Option<String>, actual: Option<&str>| {
            wanted.as_deref().is_none_or(|wanted| wanted == actual.unwrap_or_default())
        };
        agrees(&self.instance, address.instance_id())
            && agrees(&self.network_interface, address.network_interface_id())
            && agrees(&self.associate_with_private_ip, address.private_ip_address())
    }

    /// Moves the address in one call, so that it is never without a holder.
    async fn associate(&self, cx: &Cx, id: &str) -> Result<()> {
        let (instance, interface) = self.holder();
        if let Some(instance) = &instance {
            instance::power::settled(cx, instance).await?;
        }
        let associated = cx.call(&EC2, |ec2| {
            ec2.associate_address()
                .allocation_id(id)
                .allow_reassociation(true)
                .set_instance_id(instance.clone())
                .set_network_interface_id(interface.clone())
                .set_private_ip_address(self.associate_with_private_ip.clone())
                .send()
        });
        let new = &["InvalidInstanceID.NotFound", "InvalidNetworkInterfaceID.NotFound", "Gateway.NotAttached"];
        associated
            .retry_on(NOT_FOUND, VISIBLE_WITHIN)
            .retry_on(new, LAG)
            .await
            .advise_on(&["Gateway.NotAttached"], || {
                "The VPC needs an internet gateway. Name it in this resource's `dependsOn`.".into()
            })?;
        let shows = || async { Ok(find(cx, id).await?.filter(|address| self.is_held_as_wanted(address))) };
        cx.wait_for("the association to show", shows).await.map(drop)
    }
}

impl Resource for Eip {
    const TOKEN: &str = "awsmux:ec2:Eip";
    const TRAITS: Traits = Traits::REGIONAL.refusing(&[
        ("customerOwnedIpv4Pool", "addresses on Outposts are left out"),
        ("ipamPoolId", "allocate the address elsewhere and import it"),
        ("vpc", "leave it out: every address is for a VPC"),
    ]);
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        let both = self.instance.is_some() && self.network_interface.is_some();
        problems.add_if(both, "networkInterface", "give it or `instance`, not both");
        let is_idle = self.associate_with_private_ip.is_some() && self.holder() == (None, None);
        problems.add_if(is_idle, "associateWithPrivateIp", "needs an `instance` or a `networkInterface`");
        check_id(problems, "instance", self.instance.as_deref(), "i-");
        check_id(problems, "networkInterface", self.network_interface.as_deref(), "eni-");
        instance::check_address(problems, "address", &self.address);
        instance::check_address(problems, "associateWithPrivateIp", &self.associate_with_private_ip);
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let allocated = once::create(
            cx,
            ResourceType::ElasticIp,
            &self.tags,
            |ec2, tags| {
                ec2.allocate_address()
                    .domain(DomainType::Vpc)
                    .set_address(self.address.clone())
                    .set_public_ipv4_pool(self.public_ipv4_pool.clone())
                    .set_network_border_group(self.network_border_group.clone())
                    .set_tag_specifications(tags)
                    .send()
            },
            |made| made.allocation_id,
        );
        let id = allocated.await.advise_on(&["AddressLimitExceeded"], || {
            "Release an address in this region, or ask AWS to raise the quota.".into()
        })?;
        if self.holder() != (None, None) {
            self.associate(cx, &id).await?;
        }
        Ok(id)
    }

    async fn read(cx: &Cx, id: &str, stored: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx, id).await? else { return Ok(None) };
        let (public_ip, private_ip) = (found.public_ip().unwrap_or_default(), present(found.private_ip_address()));
        let instance = present(found.instance_id());
        let eip = Self {
            domain: "vpc".into(),
            // An import's inputs become a program, which may name only one holder.
            network_interface: present(found.network_interface_id()).filter(|_| stored.is_some() || instance.is_none()),
            instance,
            associate_with_private_ip: private_ip.clone(),
            address: Some(public_ip.into()),
            public_ipv4_pool: present(found.public_ipv4_pool()),
            network_border_group: present(found.network_border_group()),
            tags: tags::from_sdk(found.tags()),
        };
        let outputs = Outputs {
            allocation_id: id.into(),
            arn: arn(cx, "elastic-ip", id),
            public_ip: public_ip.into(),
            public_dns: public_dns(cx.region(), public_ip),
            association_id: present(found.association_id()),
            private_ip,
        };
        Ok(Some((eip, outputs)))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        let gone = || Error::refused(format!("{id} is gone; run `pulumi up --refresh`"));
        let address = find(cx, id).await?.ok_or_else(gone)?;
        if !self.is_held_as_wanted(&address) {
            match self.holder() {
                (None, None) => disassociate(cx, &address).await?,
                _ => self.associate(cx, id).await?,
            }
        }
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let Some(address) = find(cx, id).await? else { return Ok(()) };
        disassociate(cx, &address).await?;
        let released = cx.call(&EC2, |ec2| {
            let group = present(address.network_border_group());
            ec2.release_address().allocation_id(id).set_network_border_group(group).send()
        });
        released.retry_on(&["InvalidIPAddress.InUse"], VISIBLE_WITHIN).await.unless(NOT_FOUND).map(drop)
    }
}
