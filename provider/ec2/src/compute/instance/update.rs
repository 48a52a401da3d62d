//! Changes an instance in place.

use aws_sdk_ec2::operation::modify_instance_attribute::builders::ModifyInstanceAttributeFluentBuilder as Modify;
use aws_sdk_ec2::primitives::Blob;
use aws_sdk_ec2::types::{self as sdk, AttributeBooleanValue, AttributeValue, SecureBlobAttributeValue};
use awsmux_lifecycle::prelude::*;

use super::inputs::{CreditSpecification, MetadataOptions};
use super::read::primary_interface;
use super::{Instance, power, profile};
use crate::compute::present;
use crate::{EC2, tags};

/// A tag on an instance that we stop and must start again. If the run fails in between, the next one finds it.
const RESTARTING: &str = "awsmux:restarting";

fn flag(value: bool) -> AttributeBooleanValue {
    AttributeBooleanValue::builder().value(value).build()
}

fn text(value: &str) -> AttributeValue {
    AttributeValue::builder().value(value).build()
}

/// The value of a computed input, if it is given and new.
fn changed<'a, T: PartialEq>(new: &'a Option<T>, old: &Option<T>) -> Option<&'a T> {
    new.as_ref().filter(|_| new != old)
}

/// AWS takes one attribute a call.
async fn modify(cx: &Cx, id: &str, with: impl Fn(Modify) -> Modify + Send + Sync) -> Result<()> {
    cx.call(&EC2, |ec2| with(ec2.modify_instance_attribute().instance_id(id)).send()).await.map(drop)
}

pub async fn lift_protections(cx: &Cx, id: &str) -> Result<()> {
    modify(cx, id, |call| call.disable_api_stop(flag(false))).await?;
    modify(cx, id, |call| call.disable_api_termination(flag(false))).await
}

pub async fn set_source_dest_check(cx: &Cx, found: &sdk::Instance, checks: bool) -> Result<()> {
    let interface = primary_interface(found)?.network_interface_id().unwrap_or_default();
    cx.call(&EC2, |ec2| {
        ec2.modify_network_interface_attribute().network_interface_id(interface).source_dest_check(flag(checks)).send()
    })
    .await
    .map(drop)
}

impl MetadataOptions {
    fn is_met_by(&self, old: &Self) -> bool {
        changed(&self.http_endpoint, &old.http_endpoint).is_none()
            && changed(&self.http_tokens, &old.http_tokens).is_none()
            && changed(&self.http_put_response_hop_limit, &old.http_put_response_hop_limit).is_none()
            && changed(&self.http_protocol_ipv6, &old.http_protocol_ipv6).is_none()
            && changed(&self.instance_metadata_tags, &old.instance_metadata_tags).is_none()
    }

    async fn apply(&self, cx: &Cx, id: &str) -> Result<()> {
        let modified = cx.call(&EC2, |ec2| {
            ec2.modify_instance_metadata_options()
                .instance_id(id)
                .set_http_endpoint(sdk_value(&self.http_endpoint))
                .set_http_tokens(sdk_value(&self.http_tokens))
                .set_http_put_response_hop_limit(self.http_put_response_hop_limit)
                .set_http_protocol_ipv6(sdk_value(&self.http_protocol_ipv6))
                .set_instance_metadata_tags(sdk_value(&self.instance_metadata_tags))
                .send()
        });
        modified.await.map(drop)
    }
}

impl CreditSpecification {
    async fn apply(&self, cx: &Cx, id: &str) -> Result<()> {
        let wanted = sdk::InstanceCreditSpecificationRequest::builder().instance_id(id).cpu_credits(&self.cpu_credits);
        let answer = cx.call(&EC2, |ec2| {
            ec2.modify_instance_credit_specification().instance_credit_specifications(wanted.clone().build()).send()
        });
        // It fails inside a successful answer.
        match answer.await?.unsuccessful_instance_credit_specifications().first() {
            None => Ok(()),
            Some(failed) => {
                let reason = failed.error().and_then(|error| error.message()).unwrap_or("AWS gave no reason");
                Err(Error::refused(format!("`creditSpecification` was refused: {reason}")))
            }
        }
    }
}

impl Instance {
    pub(super) async fn change(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        let gone = || Error::refused(format!("{id} is gone; run `pulumi up --refresh`"));
        let found = power::settled(cx, id).await?.ok_or_else(gone)?;
        // Protection against stopping ends before a restart, and begins after one.
        if old.disable_api_stop && !self.disable_api_stop {
            modify(cx, id, |call| call.disable_api_stop(flag(false))).await?;
        }
        self.change_network(cx, &found, old).await?;
        self.change_settings(cx, id, old, power::state(&found) == "running").await?;
        self.update_disks(cx, &found, old).await?;
        // After the above, so that it boots with its new profile and the new size of its volumes.
        self.change_while_stopped(cx, id, &found, old).await?;
        if self.disable_api_stop && !old.disable_api_stop {
            modify(cx, id, |call| call.disable_api_stop(flag(true))).await?;
        }
        let has_new_type = self.instance_type != old.instance_type;
        let credits = self.credit_specification.as_ref();
        if let Some(credits) = credits.filter(|_| has_new_type || self.credit_specification != old.credit_specification)
        {
            credits.apply(cx, id).await?;
        }
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn change_network(&self, cx: &Cx, found: &sdk::Instance, old: &Self) -> Result<()> {
        if let Some(groups) = changed(&self.vpc_security_group_ids, &old.vpc_security_group_ids) {
            let interface = primary_interface(found)?.network_interface_id().unwrap_or_default();
            let modified = cx.call(&EC2, |ec2| {
                ec2.modify_network_interface_attribute()
                    .network_interface_id(interface)
                    .set_groups(sdk_list(groups))
                    .send()
            });
            modified.await?;
        }
        if self.source_dest_check != old.source_dest_check {
            set_source_dest_check(cx, found, self.source_dest_check).await?;
        }
        Ok(())
    }

    async fn change_settings(&self, cx: &Cx, id: &str, old: &Self, is_running: bool) -> Result<()> {
        if self.disable_api_termination != old.disable_api_termination {
            modify(cx, id, |call| call.disable_api_termination(flag(self.disable_api_termination))).await?;
        }
        let behaviors = (&self.instance_initiated_shutdown_behavior, &old.instance_initiated_shutdown_behavior);
        if let Some(behavior) = changed(behaviors.0, behaviors.1) {
            modify(cx, id, |call| call.instance_initiated_shutdown_behavior(text(behavior))).await?;
        }
        match (old.monitoring, self.monitoring) {
            (false, true) => drop(cx.call(&EC2, |ec2| ec2.monitor_instances().instance_ids(id).send()).await?),
            (true, false) => drop(cx.call(&EC2, |ec2| ec2.unmonitor_instances().instance_ids(id).send()).await?),
            _ => {}
        }
        if let Some(options) = &self.metadata_options
            && !old.metadata_options.as_ref().is_some_and(|old| options.is_met_by(old))
        {
            options.apply(cx, id).await?;
        }
        let wanted = present(self.iam_instance_profile.as_ref());
        if wanted != present(old.iam_instance_profile.as_ref()) {
            profile::set(cx, id, wanted.as_deref(), is_running).await?;
        }
        Ok(())
    }

    /// Leaves the instance running or stopped as it was, also if AWS refuses a change.
    async fn change_while_stopped(&self, cx: &Cx, id: &str, found: &sdk::Instance, old: &Self) -> Result<()> {
        let new_type = Some(&self.instance_type).filter(|new| **new != old.instance_type);
        let new_data = Some(self.user_data_bytes()).filter(|new| *new != old.user_data_bytes());
        let new_optimized = changed(&self.ebs_optimized, &old.ebs_optimized);
        let mark = Tags::from([(RESTARTING.into(), "true".into())]);
        let mut must_start = tags::from_sdk(found.tags()).contains_key(RESTARTING);
        if (new_type.is_some() || new_data.is_some() || new_optimized.is_some()) && power::state(found) == "running" {
            if self.disable_api_stop && old.disable_api_stop {
                return Err(Error::refused(format!("this change stops {id}, and `disableApiStop` forbids that"))
                    .advise("Set `disableApiStop` to false for this run."));
            }
            tags::update(cx, id, &Tags::new(), &mark).await?;
            must_start = true;
            power::stop(cx, id).await?;
        }
        let outcome = async {
            if let Some(instance_type) = new_type {
                modify(cx, id, |call| call.instance_type(text(instance_type))).await?;
            }
            if let Some(data) = new_data {
                let data = SecureBlobAttributeValue::builder().value(Blob::new(data)).build();
                modify(cx, id, |call| call.user_data(data.clone())).await?;
            }
            match new_optimized {
                Some(optimized) => modify(cx, id, |call| call.ebs_optimized(flag(*optimized))).await,
                None => Ok(()),
            }
        };
        let outcome = outcome.await;
        if must_start {
            let stopped =
                format!("{id} was stopped for this change and is not running. The next `pulumi up` starts it.");
            power::start(cx, id).await.map_err(|error| error.advise(stopped))?;
            tags::update(cx, id, &mark, &Tags::new()).await?;
        }
        outcome
    }
}
