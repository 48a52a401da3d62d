//! The types whose objects a hand-written type manages too.
//!
//! A program that imports an object under another type makes the engine delete it under the first. The delete guard
//! prevents that only if both types call the object the same.

use awsmux_lifecycle::ObjectName;

use crate::catalog::is_global;
use crate::untyped;

/// The registry's type, our token, and our id made from the parts of the identifier.
///
/// `AWS::EC2::SubnetRouteTableAssociation` is missing because the two ids have nothing in common.
const TWINS: &[(&str, &str, &str)] = &[
    ("AWS::Config::AggregationAuthorization", "awsmux:cfg:AggregateAuthorization", "{0}:{1}"),
    ("AWS::Config::ConfigRule", "awsmux:cfg:Rule", "{0}"),
    ("AWS::Config::ConfigurationAggregator", "awsmux:cfg:ConfigurationAggregator", "{0}"),
    ("AWS::Config::ConfigurationRecorder", "awsmux:cfg:Recorder", "{0}"),
    ("AWS::Config::ConformancePack", "awsmux:cfg:ConformancePack", "{0}"),
    ("AWS::Config::DeliveryChannel", "awsmux:cfg:DeliveryChannel", "{0}"),
    ("AWS::Config::OrganizationConfigRule", "awsmux:cfg:OrganizationManagedRule", "{0}"),
    ("AWS::Config::RemediationConfiguration", "awsmux:cfg:RemediationConfiguration", "{0}"),
    ("AWS::EC2::EIP", "awsmux:ec2:Eip", "{1}"),
    ("AWS::EC2::Instance", "awsmux:ec2:Instance", "{0}"),
    ("AWS::EC2::InternetGateway", "awsmux:ec2:InternetGateway", "{0}"),
    ("AWS::EC2::PrefixList", "awsmux:ec2:ManagedPrefixList", "{0}"),
    ("AWS::EC2::Route", "awsmux:ec2:Route", "{0}_{1}"),
    ("AWS::EC2::RouteTable", "awsmux:ec2:RouteTable", "{0}"),
    ("AWS::EC2::SecurityGroup", "awsmux:ec2:SecurityGroup", "{0}"),
    ("AWS::EC2::SecurityGroupEgress", "awsmux:vpc:SecurityGroupEgressRule", "{0}"),
    ("AWS::EC2::SecurityGroupIngress", "awsmux:vpc:SecurityGroupIngressRule", "{0}"),
    ("AWS::EC2::Subnet", "awsmux:ec2:Subnet", "{0}"),
    ("AWS::EC2::VPC", "awsmux:ec2:Vpc", "{0}"),
    ("AWS::EC2::VPCPeeringConnection", "awsmux:ec2:VpcPeeringConnection", "{0}"),
    ("AWS::EC2::Volume", "awsmux:ebs:Volume", "{0}"),
    ("AWS::EC2::VolumeAttachment", "awsmux:ec2:VolumeAttachment", "{0}:{1}"),
    ("AWS::IAM::ManagedPolicy", "awsmux:iam:Policy", "{0}"),
    ("AWS::IAM::Role", "awsmux:iam:Role", "{0}"),
    ("AWS::IAM::RolePolicy", "awsmux:iam:RolePolicy", "{1}:{0}"),
    ("AWS::IAM::ServiceLinkedRole", "awsmux:iam:ServiceLinkedRole", "{0}"),
    ("AWS::Organizations::Account", "awsmux:organizations:Account", "{0}"),
    ("AWS::Organizations::Organization", "awsmux:organizations:Organization", "{0}"),
    ("AWS::Organizations::OrganizationalUnit", "awsmux:organizations:OrganizationalUnit", "{0}"),
    ("AWS::Organizations::Policy", "awsmux:organizations:Policy", "{0}"),
    ("AWS::S3::Bucket", "awsmux:s3:Bucket", "{0}"),
    ("AWS::S3::BucketPolicy", "awsmux:s3:BucketPolicy", "{0}"),
];

/// The same for a type of the catalog, for `cc:Resource`, and for the hand-written twin if there is one.
pub(crate) fn object_name(type_name: &str, identifier: &str) -> ObjectName<'static> {
    let global = is_global(type_name);
    let Some((_, token, form)) = TWINS.iter().find(|(twin, ..)| *twin == type_name) else {
        return ObjectName { token: untyped::TOKEN, id: untyped::id(type_name, identifier), global };
    };
    let id = match identifier.split_once('|').filter(|_| form.contains("{1}")) {
        Some((first, second)) => form.replace("{0}", first).replace("{1}", second),
        None => identifier.to_owned(),
    };
    ObjectName { token, id, global }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::{Entry, texts};

    #[test]
    fn each_form_fits_its_types_identifier() {
        for (type_name, _, form) in TWINS {
            let parts = texts(&Entry::find(type_name).unwrap().schema()["primaryIdentifier"]).count();
            assert_eq!(parts, if form.contains("{1}") { 2 } else { 1 }, "{type_name}");
        }
    }
}
