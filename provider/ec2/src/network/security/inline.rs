//! The `ingress` and `egress` lists of a security group.

use std::marker::PhantomData;

use aws_sdk_ec2::types::SecurityGroupRule;
use awsmux_lifecycle::prelude::*;

use super::edit::Change;
use super::permission::{Peer, Permission, Rule, Traffic};
use super::{Direction, check_text};
use crate::network::Family;

/// Stands for the group's own id where that is not known.
const OWN: &str = "self";

/// One kind of traffic and its peers. AWS keeps a rule for each peer.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", bound = "")]
#[schemars(rename = "SecurityGroup{D}", bound = "D: JsonSchema")]
pub struct Inline<D> {
    /// `tcp`, `udp`, `icmp`, `icmpv6`, a protocol's number, or `-1` for all.
    protocol: String,
    /// The first port, or the ICMP type. For other protocols, 0.
    #[schemars(range(min = -1, max = 65535))]
    from_port: i32,
    /// The last port, or the ICMP code. For other protocols, 0.
    #[schemars(range(min = -1, max = 65535))]
    to_port: i32,
    /// Peers, as IPv4 blocks.
    #[serde(default)]
    #[schemars(extend("format" = "cidr"))]
    cidr_blocks: BTreeSet<String>,
    /// Peers, as IPv6 blocks.
    #[serde(default)]
    #[schemars(extend("format" = "cidr"))]
    ipv6_cidr_blocks: BTreeSet<String>,
    /// Peers, as prefix lists.
    #[serde(default)]
    prefix_list_ids: BTreeSet<String>,
    /// Peers, as the ids of security groups. One in another account is `<account>/<group id>`.
    #[serde(default)]
    security_groups: BTreeSet<String>,
    /// Whether this group itself is a peer.
    #[serde(default, rename = "self")]
    own: bool,
    /// What it is for.
    #[schemars(length(max = 255))]
    description: Option<String>,
    #[serde(skip)]
    direction: PhantomData<D>,
}

impl<D: Direction> Inline<D> {
    fn rules(&self, group: &str) -> Vec<Rule> {
        let peers = (self.cidr_blocks.iter().cloned().map(Peer::Ipv4))
            .chain(self.ipv6_cidr_blocks.iter().cloned().map(Peer::Ipv6))
            .chain(self.prefix_list_ids.iter().cloned().map(Peer::PrefixList))
            .chain(self.security_groups.iter().cloned().map(Peer::Group))
            .chain(self.own.then(|| Peer::Group(group.into())));
        let traffic = Traffic::new(&self.protocol, Some(self.from_port), Some(self.to_port));
        peers.map(|peer| Rule::new(D::EGRESS, traffic.clone(), peer, &self.description)).collect()
    }

    /// The one spelling of these rules: an entry for each kind of traffic and description.
    fn gather(rules: impl Iterator<Item = Rule>, group: &str) -> Vec<Self> {
        let mut entries = BTreeMap::new();
        for rule in rules {
            let description = rule.description();
            let Permission { traffic, peer, .. } = rule.permission;
            let entry = entries.entry((traffic.clone(), description.clone())).or_insert_with(|| {
                let (from_port, to_port) = traffic.ports.unwrap_or_default();
                Self { protocol: traffic.protocol, from_port, to_port, description, ..Self::default() }
            });
            match peer {
                Peer::Ipv4(cidr) => entry.cidr_blocks.extend([cidr]),
                Peer::Ipv6(cidr) => entry.ipv6_cidr_blocks.extend([cidr]),
                Peer::PrefixList(id) => entry.prefix_list_ids.extend([id]),
                Peer::Group(id) if id == group => entry.own = true,
                Peer::Group(id) => entry.security_groups.extend([id]),
            }
        }
        entries.into_values().collect()
    }

    pub fn read(actual: &[SecurityGroupRule], group: &str) -> Vec<Self> {
        Self::gather(actual.iter().filter_map(Rule::of).filter(|rule| rule.permission.egress == D::EGRESS), group)
    }

    pub fn normalize(entries: &mut Option<Vec<Self>>) {
        if let Some(entries) = entries {
            *entries = Self::gather(entries.iter().flat_map(|entry| entry.rules(OWN)), OWN);
        }
    }

    pub fn check(property: &str, entries: &Option<Vec<Self>>, problems: &mut Problems) {
        let mut seen = BTreeSet::new();
        for (at, entry) in entries.iter().flatten().enumerate() {
            let (path, rules) = (Path::of(property).index(at), entry.rules(OWN));
            Traffic::check(&path, "protocol", &entry.protocol, [Some(entry.from_port), Some(entry.to_port)], problems);
            check_text(path.key("description"), entry.description.as_deref().unwrap_or_default(), problems);
            entry.cidr_blocks.iter().for_each(|cidr| Family::V4.check(path.key("cidrBlocks"), cidr, problems));
            entry.ipv6_cidr_blocks.iter().for_each(|cidr| Family::V6.check(path.key("ipv6CidrBlocks"), cidr, problems));
            if rules.is_empty() {
                problems
                    .add(path, "has no peer; give cidrBlocks, ipv6CidrBlocks, prefixListIds, securityGroups or self");
            } else if !rules.into_iter().all(|rule| seen.insert(rule.permission)) {
                problems.add(path, "allows the same traffic with the same peer a second time");
            }
        }
    }

    /// `new`, if it differs from `old`. Under `ignoreChanges` it is the state's own list, which may be out of date.
    pub fn if_changed<'a>(new: &'a Option<Vec<Self>>, old: &Option<Vec<Self>>) -> Option<&'a [Self]> {
        let rules = |entries: &Option<Vec<Self>>| -> BTreeSet<_> {
            entries.iter().flatten().flat_map(|entry| entry.rules(OWN)).collect()
        };
        new.as_deref().filter(|_| rules(new) != rules(old))
    }

    /// What turns this direction's `actual` rules into `entries`. Rules that stay are not touched.
    pub fn changes(entries: Option<&[Self]>, actual: &[SecurityGroupRule], group: &str) -> Vec<Change> {
        let Some(entries) = entries else { return Vec::new() };
        let rules = entries.iter().flat_map(|entry| entry.rules(group));
        let mut wanted: BTreeMap<_, _> = rules.map(|rule| (rule.permission.clone(), rule)).collect();
        let mut changes = Vec::new();
        let actual = actual.iter().filter_map(|found| Some((found.security_group_rule_id.clone()?, Rule::of(found)?)));
        for (id, found) in actual.filter(|(_, found)| found.permission.egress == D::EGRESS) {
            match wanted.remove(&found.permission) {
                None => changes.push(Change::Remove { id, egress: D::EGRESS }),
                Some(rule) if rule.description != found.description => changes.push(Change::Modify { id, rule }),
                Some(_) => {}
            }
        }
        changes.extend(wanted.into_values().map(|rule| Change::Add { rule, tags: Tags::new() }));
        changes
    }
}
