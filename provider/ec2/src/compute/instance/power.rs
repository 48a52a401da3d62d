//! Finds an instance, and takes it from one state to another.

use aws_sdk_ec2::types::Instance;
use awsmux_lifecycle::prelude::*;
use tokio::time::Instant;

use crate::{EC2, VISIBLE_WITHIN};

pub const NOT_FOUND: &[&str] = &["InvalidInstanceID.NotFound"];

pub fn state(instance: &Instance) -> &str {
    instance.state().and_then(|state| state.name()).map_or("", |name| name.as_str())
}

/// AWS lists a terminated instance for about an hour.
pub fn is_ended(instance: &Instance) -> bool {
    ["shutting-down", "terminated"].contains(&state(instance))
}

fn is_changing(instance: &Instance) -> bool {
    ["pending", "stopping", "shutting-down"].contains(&state(instance))
}

pub async fn find(cx: &Cx, id: &str) -> Result<Option<Instance>> {
    let found = cx.call(&EC2, |ec2| ec2.describe_instances().instance_ids(id).send()).await.unless(NOT_FOUND)?;
    Ok(found.and_then(|found| found.reservations?.pop()?.instances?.pop()))
}

/// The instance once it is running or stopped. `None` once it is terminated.
pub async fn settled(cx: &Cx, id: &str) -> Result<Option<Instance>> {
    let probe = || async { Ok(Some(find(cx, id).await?).filter(|found| !found.as_ref().is_some_and(is_changing))) };
    Ok(cx.wait_for(&format!("{id} to finish starting or stopping"), probe).await?.filter(|found| !is_ended(found)))
}

/// Waits for the outcome of a call of ours. For a while, AWS may still report what was before it.
pub async fn await_state(cx: &Cx, id: &str, wanted: &str) -> Result<Instance> {
    let start = Instant::now();
    cx.wait_for(&format!("{id} to be {wanted}"), || async {
        let may_be_stale = start.elapsed() < VISIBLE_WITHIN;
        match find(cx, id).await? {
            Some(found) if state(&found) == wanted => Ok(Some(found)),
            Some(found) if !is_ended(&found) && (may_be_stale || is_changing(&found)) => Ok(None),
            None if may_be_stale => Ok(None),
            None => Err(Error::refused(format!("{id} is gone; run `pulumi up --refresh`"))),
            Some(found) => {
                let reason = found.state_reason().and_then(|reason| reason.message()).unwrap_or("AWS gave no reason");
                let error = Error::refused(format!("{id} is {} instead of {wanted}: {reason}", state(&found)));
                Err(if is_ended(&found) {
                    error.advise("Remove the cause, then run `pulumi up --refresh`.")
                } else {
                    error
                })
            }
        }
    })
    .await
}

pub async fn stop(cx: &Cx, id: &str) -> Result<()> {
    if settled(cx, id).await?.is_some_and(|found| state(&found) == "running") {
        cx.call(&EC2, |ec2| ec2.stop_instances().instance_ids(id).send()).await?;
        await_state(cx, id, "stopped").await?;
    }
    Ok(())
}

pub async fn start(cx: &Cx, id: &str) -> Result<()> {
    cx.call(&EC2, |ec2| ec2.start_instances().instance_ids(id).send()).await?;
    await_state(cx, id, "running").await.map(drop)
}

/// Waits to the end: until then the instance holds its address, its volumes and its security groups.
pub async fn terminate(cx: &Cx, id: &str) -> Result<()> {
    cx.call(&EC2, |ec2| ec2.terminate_instances().instance_ids(id).send()).await.unless(NOT_FOUND)?;
    let is_over = || async { Ok(find(cx, id).await?.is_none_or(|found| state(&found) == "terminated").then_some(())) };
    cx.wait_for(&format!("{id} to be terminated"), is_over).await
}
