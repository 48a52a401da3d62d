//! Tests every type of the catalog with seeded inputs. Marks are taken from the raw schema, not from the model.

mod cases;
mod values;

use std::collections::HashSet;

use awsmux_lifecycle::{Handler, Problems, Registry};
use awsmux_protocol::{Json, Object, Path};

use self::values::Values;
use crate::catalog::{Entry, texts};
use crate::model::{Chosen, Form, steps};
use crate::typed::Typed;

const ROUNDS: u64 = 3;

struct Subject {
    schema: Json,
    typed: Typed,
}

/// What was checked, so that the sweep cannot pass by checking nothing.
#[derive(Debug, Default)]
struct Counts {
    replacements: usize,
    operations: usize,
    names: usize,
}

macro_rules! require {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(format!($($message)*));
        }
    };
}

type Outcome = Result<(), String>;

/// Removes what a schema's pointer selects, and returns it.
fn take(value: &mut Json, steps: &[&str]) -> Vec<Json> {
    match (value, steps) {
        (Json::Array(items), _) => items.iter_mut().flat_map(|item| take(item, steps)).collect(),
        (Json::Object(fields), [last]) => fields.remove(*last).into_iter().collect(),
        (Json::Object(fields), [first, rest @ ..]) => fields.get_mut(*first).map(|v| take(v, rest)).unwrap_or_default(),
        _ => Vec::new(),
    }
}

/// Without order in lists, and without empty objects, which a removal of leaves may leave.
fn canonical(value: &Json) -> Json {
    match value {
        Json::Array(items) => {
            let mut items: Vec<_> = items.iter().map(canonical).collect();
            items.sort_by_cached_key(Json::to_string);
            items.into()
        }
        Json::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| (key.clone(), canonical(value)));
            fields.filter(|(_, value)| value.as_object().is_none_or(|fields| !fields.is_empty())).collect()
        }
        other => other.clone(),
    }
}

impl Subject {
    fn pointers(&self, list: &str) -> Vec<Vec<&str>> {
        texts(&self.schema[list]).map(|pointer| steps(pointer).collect()).collect()
    }

    /// What GetResource would answer after a create.
    fn reported(&self, inputs: &Object) -> Json {
        let mut model = Json::from(self.typed.model.desired_state(inputs));
        self.pointers("writeOnlyProperties").iter().for_each(|steps| drop(take(&mut model, steps)));
        model
    }

    fn is_valid_and_round_trips(&self, inputs: &Object) -> Outcome {
        let mut problems = Problems::default();
        self.typed.descriptor().inputs.validate(inputs, &Path::default(), &mut problems);
        self.typed.validate(inputs, &mut problems);
        require!(problems.is_empty(), "invalid: {:?}", problems.lines());
        let model = self.typed.model.desired_state(inputs);
        require!(model.keys().all(|name| self.schema["properties"].get(name).is_some()), "a name is not AWS's");
        let back = self.typed.normalize(&self.typed.observe(&model, None).inputs);
        require!(back == *inputs, "no round trip: {} became {}", Json::from(inputs.clone()), Json::from(back));
        Ok(())
    }

    fn shows_no_diff(&self, inputs: &Object) -> Outcome {
        require!(self.typed.changes(inputs, inputs).is_empty(), "equal inputs differ");
        let reported = self.reported(inputs);
        let refreshed = self.typed.observe(reported.as_object().unwrap(), Some(inputs)).inputs;
        let drift = self.typed.changes(&refreshed, inputs);
        require!(drift.is_empty(), "a refresh shows {drift:?}");
        let imported = self.typed.observe(reported.as_object().unwrap(), None).inputs;
        let changes = self.typed.changes(&imported, inputs);
        require!(!changes.iter().any(|change| change.replaces), "an import replaces: {changes:?}");
        Ok(())
    }

    fn is_replaced(&self, inputs: &Object, values: &mut Values, counts: &mut Counts) -> Outcome {
        for steps in self.pointers("createOnlyProperties") {
            let mut changed = inputs.clone();
            if values.change(&self.typed.model.layout, &mut changed, &steps) {
                let changes = self.typed.changes(inputs, &changed);
                require!(changes.iter().any(|change| change.replaces), "{steps:?} does not replace: {changes:?}");
                counts.replacements += 1;
            }
        }
        Ok(())
    }

    fn is_patched(&self, old: &Object, values: &mut Values, counts: &mut Counts) -> Outcome {
        let (model, mut new) = (&self.typed.model, old.clone());
        values.vary(&model.layout, &mut new, 0);
        let changes = self.typed.changes(old, &new);
        require!(!changes.iter().any(|change| change.replaces), "an update replaces: {changes:?}");
        if self.schema["handlers"].get("update").is_none() {
            require!(changes.is_empty(), "an update without a handler");
            return Ok(());
        }
        let mut document = self.reported(old);
        let read_only = self.pointers("readOnlyProperties");
        read_only.iter().filter(|steps| steps.len() == 1).for_each(|steps| document[steps[0]] = "AWS's".into());
        let patch = model.patch(document.as_object().unwrap(), (old, Chosen::of(old)), &new, |_| false);
        counts.operations += patch.len();
        let create_only = self.pointers("createOnlyProperties");
        for path in patch.iter().map(|operation| operation["path"].as_str().unwrap()) {
            let steps: Vec<_> = path.split('/').skip(1).filter(|s| *s != "-" && s.parse::<usize>().is_err()).collect();
            require!(!read_only.iter().chain(&create_only).any(|fixed| steps.starts_with(fixed)), "touches {path}");
        }
        let (mut before, patch) = (document.clone(), Json::from(patch));
        let operations: json_patch::Patch = serde_json::from_value(patch.clone()).unwrap();
        json_patch::patch(&mut document, &operations).map_err(|cause| format!("{cause}: {patch}"))?;
        let mut expected = Json::from(model.desired_state(&new));
        for steps in read_only.iter().chain(&create_only) {
            let (was, is) = (take(&mut before, steps), take(&mut document, steps));
            require!(canonical(&was.into()) == canonical(&is.into()), "{patch} changes {steps:?}");
            take(&mut expected, steps);
        }
        require!(canonical(&document) == canonical(&expected), "{patch} gives {document}, not {expected}");
        Ok(())
    }

    fn is_named_within_its_limits(&self, counts: &mut Counts) -> Outcome {
        let Some(autoname) = &self.typed.descriptor().traits.autoname else { return Ok(()) };
        let Form::Text(rules) = &self.typed.model.layout.member(&autoname.property).unwrap().form else { panic!() };
        for resource in ["web", "My_Service.logs-eu-west-1", &"long-name".repeat(40)] {
            let name = autoname.seeded(resource, b"seed");
            require!(rules.bounds.max.is_none_or(|max| name.len() as f64 <= max), "{name} is too long");
            require!(rules.bounds.min.is_none_or(|min| name.len() as f64 >= min), "{name} is too short");
            let verdict = rules.pattern.as_ref().and_then(|pattern| pattern.matches(&name));
            require!(verdict != Some(false), "{name} does not match {}", rules.pattern.as_ref().unwrap().text);
        }
        counts.names += 1;
        Ok(())
    }

    fn sweep(&self, counts: &mut Counts) -> Outcome {
        for seed in 0..ROUNDS {
            let mut values = Values(fastrand::Rng::with_seed(seed));
            let inputs = values.object(&self.typed.model.layout, 0);
            self.is_valid_and_round_trips(&inputs)?;
            self.shows_no_diff(&inputs)?;
            self.is_replaced(&inputs, &mut values, counts)?;
            self.is_patched(&inputs, &mut values, counts)?;
        }
        self.is_named_within_its_limits(counts)
    }
}

#[test]
fn every_type_round_trips_compares_replaces_and_patches() {
    let (mut counts, mut failures) = (Counts::default(), Vec::new());
    for entry in Entry::all() {
        if let Err(failure) = (Subject { schema: entry.schema(), typed: Typed::new(entry) }).sweep(&mut counts) {
            failures.push(format!("{}: {failure:.600}", entry.type_name()));
        }
    }
    println!("{} types: {counts:?}", Entry::all().count());
    assert!(failures.is_empty(), "{} types fail:\n{}", failures.len(), failures.join("\n"));
    assert!(counts.replacements > 5000 && counts.operations > 5000 && counts.names > 700, "{counts:?}");
}

#[test]
fn the_schema_has_every_type_under_names_that_no_sdk_confuses() {
    let mut registry = Registry::default();
    crate::register(&mut registry);
    let schema = registry.schema(&["all"]).unwrap();
    let tokens = |section: &str| schema[section].as_object().unwrap().keys().filter(|token| token.contains(":cc/"));
    assert_eq!(tokens("resources").count(), Entry::all().count());
    assert!(Entry::all().count() >= 1800);
    let mut names: HashSet<_> = tokens("resources").map(|token| token.to_lowercase()).collect();
    for token in tokens("types") {
        for suffix in ["", "Args", "ArgsDict", "Input", "Output", "PtrInput", "PtrOutput", "Array", "Map"] {
            assert!(names.insert(format!("{token}{suffix}").to_lowercase()), "{token}{suffix}");
        }
    }
    let small = registry.schema(&["SQS"]).unwrap();
    assert_eq!(small["resources"]["awsmux:cc/sqs:Queue"], schema["resources"]["awsmux:cc/sqs:Queue"]);
    assert!(small["resources"].get("awsmux:cc/sns:Topic").is_none());
    assert!(registry.schema(&["dynamo"]).unwrap_err().to_string().contains("did you mean dynamodb?"));
}
