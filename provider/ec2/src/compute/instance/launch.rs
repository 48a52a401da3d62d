//! Launches an instance.

use aws_sdk_ec2::operation::run_instances::builders::RunInstancesFluentBuilder;
use aws_sdk_ec2::types as sdk;
use awsmux_lifecycle::prelude::*;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Instance, power, profile, update};
use crate::compute::present;
use crate::once::LAG;
use crate::{EC2, VISIBLE_WITHIN, client_token, tags};

/// What may have been made, or in the last case set free, a moment ago.
const UNSETTLED: &[&str] =
    &["InvalidGroup.NotFound", "InvalidKeyPair.NotFound", "InvalidSubnetID.NotFound", "InvalidIPAddress.InUse"];

impl Instance {
    pub(super) async fn launch(&self, cx: &Cx) -> Result<String> {
        let (token, mappings) = (client_token(), self.mappings(cx).await?);
        let launched = cx.call(&EC2, |ec2| {
            let request = ec2.run_instances().client_token(&token).set_block_device_mappings(mappings.clone());
            self.with_network(self.with_machine(request)).send()
        });
        let launched = launched.retry_if(profile::may_be_new, VISIBLE_WITHIN).retry_on(UNSETTLED, LAG);
        let launched = launched.traced_by(format!("the filter client-token={token} finds it")).await?;
        let id = launched.instances.and_then(|mut made| made.pop()?.instance_id).ok_or_else(|| Error::missing("id"))?;
        cx.created(&id);
        let found = power::await_state(cx, &id, "running").await?;
        // RunInstances takes neither this nor tags for a single volume.
        if !self.source_dest_check {
            update::set_source_dest_check(cx, &found, false).await?;
        }
        if self.root_block_device.is_some() || self.ebs_block_devices.is_some() {
            self.update_disks(cx, &found, self).await?;
        }
        Ok(id)
    }

    fn with_machine(&self, request: RunInstancesFluentBuilder) -> RunInstancesFluentBuilder {
        let placement = sdk::Placement::builder()
            .set_availability_zone(sdk_value(&self.availability_zone))
            .set_group_name(sdk_value(&self.placement_group))
            .set_tenancy(sdk_value(&self.tenancy));
        let metadata = self.metadata_options.as_ref().map(|options| {
            sdk::InstanceMetadataOptionsRequest::builder()
                .set_http_endpoint(sdk_value(&options.http_endpoint))
                .set_http_tokens(sdk_value(&options.http_tokens))
                .set_http_put_response_hop_limit(options.http_put_response_hop_limit)
                .set_http_protocol_ipv6(sdk_value(&options.http_protocol_ipv6))
                .set_instance_metadata_tags(sdk_value(&options.instance_metadata_tags))
                .build()
        });
        let credits = self.credit_specification.as_ref();
        let credits =
            credits.map(|credits| sdk::CreditSpecificationRequest::builder().cpu_credits(&credits.cpu_credits));
        let tags = [(sdk::ResourceType::Instance, &self.tags), (sdk::ResourceType::Volume, &self.volume_tags)];
        request
            .min_count(1)
            .max_count(1)
            .image_id(&self.ami)
            .instance_type(self.instance_type.as_str().into())
            .placement(placement.build())
            .set_key_name(sdk_value(&self.key_name))
            .set_iam_instance_profile(present(self.iam_instance_profile.as_ref()).as_deref().map(profile::to_sdk))
            .set_user_data(present(Some(BASE64_STANDARD.encode(self.user_data_bytes()))))
            .set_ebs_optimized(self.ebs_optimized)
            .set_metadata_options(metadata)
            .set_credit_specification(credits.map(|credits| credits.build()))
            .monitoring(sdk::RunInstancesMonitoringEnabled::builder().enabled(self.monitoring).build())
            .set_instance_initiated_shutdown_behavior(sdk_value(&self.instance_initiated_shutdown_behavior))
            .set_disable_api_termination(self.disable_api_termination.then_some(true))
            .set_disable_api_stop(self.disable_api_stop.then_some(true))
            .set_tag_specifications(non_empty(
                tags.into_iter().filter_map(|(kind, tags)| tags::on_create(kind, tags)).flatten(),
            ))
    }

    /// Only an interface can ask for a public address, and then the rest must be said there too.
    fn with_network(&self, request: RunInstancesFluentBuilder) -> RunInstancesFluentBuilder {
        let (subnet, address) = (self.subnet_id.clone(), self.private_ip.clone());
        let groups = sdk_list(self.vpc_security_group_ids.iter().flatten());
        let Some(is_public) = self.associate_public_ip_address else {
            return request.set_subnet_id(subnet).set_private_ip_address(address).set_security_group_ids(groups);
        };
        let interface = sdk::InstanceNetworkInterfaceSpecification::builder()
            .device_index(0)
            .delete_on_termination(true)
            .associate_public_ip_address(is_public)
            .set_subnet_id(subnet)
            .set_private_ip_address(address)
            .set_groups(groups);
        request.network_interfaces(interface.build())
    }
}
