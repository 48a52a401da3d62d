//! What only holds between crates.

use super::registry;

/// An object's type and identifier in Cloud Control, and its type and id as we write them by hand.
const SAME_OBJECTS: &[(&str, &str, &str)] = &[
    ("Config::AggregationAuthorization|111111111111|eu-west-1", "cfg:AggregateAuthorization", "111111111111:eu-west-1"),
    ("Config::ConfigRule|r", "cfg:Rule", "r"),
    ("Config::ConfigurationAggregator|a", "cfg:ConfigurationAggregator", "a"),
    ("Config::ConfigurationRecorder|a|b", "cfg:Recorder", "a|b"),
    ("Config::ConformancePack|p", "cfg:ConformancePack", "p"),
    ("Config::DeliveryChannel|default", "cfg:DeliveryChannel", "default"),
    ("Config::OrganizationConfigRule|r", "cfg:OrganizationManagedRule", "r"),
    ("Config::RemediationConfiguration|r", "cfg:RemediationConfiguration", "r"),
    ("EC2::EIP|192.0.2.1|eipalloc-1", "ec2:Eip", "eipalloc-1"),
    ("EC2::Instance|i-1", "ec2:Instance", "i-1"),
    ("EC2::InternetGateway|igw-1", "ec2:InternetGateway", "igw-1"),
    ("EC2::PrefixList|pl-1", "ec2:ManagedPrefixList", "pl-1"),
    ("EC2::Route|rtb-1|10.0.0.0/8", "ec2:Route", "rtb-1_10.0.0.0/8"),
    ("EC2::RouteTable|rtb-1", "ec2:RouteTable", "rtb-1"),
    ("EC2::SecurityGroup|sg-1", "ec2:SecurityGroup", "sg-1"),
    ("EC2::SecurityGroupEgress|sgr-1", "vpc:SecurityGroupEgressRule", "sgr-1"),
    ("EC2::SecurityGroupIngress|sgr-1", "vpc:SecurityGroupIngressRule", "sgr-1"),
    ("EC2::Subnet|subnet-1", "ec2:Subnet", "subnet-1"),
    ("EC2::VPC|vpc-1", "ec2:Vpc", "vpc-1"),
    ("EC2::VPCPeeringConnection|pcx-1", "ec2:VpcPeeringConnection", "pcx-1"),
    ("EC2::Volume|vol-1", "ebs:Volume", "vol-1"),
    ("EC2::VolumeAttachment|vol-1|i-1", "ec2:VolumeAttachment", "/dev/sdf:vol-1:i-1"),
    ("IAM::ManagedPolicy|arn:aws:iam::111111111111:policy/p", "iam:Policy", "arn:aws:iam::111111111111:policy/p"),
    ("IAM::Role|deploy", "iam:Role", "deploy"),
    ("IAM::RolePolicy|read|deploy", "iam:RolePolicy", "deploy:read"),
    (
        "IAM::ServiceLinkedRole|AWSServiceRoleForConfig",
        "iam:ServiceLinkedRole",
        "arn:aws:iam::111111111111:role/aws-service-role/config.amazonaws.com/AWSServiceRoleForConfig",
    ),
    ("Organizations::Account|111111111111", "organizations:Account", "111111111111"),
    ("Organizations::Organization|o-1", "organizations:Organization", "o-1"),
    ("Organizations::OrganizationalUnit|ou-1", "organizations:OrganizationalUnit", "ou-1"),
    ("Organizations::Policy|p-1", "organizations:Policy", "p-1"),
    ("S3::Bucket|logs", "s3:Bucket", "logs"),
    ("S3::BucketPolicy|logs", "s3:BucketPolicy", "logs"),
];

#[test]
fn the_delete_guard_knows_an_object_by_one_name_under_every_type() {
    let registry = registry();
    let untyped = registry.registered_handler("awsmux:cc:Resource").unwrap();
    for (theirs, token, ours) in SAME_OBJECTS {
        let twin = registry.registered_handler(&format!("awsmux:{token}")).unwrap();
        assert_eq!(untyped.object_name(&format!("AWS::{theirs}")), twin.object_name(ours));
    }
}
