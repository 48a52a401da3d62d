//! Reads an instance back into inputs and outputs.

use aws_sdk_ec2::operation::describe_instance_attribute::DescribeInstanceAttributeOutput;
use aws_sdk_ec2::types::{self as sdk, InstanceAttributeName as Attribute};
use awsmux_lifecycle::prelude::*;
use futures::future::try_join4;

use super::inputs::{CreditSpecification, MetadataOptions, decode_base64, is_burstable};
use super::{Instance, power, profile};
use crate::compute::{arn, present};
use crate::{EC2, tags};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The instance's ARN.
    arn: String,
    /// Such as `running` or `stopped`. Stopping it by other means is no drift.
    #[schemars(extend("volatile" = true))]
    instance_state: String,
    /// The id of its first network interface.
    primary_network_interface_id: String,
    /// Its name inside the VPC.
    private_dns: String,
    /// Its IPv6 addresses.
    ipv6_addresses: Vec<String>,
    /// Its public address, or an empty string. A restart changes it. With an Eip, use that resource's output.
    #[schemars(extend("volatile" = true))]
    public_ip: String,
    /// The name of its public address, or an empty string.
    #[schemars(extend("volatile" = true))]
    public_dns: String,
}

/// Software on the instance may add further interfaces, with groups and addresses of their own.
pub fn primary_interface(instance: &sdk::Instance) -> Result<&sdk::InstanceNetworkInterface> {
    let is_first = |held: &sdk::InstanceNetworkInterfaceAttachment| {
        held.device_index == Some(0) && held.network_card_index.unwrap_or_default() == 0
    };
    let found = instance.network_interfaces().iter().find(|interface| interface.attachment().is_some_and(is_first));
    found.ok_or_else(|| Error::missing("primary network interface"))
}

/// Whether it was launched with a public address. A stopped instance does not show that, nor one with an Elastic IP.
fn launched_public(instance: &sdk::Instance, interface: &sdk::InstanceNetworkInterface) -> Option<bool> {
    match interface.association().filter(|association| association.public_ip.is_some()) {
        Some(association) => (association.ip_owner_id() == Some("amazon")).then_some(true),
        None => (power::state(instance) == "running").then_some(false),
    }
}

async fn attribute(cx: &Cx, id: &str, name: Attribute) -> Result<DescribeInstanceAttributeOutput> {
    cx.call(&EC2, |ec2| ec2.describe_instance_attribute().instance_id(id).attribute(name.clone()).send()).await
}

async fn credits(cx: &Cx, id: &str) -> Result<Option<CreditSpecification>> {
    let found = cx.call(&EC2, |ec2| ec2.describe_instance_credit_specifications().instance_ids(id).send()).await?;
    let cpu_credits = found.instance_credit_specifications.and_then(|mut found| found.pop()?.cpu_credits);
    Ok(cpu_credits.map(|cpu_credits| CreditSpecification { cpu_credits }))
}

impl Instance {
    pub(super) async fn describe(cx: &Cx, id: &str, stored: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = power::find(cx, id).await?.filter(|found| !power::is_ended(found)) else { return Ok(None) };
        let (interface, placement) = (primary_interface(&found)?, found.placement());
        let mut instance = Self {
            ami: string(found.image_id()).unwrap_or_default(),
            instance_type: string(found.instance_type()).unwrap_or_default(),
            subnet_id: present(found.subnet_id()),
            availability_zone: present(placement.and_then(|placement| placement.availability_zone())),
            private_ip: present(found.private_ip_address()),
            associate_public_ip_address: stored
                .and_then(|stored| stored.associate_public_ip_address)
                .or_else(|| launched_public(&found, interface)),
            vpc_security_group_ids: Some(
                interface.groups().iter().filter_map(|group| group.group_id.clone()).collect(),
            ),
            source_dest_check: interface.source_dest_check.unwrap_or(true),
            key_name: present(found.key_name()),
            iam_instance_profile: profile::name(found.iam_instance_profile()),
            ebs_optimized: found.ebs_optimized,
            metadata_options: found.metadata_options().map(|options| MetadataOptions {
                http_endpoint: string(options.http_endpoint()),
                http_tokens: string(options.http_tokens()),
                http_put_response_hop_limit: options.http_put_response_hop_limit,
                http_protocol_ipv6: string(options.http_protocol_ipv6()),
                instance_metadata_tags: string(options.instance_metadata_tags()),
            }),
            monitoring: matches!(
                found.monitoring().and_then(|monitoring| monitoring.state()),
                Some(sdk::MonitoringState::Enabled | sdk::MonitoringState::Pending)
            ),
            placement_group: present(placement.and_then(|placement| placement.group_name())),
            tenancy: present(placement.and_then(|placement| placement.tenancy())),
            tags: tags::from_sdk(found.tags()),
            ..Self::default()
        };
        instance.read_attributes(cx, id, stored).await?;
        instance.read_disks(cx, &found, stored).await?;
        let outputs = Outputs {
            arn: arn(cx, "instance", id),
            instance_state: power::state(&found).into(),
            primary_network_interface_id: string(interface.network_interface_id()).unwrap_or_default(),
            private_dns: string(found.private_dns_name()).unwrap_or_default(),
            ipv6_addresses: interface.ipv6_addresses().iter().filter_map(|held| held.ipv6_address.clone()).collect(),
            public_ip: string(found.public_ip_address()).unwrap_or_default(),
            public_dns: string(found.public_dns_name()).unwrap_or_default(),
        };
        Ok(Some((instance, outputs)))
    }

    /// Fills in what DescribeInstances leaves out.
    async fn read_attributes(&mut self, cx: &Cx, id: &str, stored: Option<&Self>) -> Result<()> {
        let (data, shutdown, termination, stop) = try_join4(
            attribute(cx, id, Attribute::UserData),
            attribute(cx, id, Attribute::InstanceInitiatedShutdownBehavior),
            attribute(cx, id, Attribute::DisableApiTermination),
            attribute(cx, id, Attribute::DisableApiStop),
        )
        .await?;
        self.instance_initiated_shutdown_behavior =
            shutdown.instance_initiated_shutdown_behavior.and_then(|it| it.value);
        self.disable_api_termination = termination.disable_api_termination.and_then(|it| it.value).unwrap_or_default();
        self.disable_api_stop = stop.disable_api_stop.and_then(|it| it.value).unwrap_or_default();
        if is_burstable(&self.instance_type) {
            self.credit_specification = credits(cx, id).await?;
        }

        let Some(encoded) = present(data.user_data.and_then(|data| data.value)) else { return Ok(()) };
        let bytes = decode_base64(&encoded).ok_or_else(|| Error::missing("user data in Base64"))?;
        // The data is reported in the form that the program uses.
        match (stored.filter(|stored| stored.user_data_base64.is_some()), str::from_utf8(&bytes)) {
            (Some(stored), _) if stored.user_data_bytes() == bytes => {
                self.user_data_base64 = stored.user_data_base64.clone()
            }
            (None, Ok(text)) => self.user_data = Some(text.into()),
            _ => self.user_data_base64 = Some(encoded),
        }
        Ok(())
    }
}
