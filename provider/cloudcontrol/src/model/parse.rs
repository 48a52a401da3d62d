//! Reads a registry schema into forms.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use awsmux_lifecycle::shape::Bounds;
use awsmux_protocol::Json;

use super::form::{Form, Layout, Member, Order, TextRules};
use crate::catalog::texts;
use crate::names::{self, Taken, TypeNames};
use crate::pattern::Pattern;

/// Ends a cycle of references that passes through no object.
const DEEPEST: usize = 8;
/// Properties that are left as JSON. Each has about 580 nested types, and compiling the Go package that holds them
/// all takes more than 9 GiB.
const TOO_LARGE: &[(&str, &str)] = &[
    ("AWS::QuickSight::Analysis", "Definition"),
    ("AWS::QuickSight::Dashboard", "Definition"),
    ("AWS::QuickSight::Template", "Definition"),
];

pub(crate) fn parse(schema: &Json, names: TypeNames) -> Layout {
    let mut parser = Parser { schema, names, layouts: HashMap::new() };
    // Branches at the top only add rules about which properties go together.
    let members = parser.members(&[schema], "", true);
    Layout { name: String::new(), description: description(&[schema]), members }
}

struct Parser<'a> {
    schema: &'a Json,
    names: TypeNames,
    /// By the nodes that they come from. One that is still empty is being built.
    layouts: HashMap<Vec<*const Json>, Arc<OnceLock<Arc<Layout>>>>,
}

/// All that a schema says about one value: its own node, those that it refers to, and their branches.
#[derive(Default)]
struct Nodes<'a> {
    all: Vec<&'a Json>,
    /// The first definition on the way that is not a branch.
    definition: Option<&'a str>,
}

impl<'a> Parser<'a> {
    fn gather(&self, node: &'a Json, in_branch: bool, nodes: &mut Nodes<'a>) {
        if nodes.all.iter().any(|known| std::ptr::eq(*known, node)) {
            return;
        }
        nodes.all.push(node);
        if let Some(pointer) = node["$ref"].as_str() {
            nodes.definition = nodes.definition.or(pointer.rsplit('/').next().filter(|_| !in_branch));
            if let Some(target) = self.schema.pointer(pointer.trim_start_matches('#')) {
                self.gather(target, in_branch, nodes);
            }
        }
        for keyword in ["allOf", "oneOf", "anyOf"] {
            for branch in node[keyword].as_array().into_iter().flatten() {
                self.gather(branch, in_branch || keyword != "allOf", nodes);
            }
        }
    }

    fn nodes(&self, sources: &[&'a Json]) -> Nodes<'a> {
        let mut nodes = Nodes::default();
        sources.iter().for_each(|source| self.gather(source, false, &mut nodes));
        nodes
    }

    fn form(&mut self, nodes: &Nodes<'a>, hint: &str, depth: usize) -> Form {
        let (hint, mut all) = (nodes.definition.unwrap_or(hint), nodes.all.clone());
        // Some properties still take the free-form JSON of their first release beside their real form.
        if all.iter().any(|node| has_entries(&node["properties"]) || node["items"].is_object()) {
            all.retain(|node| node["format"] != "json" || !node["type"].is_array());
        }
        let kinds: BTreeSet<_> = all.iter().flat_map(|node| kinds(node)).filter(|kind| *kind != "null").collect();
        let stated = |keyword: &str| all.iter().find_map(|node| node.get(keyword));
        // The limits of one branch say nothing about the others.
        let is_plain = all.iter().all(|node| node.get("oneOf").or(node.get("anyOf")).is_none());
        let rule = |keyword: &str| stated(keyword).filter(|_| is_plain);
        let bounds = |min, max| Bounds { min: rule(min).and_then(Json::as_f64), max: rule(max).and_then(Json::as_f64) };
        match Vec::from_iter(kinds)[..] {
            _ if depth > DEEPEST => Form::Any,
            ["boolean"] => Form::Boolean,
            ["integer"] => Form::Integer(bounds("minimum", "maximum")),
            ["number"] | ["integer", "number"] => Form::Number(bounds("minimum", "maximum")),
            ["string"] => Form::Text(Arc::new(TextRules {
                choices: rule("enum").into_iter().flat_map(texts).map(str::to_owned).collect(),
                bounds: bounds("minLength", "maxLength"),
                pattern: rule("pattern").and_then(Json::as_str).map(Pattern::new),
            })),
            ["array"] => {
                let items: Vec<_> = all.iter().filter_map(|node| node.get("items")).collect();
                let order = match stated("insertionOrder").and_then(Json::as_bool) {
                    Some(true) => Order::Matters,
                    Some(false) => Order::Free,
                    None => Order::Unstated,
                };
                let item = Box::new(self.form(&self.nodes(&items), &format!("{hint}Item"), depth + 1));
                Form::List { item, order, length: bounds("minItems", "maxItems") }
            }
            ["object"] => self.object(&all, hint, depth),
            ["object", "string"] => Form::Document { any_text: true },
            _ => Form::Any,
        }
    }

    fn object(&mut self, all: &[&'a Json], hint: &str, depth: usize) -> Form {
        let patterned =
            all.iter().filter_map(|node| node["patternProperties"].as_object()).flat_map(|all| all.values());
        let additional = all.iter().map(|node| &node["additionalProperties"]).filter(|node| node.is_object());
        let entries: Vec<_> = patterned.chain(additional).collect();
        let declaring: Vec<_> = all.iter().copied().filter(|node| has_entries(&node["properties"])).collect();
        match (declaring.is_empty(), entries.is_empty()) {
            (true, false) => Form::Map(Box::new(self.form(&self.nodes(&entries), &format!("{hint}Value"), depth + 1))),
            (false, true) => self.layout(&declaring, hint),
            _ => Form::Document { any_text: false },
        }
    }

    /// The branches of a union become one layout with all their members. AWS judges which go together.
    fn layout(&mut self, declaring: &[&'a Json], hint: &str) -> Form {
        let key: Vec<_> = declaring.iter().map(|node| std::ptr::from_ref(*node)).collect();
        if let Some(slot) = self.layouts.get(&key) {
            return slot.get().map_or_else(|| Form::Again(slot.clone()), |layout| Form::Object(layout.clone()));
        }
        let slot = self.layouts.entry(key).or_default().clone();
        let name = self.names.claim(hint);
        let members = self.members(declaring, hint, false);
        Form::Object(
            slot.get_or_init(|| Arc::new(Layout { name, description: description(declaring), members })).clone(),
        )
    }

    fn members(&mut self, declaring: &[&'a Json], hint: &str, top_level: bool) -> Vec<Member> {
        let mut sources: BTreeMap<&str, Vec<&Json>> = BTreeMap::new();
        for (aws, node) in declaring.iter().filter_map(|node| node["properties"].as_object()).flatten() {
            sources.entry(aws).or_default().push(node);
        }
        // Where two want one name, it goes to the one that needs the least change.
        let mut sources: Vec<_> =
            sources.into_iter().map(|(aws, s)| (names::property(aws, top_level), aws, s)).collect();
        sources.sort_by_key(|(name, aws, _)| name.get(1..) != aws.get(1..));
        let mut taken = Taken::default();
        let member = |(name, aws, sources): (String, &str, Vec<&'a Json>)| {
            let nodes = self.nodes(&sources);
            let (description, form) = match self.schema["typeName"].as_str() {
                Some(type_name) if top_level && TOO_LARGE.contains(&(type_name, aws)) => (
                    "A JSON object or its text, with keys as AWS spells them.".into(),
                    Form::Document { any_text: false },
                ),
                _ => (description(&nodes.all), self.form(&nodes, &format!("{hint}{aws}"), 0)),
            };
            Member {
                aws: aws.to_owned(),
                name: taken.claim(name),
                description,
                form,
                required: declaring.iter().all(|node| texts(&node["required"]).any(|name| name == aws)),
                default: nodes.all.iter().find_map(|node| node.get("default")).cloned(),
                ..Member::default()
            }
        };
        sources.into_iter().map(member).collect()
    }
}

fn kinds(node: &Json) -> Vec<&str> {
    match &node["type"] {
        Json::String(kind) => vec![kind],
        Json::Null if node.get("properties").or(node.get("patternProperties")).is_some() => vec!["object"],
        Json::Null if node.get("items").is_some() => vec!["array"],
        kinds => texts(kinds).collect(),
    }
}

fn has_entries(node: &Json) -> bool {
    node.as_object().is_some_and(|entries| !entries.is_empty())
}

fn description(nodes: &[&Json]) -> String {
    nodes.iter().find_map(|node| node["description"].as_str()).unwrap_or_default().trim().replace("``", "`")
}
