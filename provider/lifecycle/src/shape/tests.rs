use std::collections::{BTreeMap, BTreeSet};

use awsmux_protocol::{Json, Object, Path, unknown};
use schemars::JsonSchema;
use serde_json::json;

use super::*;
use crate::Problems;

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code)]
struct Sample {
    #[schemars(extend("replaces" = true))]
    name: String,
    #[schemars(extend("computed" = true))]
    zone: Option<String>,
    #[schemars(extend("writeOnly" = true))]
    password: Option<String>,
    #[schemars(extend("format" = "json"))]
    document: Option<String>,
    #[schemars(extend("format" = "region"))]
    regions: Option<BTreeSet<String>>,
    tags: Option<BTreeMap<String, String>>,
    group: Option<Group>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code)]
struct Group {
    #[schemars(extend("default" = true))]
    all_supported: bool,
    #[schemars(extend("replaces" = true))]
    size: Option<i32>,
}

fn object(value: Json) -> Object {
    value.as_object().cloned().unwrap()
}

fn changed(actual: Json, wanted: Json) -> Vec<(String, bool)> {
    let changes = Record::of::<Sample>().changes(&object(actual), &object(wanted));
    changes.into_iter().map(|change| (change.path.to_string(), change.replaces)).collect()
}

fn problems(values: Json) -> Vec<String> {
    let mut problems = Problems::default();
    Record::of::<Sample>().validate(&object(values), &Path::default(), &mut problems);
    problems.failures.iter().map(|(path, reason)| format!("{path}: {reason}")).collect()
}

#[test]
fn spelling_order_and_defaults_are_no_difference() {
    let actual = json!({"zone": "a", "document": "{\"a\":1,\"b\":2}", "regions": ["x", "y"], "tags": {}, "group": {"allSupported": true}});
    assert_eq!(
        changed(actual, json!({"document": "\u{feff}{ \"b\": 2,\r\n \"a\": 1 }", "regions": ["y", "x", "y"]})),
        []
    );
}

#[test]
fn a_tag_with_an_empty_value_is_a_difference() {
    assert_eq!(changed(json!({"tags": {"a": "1"}}), json!({"tags": {"a": "1", "b": ""}})), [("tags.b".into(), false)]);
}

#[test]
fn a_nested_property_replaces_even_when_its_parent_is_new_or_unknown() {
    assert_eq!(changed(json!({}), json!({"group": {"size": 1}})), [("group".into(), true)]);
    assert_eq!(changed(json!({}), json!({"group": unknown()})), [("group".into(), true)]);
    assert_eq!(changed(json!({}), json!({"group": {"allSupported": false}})), [("group".into(), false)]);
}

#[test]
fn drift_is_absorbed_and_the_users_text_is_kept() {
    let record = Record::of::<Sample>();
    let mut values = object(json!({"name": "a", "password": "p", "document": "{ }", "group": {"size": 1}}));
    let mut actual =
        object(json!({"name": "a", "zone": "z", "document": "{}", "group": {"size": 2, "allSupported": true}}));
    record.fill_unreported(&mut actual, &values);
    record.absorb(&mut values, &actual);
    assert_eq!(values, object(json!({"name": "a", "password": "p", "document": "{ }", "group": {"size": 2}})));
}

#[test]
fn problems_name_the_path_and_the_remedy() {
    assert_eq!(
        problems(
            json!({"name": "a", "group": {"all_supported": true, "size": "3"}, "regions": [unknown(), "EU-west-1"]})
        ),
        [
            "group.all_supported: unknown property; did you mean `allSupported`?",
            "group.size: expected an integer, got a string; write it without quotes",
            "regions[1]: not a region's name; did you mean \"eu-west-1\"?",
        ]
    );
    assert_eq!(problems(json!({"name": "a", "group": {"size": 1e12}})), ["group.size: must be at most 2147483647"]);
}
