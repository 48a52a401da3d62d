//! What a rule allows, in one spelling.

use aws_sdk_ec2::types::{
    IpPermission, IpRange, Ipv6Range, PrefixListId, SecurityGroupRule, SecurityGroupRuleRequest, UserIdGroupPair,
};
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::canonical_cidr;

/// All protocols, and in place of a port all ports, ICMP types or codes.
const ANY: i32 = -1;
const NAMED_PROTOCOLS: [(&str, u8); 4] = [("icmp", 1), ("tcp", 6), ("udp", 17), ("icmpv6", 58)];

/// A protocol and its ports, as AWS reports them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Traffic {
    pub protocol: String,
    /// For ICMP, the type and the code. `None` for protocols that have neither.
    pub ports: Option<(i32, i32)>,
}

fn canonical_protocol(text: &str) -> Option<String> {
    let text = text.trim().to_ascii_lowercase();
    let number = text.parse::<u8>().ok();
    match NAMED_PROTOCOLS.iter().find(|(name, known)| *name == text || Some(*known) == number) {
        Some((name, _)) => Some((*name).into()),
        None if text == "all" || text == "-1" => Some(ANY.to_string()),
        None => number.map(|number| number.to_string()),
    }
}

impl Traffic {
    /// A protocol that is none, such as an unknown one in a preview, stays as it is.
    pub fn new(protocol: &str, from: Option<i32>, to: Option<i32>) -> Self {
        let protocol = canonical_protocol(protocol).unwrap_or_else(|| protocol.to_owned());
        let has_ports = NAMED_PROTOCOLS.iter().any(|(name, _)| *name == protocol);
        Self { protocol, ports: has_ports.then_some((from.unwrap_or(ANY), to.unwrap_or(ANY))) }
    }

    /// `property` is the protocol's name in the object at `path`.
    pub fn check(path: &Path, property: &str, protocol: &str, ports: [Option<i32>; 2], problems: &mut Problems) {
        let Some(protocol) = canonical_protocol(protocol) else {
            let reason = "not a protocol; give tcp, udp, icmp, icmpv6, a number from 0 to 255, or -1 for all";
            return problems.add(path.key(property), reason);
        };
        let (port, reason) = match (protocol.as_str(), ports) {
            ("tcp" | "udp" | "icmp", [None, _]) | ("icmpv6", [None, Some(_)]) => ("fromPort", "is required"),
            ("tcp" | "udp" | "icmp" | "icmpv6", [Some(_), None]) => ("toPort", "is required"),
            ("tcp" | "udp", [Some(..0), _]) => ("fromPort", "must be from 0 to 65535"),
            ("tcp" | "udp", [from, to]) if to < from => ("toPort", "must not be less than `fromPort`"),
            ("icmp" | "icmpv6", [Some(256..), _]) => ("fromPort", "is the ICMP type, and must be at most 255"),
            ("icmp" | "icmpv6", [_, Some(256..)]) => ("toPort", "is the ICMP code, and must be at most 255"),
            ("icmp" | "icmpv6", [Some(ANY), Some(0..)]) => ("toPort", "must be -1 if `fromPort` is -1"),
            ("tcp" | "udp" | "icmp" | "icmpv6", _) => return,
            (_, [None | Some(ANY | 0), None | Some(ANY | 0 | 65535)]) => return,
            _ => ("fromPort", "would be ignored, and AWS would open every port,"),
        };
        problems.add(path.key(port), format!("{reason} with this `{property}`"));
    }
}

/// The other end of the traffic.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peer {
    Ipv4(String),
    Ipv6(String),
    PrefixList(String),
    Group(String),
}

/// A group holds no two rules that agree in all of this.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    pub egress: bool,
    pub traffic: Traffic,
    pub peer: Peer,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    pub permission: Permission,
    /// Empty if there is none.
    pub description: String,
    /// The account of a peer group, if it was named.
    pub peer_owner: Option<String>,
}

impl Rule {
    /// A peer group may be written `<account>/<group id>`.
    pub fn new(egress: bool, traffic: Traffic, peer: Peer, description: &Option<String>) -> Self {
        let (peer, peer_owner) = match peer {
            Peer::Ipv4(cidr) => (Peer::Ipv4(canonical_cidr(&cidr)), None),
            Peer::Ipv6(cidr) => (Peer::Ipv6(canonical_cidr(&cidr)), None),
            Peer::Group(text) => match text.split_once('/') {
                Some((owner, id)) => (Peer::Group(id.into()), Some(owner.into())),
                None => (Peer::Group(text), None),
            },
            list => (list, None),
        };
        let description = description.clone().unwrap_or_default();
        Self { permission: Permission { egress, traffic, peer }, description, peer_owner }
    }

    /// `None` for a kind of peer that this release does not know.
    pub fn of(found: &SecurityGroupRule) -> Option<Self> {
        let group = found.referenced_group_info().and_then(|group| group.group_id.clone());
        let peer = (found.cidr_ipv4.clone().map(Peer::Ipv4))
            .or(found.cidr_ipv6.clone().map(Peer::Ipv6))
            .or(found.prefix_list_id.clone().map(Peer::PrefixList))
            .or(group.map(Peer::Group))?;
        let traffic = Traffic::new(found.ip_protocol()?, found.from_port, found.to_port);
        Some(Self::new(found.is_egress == Some(true), traffic, peer, &found.description))
    }

    pub fn description(&self) -> Option<String> {
        Some(self.description.clone()).filter(|text| !text.is_empty())
    }

    pub fn to_authorize(&self) -> IpPermission {
        let Permission { traffic, peer, .. } = &self.permission;
        let (from, to) = traffic.ports.unzip();
        let permission = IpPermission::builder().ip_protocol(&traffic.protocol).set_from_port(from).set_to_port(to);
        let text = self.description();
        match peer {
            Peer::Ipv4(cidr) => permission.ip_ranges(IpRange::builder().cidr_ip(cidr).set_description(text).build()),
            Peer::Ipv6(cidr) => {
                permission.ipv6_ranges(Ipv6Range::builder().cidr_ipv6(cidr).set_description(text).build())
            }
            Peer::PrefixList(id) => {
                permission.prefix_list_ids(PrefixListId::builder().prefix_list_id(id).set_description(text).build())
            }
            Peer::Group(id) => {
                let pair = UserIdGroupPair::builder().group_id(id).set_user_id(self.peer_owner.clone());
                permission.user_id_group_pairs(pair.set_description(text).build())
            }
        }
        .build()
    }

    pub fn to_modify(&self) -> SecurityGroupRuleRequest {
        let Permission { traffic, peer, .. } = &self.permission;
        let (from, to) = traffic.ports.unwrap_or((ANY, ANY));
        let request = SecurityGroupRuleRequest::builder().ip_protocol(&traffic.protocol).from_port(from).to_port(to);
        let request = match peer {
            Peer::Ipv4(cidr) => request.cidr_ipv4(cidr),
            Peer::Ipv6(cidr) => request.cidr_ipv6(cidr),
            Peer::PrefixList(id) => request.prefix_list_id(id),
            Peer::Group(id) => request.referenced_group_id(id),
        };
        request.set_description(self.description()).build()
    }
}

/// The ids of rules, by what they allow.
pub fn ids_by_permission(rules: &[SecurityGroupRule]) -> BTreeMap<Permission, String> {
    rules.iter().filter_map(|rule| Some((Rule::of(rule)?.permission, rule.security_group_rule_id.clone()?))).collect()
}
