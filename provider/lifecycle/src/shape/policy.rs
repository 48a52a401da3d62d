//! Policy documents, given as JSON text or as objects, and compared by what they allow.

use std::borrow::Cow;
use std::collections::BTreeSet;

use awsmux_protocol::{Json, Object};
use awsmux_sessions::{Arn, is_account_id};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::parse_json_text;

/// An input that holds a policy. Two are equal if they mean the same.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Policy(Json);

impl Policy {
    pub fn from_text(text: impl Into<String>) -> Self {
        Self(text.into().into())
    }

    /// What to send to AWS: compact, since white space counts against some limits and is refused at the start.
    pub fn text(&self) -> String {
        match &self.0 {
            Json::String(text) => compact(text),
            document => without_nulls(document).to_string(),
        }
    }
}

impl PartialEq for Policy {
    fn eq(&self, other: &Self) -> bool {
        same(&self.0, &other.0)
    }
}

impl JsonSchema for Policy {
    fn schema_name() -> Cow<'static, str> {
        "Policy".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "policy"})
    }
}

pub(super) fn check(value: &Json) -> Result<(), String> {
    match document(value)? {
        Json::Object(fields) => fields.keys().try_for_each(|key| {
            match ["Statement", "Version"].iter().find(|word| key != *word && key.eq_ignore_ascii_case(word)) {
                Some(word) => Err(format!("a policy's keys are case-sensitive: write `{word}`")),
                None => Ok(()),
            }
        }),
        Json::String(_) => Err("is JSON text inside JSON text; encode the policy once, or pass it as an object".into()),
        _ => Err("expected a policy: a JSON object, or its text".into()),
    }
}

pub(super) fn same(a: &Json, b: &Json) -> bool {
    a == b || matches!((document(a), document(b)), (Ok(a), Ok(b)) if meaning(&a) == meaning(&b))
}

fn document(value: &Json) -> Result<Json, String> {
    value.as_str().map_or_else(|| Ok(value.clone()), parse_json_text)
}

/// A null element counts as left out. A null inside a condition stays for AWS to refuse: dropping it would allow more.
fn without_nulls(document: &Json) -> Json {
    let statement = |statement: &Json| map_fields(statement, |_, value| value.clone());
    map_fields(document, |name, value| match (name, value) {
        ("Statement", Json::Array(statements)) => statements.iter().map(statement).collect(),
        ("Statement", one) => statement(one),
        _ => value.clone(),
    })
}

/// Works on the text, so that a repeated key reaches AWS, which refuses it, and is not silently dropped.
fn compact(text: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let keep = |c: &char| {
        in_string ^= *c == '"' && !escaped;
        escaped = *c == '\\' && !escaped;
        in_string || !(c.is_whitespace() || *c == '\u{feff}')
    };
    text.chars().filter(keep).collect()
}

/// A form in which all that AWS treats alike is alike. Other JSON, such as a tag policy, stays as it is.
fn meaning(document: &Json) -> Json {
    map_fields(document, |name, value| match name {
        "Statement" => set_of(value, |one| statement(one).to_string()),
        _ => value.clone(),
    })
}

fn statement(statement: &Json) -> Json {
    map_fields(statement, |name, value| match name {
        "Sid" if value == "" => Json::Null,
        "Action" | "NotAction" => set_of(value, |action| scalar(action).to_lowercase()),
        "Resource" | "NotResource" => set_of(value, scalar),
        "Principal" | "NotPrincipal" if value == "*" => serde_json::json!({"AWS": ["*"]}),
        "Principal" | "NotPrincipal" => map_fields(value, |_, principals| set_of(principals, principal)),
        "Condition" if value.as_object().is_some_and(Object::is_empty) => Json::Null,
        "Condition" => map_fields(value, |_, tests| condition_tests(tests)),
        _ => value.clone(),
    })
}

/// Condition keys are not case-sensitive. Their values are.
fn condition_tests(tests: &Json) -> Json {
    let Some(tests) = tests.as_object() else { return tests.clone() };
    let tests = tests.iter().map(|(key, values)| format!("{} {}", key.to_lowercase(), set_of(values, scalar)));
    tests.collect::<BTreeSet<_>>().into_iter().collect()
}

/// AWS rewrites an account id as the ARN of the account's root.
fn principal(value: &Json) -> String {
    let text = scalar(value);
    match Arn::parse(&text) {
        Ok(Arn { service: "iam", resource: "root", account, .. }) if is_account_id(account) => account.to_owned(),
        _ => text,
    }
}

fn scalar(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// One value is the same as a list of it, and order means nothing.
fn set_of(value: &Json, item: impl Fn(&Json) -> String) -> Json {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().map(item).collect::<BTreeSet<_>>().into_iter().collect()
}

fn map_fields(value: &Json, field: impl Fn(&str, &Json) -> Json) -> Json {
    let Some(fields) = value.as_object() else { return value.clone() };
    fields
        .iter()
        .map(|(name, value)| (name.clone(), field(name, value)))
        .filter(|(_, value)| !value.is_null())
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    /// JSON of any form, with a policy's words for keys.
    fn near_policy() -> impl Strategy<Value = Json> {
        let text = r#"(\*|111111111111|arn:aws:iam::111111111111:root|["\\ \n\x{feff}]|\PC){0,3}"#;
        let key = "Statement|Sid|Action|NotResource|Principal|AWS|Condition";
        let leaf = prop_oneof![Just(Json::Null), any::<i8>().prop_map(Json::from), text.prop_map(Json::from)];
        let value = leaf.prop_recursive(5, 40, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Json::from),
                prop::collection::btree_map(key, inner, 0..4).prop_map(Json::from_iter),
            ]
        });
        value.prop_map(|statement| json!({"Statement": statement}))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_is_sent_is_what_was_written(document in near_policy()) {
            let saved = format!("\u{feff}{document:#}\n").replace('\n', "\r\n");
            prop_assert!(same(&saved.as_str().into(), &document));
            prop_assert_eq!(parse_json_text(&Policy::from_text(saved).text()), Ok(document));
        }

        #[test]
        fn damaged_text_is_refused_or_sent_unchanged(document in near_policy(), at: prop::sample::Index, noise: char) {
            let mut text: Vec<_> = format!("{document:#}").chars().collect();
            *at.get_mut(&mut text) = noise;
            let text = String::from_iter(text);
            match check(&text.as_str().into()) {
                Ok(()) => prop_assert_eq!(parse_json_text(&Policy::from_text(&text).text()), parse_json_text(&text)),
                Err(reason) => prop_assert!(reason.contains("line"), "{reason}"),
            }
        }
    }

    fn allow(extra: Json) -> Json {
        let mut statement = json!({"Effect": "Allow", "Action": ["s3:GetObject", "s3:PutObject"], "Resource": "a"});
        extra.as_object().unwrap().iter().for_each(|(name, value)| statement[name] = value.clone());
        json!({"Version": "2012-10-17", "Statement": [statement]})
    }

    #[test]
    fn the_ways_in_which_aws_rewrites_a_policy_are_no_difference() {
        let written = allow(
            json!({"Sid": "", "Principal": {"AWS": ["111111111111"]}, "Condition": {"Bool": {"aws:SecureTransport": true}}}),
        );
        let mut rewritten = allow(json!({
            "Action": ["s3:putobject", "s3:GetObject"],
            "Resource": ["a"],
            "Principal": {"AWS": "arn:aws:iam::111111111111:root"},
            "Condition": {"Bool": {"AWS:securetransport": ["true"]}},
        }));
        rewritten["Statement"] = rewritten["Statement"][0].take();
        assert!(same(&format!("\u{feff}{written:#}").replace('\n', "\r\n").into(), &rewritten));
    }

    #[test]
    fn what_changes_access_is_a_difference() {
        for extra in [
            json!({"Effect": "Deny"}),
            json!({"Resource": "A"}),
            json!({"Action": "s3:GetObject"}),
            json!({"Principal": "*"}),
        ] {
            assert!(!same(&allow(json!({})), &allow(extra.clone())), "{extra}");
        }
    }

    #[test]
    fn only_white_space_outside_strings_is_dropped() {
        let policy = Policy::from_text("\u{feff} {\r\n\t\"a b\": \"c \\\" d\\\\\", \"a b\": 1 }\n");
        assert_eq!(policy.text(), r#"{"a b":"c \" d\\","a b":1}"#);
    }

    #[test]
    fn a_null_is_dropped_only_where_that_cannot_allow_more() {
        let condition = json!({"StringEquals": {"aws:SourceOrgID": null}});
        let sent = Policy(allow(json!({"Sid": null, "Condition": condition}))).text();
        assert_eq!(parse_json_text(&sent), Ok(allow(json!({"Condition": condition}))));
    }

    #[test]
    fn broken_json_is_reported_with_its_line_and_column() {
        assert!(check(&"{\r\n  \"a\": 1,\r\n}".into()).unwrap_err().contains("line 3 column 1"));
    }
}
