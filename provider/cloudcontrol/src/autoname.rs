//! Finds the property that names a type's objects, and a way to generate names that it accepts.

use awsmux_lifecycle::Autoname;

use crate::catalog::Entry;
use crate::model::{Form, Layout, Member};

/// Their names are DNS names, which only the user can choose.
const NEVER: &[&str] = &[
    "AWS::Amplify::Domain",
    "AWS::DirectoryService::MicrosoftAD",
    "AWS::DirectoryService::SimpleAD",
    "AWS::Lightsail::Domain",
    "AWS::Route53::HostedZone",
    "AWS::Route53::RecordSet",
    "AWS::Route53::TrafficPolicyInstance",
    "AWS::SecurityAgent::TargetDomain",
    "AWS::ServiceDiscovery::PrivateDnsNamespace",
    "AWS::ServiceDiscovery::PublicDnsNamespace",
];
/// Many schemas state no limit, or that of an ARN. Few services allow less than this.
const USUAL_LIMIT: usize = 63;
const SHORTEST: usize = 9;
/// Punctuation, and whether to use lower case: from the most faithful to the plainest.
const STYLES: &[(&str, bool)] =
    &[("-_", false), ("-", false), ("_", false), ("-_", true), ("-", true), ("_", true), ("", false), ("", true)];

pub(crate) fn name_member(entry: Entry, layout: &Layout) -> Option<&Member> {
    let named = |aws: &str| layout.members.iter().find(|member| member.aws == aws && !member.read_only);
    let member = named(&format!("{}Name", entry.name())).or_else(|| named("Name"))?;
    Some(member).filter(|member| (member.create_only || member.required) && !NEVER.contains(&entry.type_name()))
}

pub(crate) fn autoname(entry: Entry, layout: &Layout) -> Option<Autoname> {
    let member = name_member(entry, layout)?;
    let Form::Text(rules) = &member.form else { return None };
    if !rules.choices.is_empty() || rules.bounds.min.is_some_and(|min| min > SHORTEST as f64) {
        return None;
    }
    let limit = rules.bounds.max.map_or(USUAL_LIMIT, |max| max as usize).min(unstated_limit(entry.service()));
    let accepts = |name: String| rules.pattern.as_ref()?.matches(&name);
    let (punctuation, lowercase, max_length) = match accepts(String::new()) {
        None => ("-", true, limit),
        Some(_) => {
            let fits = |style, length| accepts(sample(style, length)) == Some(true);
            let style = *STYLES.iter().find(|style| fits(**style, SHORTEST + 3))?;
            (style.0, style.1, (SHORTEST..=limit).rev().find(|length| fits(style, *length))?)
        }
    };
    let property = member.name.clone().into();
    Some(Autoname { property, punctuation, lowercase, ending: ending(entry), ..Autoname::name(max_length) })
}

fn ending(entry: Entry) -> Option<(&'static str, &'static str)> {
    match entry.type_name() {
        "AWS::SQS::Queue" => Some(("fifoQueue", ".fifo")),
        "AWS::SNS::Topic" => Some(("fifoTopic", ".fifo")),
        _ => None,
    }
}

fn unstated_limit(service: &str) -> usize {
    match service {
        "Elasticsearch" | "OpenSearchService" => 28,
        "ElasticLoadBalancing" | "ElasticLoadBalancingV2" => 32,
        "ElastiCache" | "MemoryDB" => 40,
        _ => USUAL_LIMIT,
    }
}

/// A name with every kind of character that the style can produce.
fn sample((punctuation, lowercase): (&str, bool), length: usize) -> String {
    let stem = if lowercase { "z" } else { "Z" };
    let marks = punctuation.chars().flat_map(|mark| [mark, 'z']);
    stem.chars().chain(marks).chain("a0".chars().cycle()).take(length).collect()
}
