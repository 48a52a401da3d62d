//! `vpc.SecurityGroupIngressRule` and `vpc.SecurityGroupEgressRule`.

use std::marker::PhantomData;
use std::mem::discriminant;
use std::sync::Arc;

use aws_sdk_ec2::types;
use awsmux_lifecycle::prelude::*;

use super::edit::{Change, Edit};
use super::permission::{Peer, Permission, Rule, Traffic, ids_by_permission};
use super::{Direction, Listing, RULE_NOT_FOUND, check_text};
use crate::network::{Family, arn, check_one_of, given};
use crate::{EC2, tags};

/// One rule of a security group that has no rules of its own in this direction. It takes one peer: a block, a prefix
/// list or a group. Changes to one group are merged into few calls.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", bound = "")]
#[schemars(bound = "D: JsonSchema")]
pub struct SecurityGroupRule<D> {
    /// The group.
    #[schemars(extend("replaces" = true))]
    security_group_id: String,
    /// `tcp`, `udp`, `icmp`, `icmpv6`, a protocol's number, or `-1` for all.
    ip_protocol: String,
    /// The first port, or the ICMP type. Other protocols take none.
    #[schemars(range(min = -1, max = 65535))]
    from_port: Option<i32>,
    /// The last port, or the ICMP code. Other protocols take none.
    #[schemars(range(min = -1, max = 65535))]
    to_port: Option<i32>,
    /// The peer, as an IPv4 block.
    #[schemars(extend("format" = "cidr"))]
    cidr_ipv4: Option<String>,
    /// The peer, as an IPv6 block.
    #[schemars(extend("format" = "cidr"))]
    cidr_ipv6: Option<String>,
    /// The peer, as a prefix list.
    prefix_list_id: Option<String>,
    /// The peer, as a security group. One in another account is `<account>/<group id>`.
    referenced_security_group_id: Option<String>,
    /// What it is for.
    #[schemars(length(max = 255))]
    description: Option<String>,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
    #[serde(skip)]
    direction: PhantomData<D>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The rule's ARN.
    arn: String,
    /// Its id.
    security_group_rule_id: String,
}

impl<D: Direction> SecurityGroupRule<D> {
    fn rule(&self) -> Rule {
        let peer = (sdk_value(&self.cidr_ipv4).map(Peer::Ipv4))
            .or(sdk_value(&self.cidr_ipv6).map(Peer::Ipv6))
            .or(sdk_value(&self.prefix_list_id).map(Peer::PrefixList))
            .unwrap_or_else(|| Peer::Group(self.referenced_security_group_id.clone().unwrap_or_default()));
        Rule::new(D::EGRESS, Traffic::new(&self.ip_protocol, self.from_port, self.to_port), peer, &self.description)
    }

    fn of(security_group_id: String, rule: Rule, tags: Tags) -> Self {
        let mut own = Self { security_group_id, description: rule.description(), tags, ..Self::default() };
        let Permission { traffic, peer, .. } = rule.permission;
        (own.ip_protocol, (own.from_port, own.to_port)) = (traffic.protocol, traffic.ports.unzip());
        match peer {
            Peer::Ipv4(cidr) => own.cidr_ipv4 = Some(cidr),
            Peer::Ipv6(cidr) => own.cidr_ipv6 = Some(cidr),
            Peer::PrefixList(id) => own.prefix_list_id = Some(id),
            Peer::Group(id) => own.referenced_security_group_id = Some(id),
        }
        own
    }
}

async fn find(cx: &Cx, id: &str, group: Option<&str>) -> Result<Option<types::SecurityGroupRule>> {
    if let Some(group) = group {
        let rules = cx.batched(group, Arc::new(Listing)).await?;
        return Ok(rules.iter().find(|rule| rule.security_group_rule_id() == Some(id)).cloned());
    }
    let found = cx.call(&EC2, |ec2| ec2.describe_security_group_rules().security_group_rule_ids(id).send());
    Ok(found.await.unless(RULE_NOT_FOUND)?.and_then(|found| found.security_group_rules?.pop()))
}

impl<D: Direction> Resource for SecurityGroupRule<D> {
    const TOKEN: &'static str = D::TOKEN;
    const TRAITS: Traits = Traits::REGIONAL.deleted_first();
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        let top = Path::default();
        Traffic::check(&top, "ipProtocol", &self.ip_protocol, [self.from_port, self.to_port], problems);
        let peers = [
            ("cidrIpv4", given(&self.cidr_ipv4)),
            ("cidrIpv6", given(&self.cidr_ipv6)),
            ("prefixListId", given(&self.prefix_list_id)),
            ("referencedSecurityGroupId", given(&self.referenced_security_group_id)),
        ];
        check_one_of(&top, &peers, problems);
        Family::V4.check(top.key("cidrIpv4"), given(&self.cidr_ipv4).unwrap_or_default(), problems);
        Family::V6.check(top.key("cidrIpv6"), given(&self.cidr_ipv6).unwrap_or_default(), problems);
        check_text(top.key("description"), given(&self.description).unwrap_or_default(), problems);
    }

    fn normalize(&mut self) {
        *self = Self::of(self.security_group_id.clone(), self.rule(), self.tags.clone());
    }

    /// AWS cannot change a rule's kind of peer.
    fn replaced_by(&self, old: &Self) -> Vec<&'static str> {
        let same_kind = discriminant(&self.rule().permission.peer) == discriminant(&old.rule().permission.peer);
        if same_kind { Vec::new() } else { vec!["cidrIpv4", "cidrIpv6", "prefixListId", "referencedSecurityGroupId"] }
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        let rules = cx.batched(&self.security_group_id, Arc::new(Listing)).await?;
        Ok(ids_by_permission(&rules).remove(&self.rule().permission).map(Occupant::new))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        Edit::submit(cx, &self.security_group_id, Change::Add { rule: self.rule(), tags: self.tags.clone() }).await
    }

    async fn read(cx: &Cx, id: &str, stored: Option<&Self>) -> Result<Found<Self>> {
        let group = stored.map(|stored| stored.security_group_id.as_str());
        let Some(found) = find(cx, id, group).await? else { return Ok(None) };
        let rule = Rule::of(&found).ok_or_else(|| Error::missing("peer for the rule"))?;
        if rule.permission.egress != D::EGRESS {
            let other = if D::EGRESS { "Ingress" } else { "Egress" };
            return Err(Error::refused(format!("{id} is a vpc.SecurityGroup{other}Rule")));
        }
        let arn = arn(cx, found.group_owner_id().unwrap_or_default(), "security-group-rule", id);
        let rule = Self::of(string(found.group_id()).unwrap_or_default(), rule, tags::from_sdk(found.tags()));
        Ok(Some((rule, Outputs { arn, security_group_rule_id: id.into() })))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        if self.rule() != old.rule() {
            Edit::submit(cx, &self.security_group_id, Change::Modify { id: id.into(), rule: self.rule() }).await?;
        }
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        Edit::submit(cx, &self.security_group_id, Change::Remove { id: id.into(), egress: D::EGRESS }).await?;
        // A successor looks first, and would take a stale answer for someone else's rule.
        let is_gone = || async { Ok(find(cx, id, Some(&self.security_group_id)).await?.is_none().then_some(())) };
        cx.wait_for("the rule to go", is_gone).await
    }
}
