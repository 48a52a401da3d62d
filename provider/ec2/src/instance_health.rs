//! A HealthGate's `ec2` check.

use aws_sdk_ec2::types::{InstanceStateName, InstanceStatus, SummaryStatus};
use awsmux_lifecycle::{Error, Health, Result, ResultExt};
use awsmux_sessions::Aws;
use futures::FutureExt;
use futures::future::BoxFuture;

use crate::EC2;

pub(crate) fn check<'a>(aws: &'a Aws, id: &'a str) -> BoxFuture<'a, Result<Health>> {
    async move {
        let call =
            aws.call(&EC2, |ec2| ec2.describe_instance_status().instance_ids(id).include_all_instances(true).send());
        // EC2 may deny for a while that a new instance exists.
        let found = call.await.unless(&["InvalidInstanceID.NotFound"])?;
        match found.as_ref().and_then(|found| found.instance_statuses().first()) {
            Some(status) => judge(id, status),
            None => Ok(Health::failing(format!("account {} has no {id} in {}", aws.account(), aws.region()))),
        }
    }
    .boxed()
}

fn judge(id: &str, status: &InstanceStatus) -> Result<Health> {
    match status.instance_state().and_then(|state| state.name()).ok_or_else(|| Error::missing("instance state"))? {
        InstanceStateName::Running => {}
        state @ (InstanceStateName::ShuttingDown | InstanceStateName::Terminated) => {
            return Err(Error::refused(format!("it is {state}")));
        }
        state => return Ok(Health::failing(format!("{id} is {state}"))),
    }
    let unreported = &SummaryStatus::InsufficientData;
    // Only Nitro instances have a check of their volumes.
    let volumes = status.attached_ebs_status().and_then(|summary| summary.status());
    let checks = [
        ("system", status.system_status().and_then(|summary| summary.status()).unwrap_or(unreported)),
        ("instance", status.instance_status().and_then(|summary| summary.status()).unwrap_or(unreported)),
        (
            "attached EBS",
            volumes.filter(|status| **status != SummaryStatus::NotApplicable).unwrap_or(&SummaryStatus::Ok),
        ),
    ];
    Ok(match checks.into_iter().find(|(_, status)| **status != SummaryStatus::Ok) {
        Some((check, status)) => Health::failing(format!("the {check} status check of {id} is {status}")),
        None => Health::Passing,
    })
}
