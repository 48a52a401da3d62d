//! What random inputs do not show: AWS's defaults and rewrites, on real types.

use awsmux_lifecycle::{Handler, Problems};
use awsmux_protocol::{Json, Object};
use serde_json::json;

use crate::catalog::Entry;
use crate::model::Chosen;
use crate::typed::Typed;
use crate::untyped::Untyped;

fn typed(name: &str) -> Typed {
    Typed::new(Entry::find(&format!("AWS::{name}")).unwrap())
}

fn object(value: Json) -> Object {
    value.as_object().cloned().unwrap()
}

/// The paths that differ, with `!` after those that replace.
fn diff(handler: &dyn Handler, state: &Object, wanted: Json) -> Vec<String> {
    let changes = handler.changes(state, &object(wanted));
    changes.iter().map(|change| format!("{}{}", change.path, if change.replaces { "!" } else { "" })).collect()
}

fn refreshed(typed: &Typed, written: &Json, model: Json) -> Object {
    typed.observe(&object(model), Some(&object(written.clone()))).inputs
}

#[test]
fn a_default_of_aws_is_no_diff_and_stays_but_a_written_value_is_removed() {
    let (queue, model) = (typed("SQS::Queue"), json!({"DelaySeconds": 5, "VisibilityTimeout": 30, "FifoQueue": false}));
    let state = refreshed(&queue, &json!({"delaySeconds": 5}), model.clone());
    assert_eq!(state["visibilityTimeout"], 30);
    assert!(diff(&queue, &state, json!({"delaySeconds": 5})).is_empty());
    assert!(diff(&queue, &state, json!({"delaySeconds": 5, "fifoQueue": false})).is_empty());
    assert_eq!(diff(&queue, &state, json!({})), ["delaySeconds"]);
    let patch = queue.model.patch(&object(model), (&state, Chosen::of(&state)), &Object::new(), |_| false);
    assert_eq!(patch, [json!({"op": "remove", "path": "/DelaySeconds"})]);
}

#[test]
fn a_rewritten_create_only_value_replaces_neither_after_a_refresh_nor_after_an_import() {
    let (zone, written, model) =
        (typed("Route53::HostedZone"), json!({"name": "Example.com"}), json!({"Name": "example.com."}));
    assert!(diff(&zone, &refreshed(&zone, &written, model.clone()), written.clone()).is_empty());
    let imported = zone.observe(&object(model), None).inputs;
    assert!(diff(&zone, &imported, written).is_empty());
    assert_eq!(diff(&zone, &imported, json!({"name": "example.org"})), ["name!"]);
}

#[test]
fn policies_are_compared_by_meaning_and_sent_as_objects() {
    let key = typed("KMS::Key");
    let policy = |action| json!({"Statement": [{"Action": action, "Principal": {"AWS": "111111111111"}}]});
    let state = object(json!({"keyPolicy": policy(json!(["kms:*"])).to_string()}));
    assert!(diff(&key, &state, json!({"keyPolicy": policy(json!("kms:*"))})).is_empty());
    assert_eq!(diff(&key, &state, json!({"keyPolicy": policy(json!("kms:Sign"))})), ["keyPolicy"]);
    assert_eq!(key.model.desired_state(&state)["KeyPolicy"], policy(json!(["kms:*"])));
}

#[test]
fn empty_objects_are_branches_that_differ_and_drift() {
    let (acl, written) = (typed("WAFv2::WebACL"), json!({"defaultAction": {"allow": {}}}));
    let both = ["defaultAction.allow", "defaultAction.block"];
    assert_eq!(diff(&acl, &object(written.clone()), json!({"defaultAction": {"block": {}}})), both);
    assert_eq!(diff(&acl, &refreshed(&acl, &written, json!({"DefaultAction": {"Block": {}}})), written), both);
}

#[test]
fn a_recursive_type_is_recased_and_checked_at_every_depth() {
    let acl = typed("WAFv2::WebACL");
    let nested = |leaf| {
        object(
            json!({"rules": [{"statement": {"notStatement": {"statement": {"notStatement": {"statement": leaf}}}}}]}),
        )
    };
    let model = Json::from(acl.model.desired_state(&nested(json!({"geoMatchStatement": {"countryCodes": ["NL"]}}))));
    let pointer = "/Rules/0/Statement/NotStatement/Statement/NotStatement/Statement/GeoMatchStatement/CountryCodes";
    assert_eq!(model.pointer(pointer), Some(&json!(["NL"])));
    let mut problems = Problems::default();
    acl.validate(&nested(json!({"geoMatchStatment": {}})), &mut problems);
    assert!(problems.lines().concat().contains("did you mean `geoMatchStatement`?"), "{:?}", problems.lines());
}

#[test]
fn a_patch_of_tags_keeps_those_that_are_not_ours() {
    let model = json!({"HostedZoneTags": [{"Key": "aws:owner", "Value": "x"}, {"Key": "old", "Value": "1"}]});
    let (old, new) = (object(json!({"tags": {"old": "1"}})), object(json!({"tags": {}})));
    let patch = typed("Route53::HostedZone")
        .model
        .patch(&object(model), (&old, Chosen::of(&old)), &new, |key| key == "aws:owner");
    assert_eq!(
        patch,
        [json!({"op": "replace", "path": "/HostedZoneTags", "value": [{"Key": "aws:owner", "Value": "x"}]})]
    );
}

#[test]
fn a_compound_identifier_needs_all_its_parts() {
    let stream = typed("Logs::LogStream");
    assert_eq!(stream.id_of(&object(json!({"logGroupName": "g", "logStreamName": "s"}))).as_deref(), Some("g|s"));
    assert_eq!(stream.id_of(&object(json!({"logGroupName": "g"}))), None);
}

#[test]
fn an_untyped_resource_takes_marks_from_the_catalog_and_from_the_user() {
    let inputs = |name: &str, value: u8| json!({"typeName": name, "properties": {"QueueName": value, "Own": {"Id": value}}, "createOnlyProperties": ["/properties/Own/Id"]});
    let changed = |name| diff(&Untyped::default(), &object(inputs(name, 1)), inputs(name, 2));
    assert_eq!(changed("AWS::SQS::Queue"), ["properties.Own.Id!", "properties.QueueName!"]);
    assert_eq!(changed("Acme::New::Thing"), ["properties.Own.Id!", "properties.QueueName"]);
}
