//! An instance's IAM profile.

use aws_sdk_ec2::types::{IamInstanceProfile, IamInstanceProfileAssociation, IamInstanceProfileSpecification};
use awsmux_lifecycle::prelude::*;
use awsmux_sessions::AwsError;

use crate::compute::unless_done;
use crate::{EC2, VISIBLE_WITHIN, filter};

const REPEATED: &[&str] = &["IncorrectState", "InvalidAssociationID.NotFound"];

pub fn name(profile: Option<&IamInstanceProfile>) -> Option<String> {
    string(profile?.arn()?.rsplit('/').next())
}

pub fn to_sdk(name: &str) -> IamInstanceProfileSpecification {
    IamInstanceProfileSpecification::builder().name(name).build()
}

/// How EC2 answers until it has heard of a new profile, or of the role in it.
pub fn may_be_new(error: &AwsError) -> bool {
    let message = error.message.to_lowercase();
    error.code == "InvalidParameterValue"
        && (message.contains("invalid iam instance profile") || message.contains("has no associated iam roles"))
}

async fn association(cx: &Cx, instance: &str) -> Result<Option<IamInstanceProfileAssociation>> {
    let filter = filter::named("instance-id", instance);
    let found = cx.call(&EC2, |ec2| ec2.describe_iam_instance_profile_associations().filters(filter.clone()).send());
    let mut found = found.await?.iam_instance_profile_associations.into_iter().flatten();
    Ok(found.find(|found| found.state().is_some_and(|state| state.as_str().starts_with("associat"))))
}

async fn has(cx: &Cx, instance: &str, wanted: Option<&str>) -> Result<bool> {
    Ok(association(cx, instance).await?.and_then(|found| name(found.iam_instance_profile())).as_deref() == wanted)
}

/// A running instance swaps profiles in one call, and so is never without credentials. A stopped one cannot.
pub async fn set(cx: &Cx, instance: &str, wanted: Option<&str>, is_running: bool) -> Result<()> {
    if let Some(id) = &association(cx, instance).await?.and_then(|found| found.association_id) {
        if let Some(profile) = wanted.filter(|_| is_running) {
            let swapped = cx.call(&EC2, |ec2| {
                ec2.replace_iam_instance_profile_association()
                    .association_id(id)
                    .iam_instance_profile(to_sdk(profile))
                    .send()
            });
            let swapped = swapped.retry_if(may_be_new, VISIBLE_WITHIN).await.map(drop);
            return unless_done(swapped, REPEATED, has(cx, instance, wanted)).await;
        }
        let ended = cx.call(&EC2, |ec2| ec2.disassociate_iam_instance_profile().association_id(id).send());
        unless_done(ended.await.map(drop), REPEATED, has(cx, instance, None)).await?;
    }
    let Some(profile) = wanted else { return Ok(()) };
    let associated = cx.call(&EC2, |ec2| {
        ec2.associate_iam_instance_profile().instance_id(instance).iam_instance_profile(to_sdk(profile)).send()
    });
    unless_done(associated.retry_if(may_be_new, VISIBLE_WITHIN).await.map(drop), REPEATED, has(cx, instance, wanted))
        .await
}
