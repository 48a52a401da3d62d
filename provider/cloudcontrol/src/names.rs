//! The public names: tokens, properties and nested types. Each must compile in Python, TypeScript and Go.

use std::collections::HashSet;

/// Top-level properties that are ours, Pulumi's or an SDK's.
const RESERVED: &[&str] =
    &["concurrency", "get", "id", "opts", "region", "regions", "resourceName", "session", "tagsAll", "urn"];
const RESERVED_AT_ANY_DEPTH: &[&str] = &["pulumi", "self"];
/// Words whose capitals would split them.
const WORDS: &[(&str, &str)] = &[("IPv", "Ipv"), ("FSx", "Fsx"), ("DDoS", "Ddos"), ("IoT", "Iot"), ("OAuth", "Oauth")];
/// What the SDKs append to the name of a type or a resource to name its companions.
const GENERATED: &[&str] = &["Args", "Array", "Dict", "Input", "Map", "Output", "Ptr", "State"];
const DISTINGUISHER: &str = "Spec";
/// Every resource's file imports our own Session, so a type of that name gets another.
const SESSION: (&str, &str) = ("Session", "AwsSession");

/// `AWS::SQS::Queue` is `awsmux:cc/sqs:Queue`.
pub(crate) fn token(type_name: &str) -> String {
    let (service, name) = type_name.trim_start_matches("AWS::").rsplit_once("::").unwrap_or_default();
    let name = if name == SESSION.0 { SESSION.1 } else { name };
    format!("awsmux:cc/{}:{name}", service.to_lowercase())
}

/// The type name of a token, but for the case of the service.
pub(crate) fn type_name(token: &str) -> Option<String> {
    let (service, name) = token.strip_prefix("awsmux:cc/")?.split_once(':')?;
    let name = if name == SESSION.1 { SESSION.0 } else { name };
    Some(format!("AWS::{service}::{name}"))
}

/// An acronym is one word, with its plural: `KMSKeyARNs` is `kmsKeyArns`.
fn camel_case(name: &str) -> String {
    let name = WORDS.iter().fold(name.to_owned(), |name, (word, plain)| name.replace(word, plain));
    let letters: Vec<_> = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let is_lower = |at: usize| letters.get(at).is_some_and(char::is_ascii_lowercase);
    let is_plural = |at: usize| letters[at] == 's' && !is_lower(at + 1);
    let starts_word =
        |at: usize| at > 0 && (!letters[at - 1].is_ascii_uppercase() || (is_lower(at + 1) && !is_plural(at + 1)));
    letters.iter().enumerate().map(|(at, c)| if starts_word(at) { *c } else { c.to_ascii_lowercase() }).collect()
}

fn capitalized(name: &str) -> String {
    let mut letters = name.chars().filter(char::is_ascii_alphanumeric);
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

pub(crate) fn prefixed(name: &str) -> String {
    format!("aws{}", capitalized(name))
}

pub(crate) fn property(aws: &str, top_level: bool) -> String {
    let name = camel_case(aws);
    let clashes = RESERVED_AT_ANY_DEPTH.contains(&&*name) || (top_level && RESERVED.contains(&&*name));
    if clashes { prefixed(&name) } else { name }
}

/// Names that are in use. Case does not tell two apart, since each language changes it.
#[derive(Default)]
pub(crate) struct Taken(HashSet<String>);

impl Taken {
    /// The name itself, or with the first number from 2 that makes it new.
    pub(crate) fn claim(&mut self, name: String) -> String {
        let numbered = (2..).map(|number| format!("{name}{number}"));
        let mut candidates = std::iter::once(name.clone()).chain(numbered);
        candidates.find(|candidate| self.0.insert(candidate.to_lowercase())).unwrap_or_default()
    }
}

/// Names one resource's nested types, without opening the schemas of the others in its module.
///
/// A name belongs to the resource with the longest name that it starts with, so no two resources choose the same.
pub(crate) struct TypeNames {
    resource: &'static str,
    /// In lower case: the module's resources whose names start with ours.
    rivals: Vec<String>,
    taken: Taken,
}

impl TypeNames {
    pub(crate) fn new(resource: &'static str, siblings: impl Iterator<Item = &'static str>) -> Self {
        let rivals = siblings.map(str::to_lowercase).filter(|name| name.starts_with(&resource.to_lowercase()));
        Self { resource, rivals: rivals.collect(), taken: Taken::default() }
    }

    /// `hint` is the name of a definition, or the names on the way to a type that has none.
    pub(crate) fn claim(&mut self, hint: &str) -> String {
        let (resource, hint) = (self.resource, capitalized(hint));
        let rest = hint.strip_prefix(resource).filter(|rest| rest.is_empty() || rest.starts_with(char::is_uppercase));
        let rest = rest.unwrap_or(&hint);
        let mut name = format!("{resource}{rest}");
        if self.rivals.iter().any(|rival| name.to_lowercase().starts_with(rival)) {
            name = format!("{resource}{DISTINGUISHER}{rest}");
        }
        let generates_rival = |suffix| self.rivals.contains(&format!("{name}{suffix}").to_lowercase());
        if rest.is_empty() || GENERATED.iter().any(|suffix| name.ends_with(suffix) || generates_rival(suffix)) {
            name += DISTINGUISHER;
        }
        self.taken.claim(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn properties_are_cased_by_words() {
        for (aws, ours) in [
            ("QueueName", "queueName"),
            ("KMSKeyId", "kmsKeyId"),
            ("TargetARNs", "targetArns"),
            ("VPCsToAdd", "vpcsToAdd"),
            ("S3Bucket", "s3Bucket"),
            ("EC2InstanceID", "ec2InstanceId"),
            ("EnableIPv6", "enableIpv6"),
            ("TTL", "ttl"),
            ("Id", "awsId"),
            ("ResourceName", "awsResourceName"),
        ] {
            assert_eq!(property(aws, true), ours);
        }
        assert_eq!(property("Id", false), "id");
    }

    #[test]
    fn a_type_named_session_makes_way_for_ours() {
        assert_eq!(token("AWS::Macie::Session"), "awsmux:cc/macie:AwsSession");
        assert_eq!(type_name("awsmux:cc/macie:AwsSession").as_deref(), Some("AWS::macie::Session"));
    }

    #[test]
    fn nested_types_keep_clear_of_resources_and_generated_names() {
        let mut names = TypeNames::new("Flow", ["FlowVersion", "FlowSourceInput", "Bridge"].into_iter());
        let claimed = ["Tag", "FlowTag", "Flow", "State", "VersionInfo", "Source"].map(|hint| names.claim(hint));
        assert_eq!(
            claimed,
            ["FlowTag", "FlowTag2", "FlowSpec", "FlowStateSpec", "FlowSpecVersionInfo", "FlowSourceSpec"]
        );
    }
}
