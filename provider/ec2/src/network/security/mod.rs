//! Security groups, and what a group's own rules and separate ones share.

mod edit;
pub mod group;
mod inline;
mod permission;
pub mod rule;

use std::sync::Arc;

use aws_sdk_ec2::types::SecurityGroupRule;
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::{BatchLimits, Batched};

use crate::EC2;
use crate::filter::named;

const GROUP_NOT_FOUND: &[&str] = &["InvalidGroup.NotFound"];
const RULE_NOT_FOUND: &[&str] = &["InvalidSecurityGroupRuleId.NotFound"];

pub trait Direction: Default + JsonSchema + Send + Sync + 'static {
    const EGRESS: bool;
    /// That of the resource for one rule.
    const TOKEN: &'static str;
}

#[derive(Default, JsonSchema)]
pub struct Ingress;

#[derive(Default, JsonSchema)]
pub struct Egress;

impl Direction for Ingress {
    const EGRESS: bool = false;
    const TOKEN: &str = "awsmux:vpc:SecurityGroupIngressRule";
}

impl Direction for Egress {
    const EGRESS: bool = true;
    const TOKEN: &str = "awsmux:vpc:SecurityGroupEgressRule";
}

/// A group that is gone has none.
async fn rules_of(cx: &Cx, group: &str) -> Result<Vec<SecurityGroupRule>> {
    all_pages(|token| async move {
        let page = cx.call(&EC2, |ec2| {
            let rules = ec2.describe_security_group_rules().filters(named("group-id", group));
            rules.max_results(1000).set_next_token(token.clone()).send()
        });
        page.await.map(|page| (page.security_group_rules, page.next_token))
    })
    .await
}

/// One reading of a group's rules for all who ask at about the same time.
struct Listing;

impl Batched for Listing {
    type Answer = Arc<Vec<SecurityGroupRule>>;
    const LIMITS: BatchLimits =
        BatchLimits { most: usize::MAX, quiet: Duration::from_millis(30), longest_wait: Duration::from_millis(250) };

    async fn serve(cx: &Cx, group: &str, requests: &[Arc<Self>]) -> Result<Vec<Result<Self::Answer>>> {
        Ok(vec![Ok(Arc::new(rules_of(cx, group).await?)); requests.len()])
    }
}

/// Names and descriptions of groups and rules share one alphabet.
fn check_text(path: Path, text: &str, problems: &mut Problems) {
    const PUNCTUATION: &str = " ._-:/()#,@[]+=&;{}!$*";
    if !text.chars().all(|c| c.is_ascii_alphanumeric() || PUNCTUATION.contains(c)) {
        problems.add(path, format!("AWS allows only ASCII letters, digits, spaces and{PUNCTUATION}"));
    }
}
