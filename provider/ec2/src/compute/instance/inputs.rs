//! The inputs of `ec2.Instance`, and the rules between them.

use std::net::Ipv4Addr;

use awsmux_lifecycle::UNKNOWN;
use awsmux_lifecycle::prelude::*;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::disks::{EbsBlockDevice, RootBlockDevice};
use crate::compute::check_id;

const MOST_USER_DATA: usize = 16 * 1024;

const BY_OPTIONS: &str = "launch options beyond those in the manual's page on instances are left out";
const BY_SUBNET: &str = "let the subnet assign IPv6 addresses";
const ONE_INTERFACE: &str = "use `subnetId`, `privateIp` and `vpcSecurityGroupIds`";
pub const LEFT_OUT: &[(&str, &str)] = &[
    ("capacityReservationSpecification", "open reservations are used without it"),
    ("cpuOptions", BY_OPTIONS),
    ("enablePrimaryIpv6", BY_SUBNET),
    ("enclaveOptions", BY_OPTIONS),
    ("ephemeralBlockDevices", "NVMe instance stores are attached without it"),
    ("getPasswordData", "use `aws ec2 get-password-data`"),
    ("hibernation", BY_OPTIONS),
    ("hostId", "dedicated hosts are left out"),
    ("hostResourceGroupArn", "dedicated hosts are left out"),
    ("instanceMarketOptions", "Spot instances are left out"),
    ("ipv6AddressCount", BY_SUBNET),
    ("ipv6Addresses", BY_SUBNET),
    ("launchTemplate", "give the template's settings as inputs"),
    ("maintenanceOptions", BY_OPTIONS),
    ("networkInterfaces", ONE_INTERFACE),
    ("placementGroupId", "give the group's name as `placementGroup`"),
    ("placementPartitionNumber", "AWS chooses the partition"),
    ("primaryNetworkInterface", ONE_INTERFACE),
    ("privateDnsNameOptions", "the subnet's settings apply"),
    ("secondaryNetworkInterfaces", ONE_INTERFACE),
    ("secondaryPrivateIps", ONE_INTERFACE),
    ("securityGroups", "give the groups' ids as `vpcSecurityGroupIds`"),
];

/// A virtual machine. Creating it waits until it runs; deleting it waits until it is terminated.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    /// The id of the image to launch.
    #[schemars(length(min = 1), extend("replaces" = true))]
    pub ami: String,
    /// Its type, such as `t3.micro`. A change stops it and starts it again.
    #[schemars(length(min = 1))]
    pub instance_type: String,
    /// Its subnet. Defaults to one of the default VPC.
    #[schemars(length(min = 1), extend("computed" = true, "replaces" = true))]
    pub subnet_id: Option<String>,
    /// Its zone, if no subnet decides that.
    #[schemars(length(min = 1), extend("computed" = true, "replaces" = true))]
    pub availability_zone: Option<String>,
    /// Its private address. When a replacement keeps this address, the old instance goes first.
    #[schemars(length(min = 1), extend("computed" = true, "replaces" = true))]
    pub private_ip: Option<String>,
    /// Whether it is launched with a public address. Defaults to the subnet's setting. A change replaces it.
    #[schemars(extend("computed" = true))]
    pub associate_public_ip_address: Option<bool>,
    /// The ids of its security groups. Defaults to the VPC's default group.
    #[schemars(length(min = 1), extend("computed" = true))]
    pub vpc_security_group_ids: Option<BTreeSet<String>>,
    /// Drop traffic that is neither from nor for it. Turn this off for a router.
    #[schemars(extend("default" = true))]
    pub source_dest_check: bool,
    /// The name of the key pair to log in with.
    #[schemars(extend("computed" = true, "replaces" = true))]
    pub key_name: Option<String>,
    /// The name of its instance profile.
    pub iam_instance_profile: Option<String>,
    /// Text for it to run or read when it boots. A change stops it and starts it again.
    pub user_data: Option<String>,
    /// Binary user data in Base64, instead of `userData`.
    pub user_data_base64: Option<String>,
    /// Replace the instance when its user data changes, since most images run that only on the first boot.
    #[serde(default)]
    #[schemars(extend("local" = true))]
    pub user_data_replace_on_change: bool,
    /// Its root volume. What is left out comes from the image.
    #[schemars(extend("computed" = true))]
    pub root_block_device: Option<RootBlockDevice>,
    /// Further volumes that are made with it. Adding or removing one replaces it. Other volumes are ignored.
    #[schemars(extend("computed" = true, "unordered" = true))]
    pub ebs_block_devices: Option<Vec<EbsBlockDevice>>,
    /// Tags for the root volume and the `ebsBlockDevices`. Other keys on them are left alone.
    #[serde(default)]
    pub volume_tags: Tags,
    /// Give it bandwidth of its own for EBS. A change stops it and starts it again.
    #[schemars(extend("computed" = true))]
    pub ebs_optimized: Option<bool>,
    /// Its metadata service. What is left out comes from the account's defaults and the image.
    #[schemars(extend("computed" = true))]
    pub metadata_options: Option<MetadataOptions>,
    /// How a burstable type pays for its bursts.
    #[schemars(extend("computed" = true))]
    pub credit_specification: Option<CreditSpecification>,
    /// Send metrics every minute, not every five.
    #[serde(default)]
    pub monitoring: bool,
    /// The name of its placement group.
    #[schemars(extend("computed" = true, "replaces" = true))]
    pub placement_group: Option<String>,
    /// Whether it shares hardware with other accounts.
    #[schemars(extend("enum" = ["default", "dedicated", "host"], "computed" = true, "replaces" = true))]
    pub tenancy: Option<String>,
    /// What a shutdown from inside does.
    #[schemars(extend("enum" = ["stop", "terminate"], "computed" = true))]
    pub instance_initiated_shutdown_behavior: Option<String>,
    /// Make AWS refuse to terminate it.
    #[serde(default)]
    pub disable_api_termination: bool,
    /// Make AWS refuse to stop or terminate it.
    #[serde(default)]
    pub disable_api_stop: bool,
    /// Lift those two protections when it is deleted or replaced. This must be applied in an earlier run.
    #[serde(default)]
    #[schemars(extend("local" = true))]
    pub force_destroy: bool,
    /// Its tags.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "InstanceMetadataOptions")]
pub struct MetadataOptions {
    /// Whether the service answers.
    #[schemars(extend("enum" = ["enabled", "disabled"], "computed" = true))]
    pub http_endpoint: Option<String>,
    /// `required` allows only IMDSv2.
    #[schemars(extend("enum" = ["required", "optional"], "computed" = true))]
    pub http_tokens: Option<String>,
    /// How many network hops a token may travel. Containers need 2.
    #[schemars(range(min = 1, max = 64), extend("computed" = true))]
    pub http_put_response_hop_limit: Option<i32>,
    /// Whether it answers over IPv6.
    #[schemars(extend("enum" = ["enabled", "disabled"], "computed" = true))]
    pub http_protocol_ipv6: Option<String>,
    /// Whether it shows the instance's tags.
    #[schemars(extend("enum" = ["enabled", "disabled"], "computed" = true))]
    pub instance_metadata_tags: Option<String>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "InstanceCreditSpecification")]
pub struct CreditSpecification {
    /// `unlimited` bursts on at a price when the credits are spent.
    #[schemars(extend("enum" = ["standard", "unlimited"]))]
    pub cpu_credits: String,
}

pub fn check_address(problems: &mut Problems, property: &str, address: &Option<String>) {
    let is_wrong = address.as_deref().is_some_and(|text| text != UNKNOWN && text.parse::<Ipv4Addr>().is_err());
    problems.add_if(is_wrong, property, "not an IPv4 address such as 10.0.0.5");
}

/// t2, t3, t4g and so on, but not trn1.
pub fn is_burstable(instance_type: &str) -> bool {
    instance_type.strip_prefix('t').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// Tools wrap Base64 into lines.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).ok()
}

impl Instance {
    /// The user data, in whichever form it is given. An unknown value stands for itself.
    pub fn user_data_bytes(&self) -> Vec<u8> {
        match (&self.user_data, &self.user_data_base64) {
            (_, Some(encoded)) => decode_base64(encoded).unwrap_or_else(|| encoded.clone().into()),
            (text, None) => text.clone().unwrap_or_default().into(),
        }
    }

    pub fn check(&self, problems: &mut Problems) {
        check_id(problems, "ami", Some(&self.ami), "ami-");
        check_id(problems, "subnetId", self.subnet_id.as_deref(), "subnet-");
        for group in self.vpc_security_group_ids.iter().flatten() {
            check_id(problems, "vpcSecurityGroupIds", Some(group), "sg-");
        }
        check_address(problems, "privateIp", &self.private_ip);
        let is_arn = self.iam_instance_profile.as_deref().is_some_and(|profile| profile.contains('/'));
        problems.add_if(is_arn, "iamInstanceProfile", "give the profile's name alone, not its ARN or path");
        let has_no_credits = self.credit_specification.is_some() && !is_burstable(&self.instance_type);
        problems.add_if(has_no_credits, "creditSpecification", "needs a burstable `instanceType`, such as t3.micro");

        let given = if self.user_data_base64.is_some() { "userDataBase64" } else { "userData" };
        problems.add_if(
            self.user_data.is_some() && self.user_data_base64.is_some(),
            given,
            "give it or `userData`, not both",
        );
        let is_garbled = self.user_data_base64.as_deref().is_some_and(|text| decode_base64(text).is_none());
        problems.add_if(is_garbled, given, "not Base64; give plain text as `userData`");
        let is_long = self.user_data_bytes().len() > MOST_USER_DATA;
        problems.add_if(
            is_long,
            given,
            "longer than the 16 KiB that AWS takes; compress it, or fetch the rest at boot",
        );
        self.check_disks(problems);
    }
}
