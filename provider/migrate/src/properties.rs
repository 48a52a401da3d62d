//! One resource's id, inputs and outputs, as awsmux would have stored them. Our type's shape drives it.
//!
//! Outputs start from the old inputs, not the old outputs: Diff compares the program with outputs, and pulumi-aws's
//! are full of zeros and rewritten text that no program holds.

use awsmux_lifecycle::shape::{Field, Record, Shape};
use awsmux_lifecycle::{Descriptor, Handler, Problems};
use awsmux_protocol::{Json, Object, Path, UNKNOWN};

use crate::export::Entry;
use crate::place::Place;
use crate::value::{any_part, is_reference, is_secret, is_zero, masked_fields, shown};
use crate::{Result, differences};

/// Lists the inputs that pulumi-aws filled in, which are therefore not in the program.
const DEFAULTS: &str = "__defaults";
const TAGS_ALL: &str = "tagsAll";
/// Stands for a secret where an unknown would be read as a change.
const HIDDEN: &str = "\0";

pub struct Converted {
    pub id: String,
    pub inputs: Object,
    pub outputs: Object,
    /// The type's own inputs, less those that say nothing.
    pub settings: Object,
    /// What the program must change, beside `session` and `region`.
    pub advice: Vec<String>,
}

pub fn convert(handler: &dyn Handler, entry: &Entry, place: &Place) -> Result<Converted> {
    let (descriptor, mut advice) = (handler.descriptor(), Vec::new());
    let old_inputs = old_inputs(descriptor, entry, &mut advice);
    let mut fit = Fit::default();
    let mut inputs = fit.record(&descriptor.inputs, &old_inputs, &Path::default());
    if !fit.lacking.is_empty() {
        return Err(fit.lacking.iter().map(|path| refusal(descriptor, path)).collect::<Vec<_>>().join("; "));
    }
    advice.extend(fit.idle.iter().map(|path| format!("remove `{path}`, which sets nothing and which awsmux lacks")));
    differences::check_inputs(&descriptor.token, &inputs)?;

    let old_outputs = entry.properties("outputs");
    let mut actual = Fit::default().record(&descriptor.inputs, &old_outputs, &Path::default());
    descriptor.inputs.prune(&mut actual);
    let mut program =
        Fit { skip_defaults: true, ..Fit::default() }.record(&descriptor.inputs, &old_inputs, &Path::default());
    let generated = descriptor.traits.autoname.as_ref().map(|autoname| &*autoname.property);
    let generated = generated.filter(|name| !program.contains_key(*name));
    if let Some(property) = generated {
        // Check takes the name from the old inputs.
        let name = inputs.get(property).or(actual.get(property)).cloned();
        let name = name.ok_or_else(|| format!("its state has no `{property}`"))?;
        program.insert(property.into(), name.clone());
        inputs.insert(property.into(), name);
    }
    advice.extend(keep_unwritten(handler, &program, &actual, &mut inputs));
    let mut settings = inputs.clone();
    descriptor.inputs.prune(&mut settings);
    validate(handler, &settings)?;

    let mut outputs = inputs.clone();
    descriptor.inputs.fill_computed(&mut outputs, &actual);
    for field in descriptor.inputs.fields.iter().filter(|field| !inputs.contains_key(&field.name)) {
        outputs.extend(field.default.clone().map(|default| (field.name.clone(), default)));
    }
    let id = id(handler, entry, &outputs)?;
    outputs.extend(Fit::default().record(&descriptor.outputs, &old_outputs, &Path::default()));
    differences::add_outputs(&descriptor.token, entry, &place.region, &mut outputs);

    if descriptor.inputs.field("tags").is_some() {
        let all = old_outputs.get(TAGS_ALL).filter(|all| !is_zero(all)).or(inputs.get("tags"));
        let all = all.cloned().unwrap_or_else(|| Object::new().into());
        inputs.insert(TAGS_ALL.into(), all.clone());
        outputs.insert(TAGS_ALL.into(), all);
    }
    inputs.extend(generated.map(|_| ("__randomName".to_owned(), true.into())));
    write_place(place, &mut inputs, &mut outputs);
    Ok(Converted { id, inputs, outputs, settings, advice })
}

fn old_inputs(descriptor: &Descriptor, entry: &Entry, advice: &mut Vec<String>) -> Object {
    let mut inputs = entry.properties("inputs");
    let region = inputs.remove("region").filter(|region| !is_zero(region));
    if let Some((region, name)) = region.zip(differences::region_means(&descriptor.token))
        && inputs.get(name).is_none_or(is_zero)
    {
        inputs.insert(name.into(), region);
        advice.push(format!("rename `region` to `{name}`"));
    }
    if let Some(name) = differences::obsolete_input(&descriptor.token) {
        inputs.entry(name).and_modify(|value| *value = false.into());
    }
    // Without the list, only its form gives a generated name away.
    let suffix = entry.0["inputs"]["name"].as_str().and_then(|name| name.strip_prefix(entry.name())?.strip_prefix('-'));
    if suffix.is_some_and(|suffix| suffix.len() == 7 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit())) {
        inputs.entry(DEFAULTS).or_insert_with(|| vec!["name"].into());
    }
    inputs
}

fn refusal(descriptor: &Descriptor, path: &Path) -> String {
    let advice = descriptor.traits.refused.iter().find(|(name, _)| Path::of(name) == *path);
    let advice = advice.map(|(_, advice)| format!(" ({advice})")).unwrap_or_default();
    format!("it uses `{}`, which awsmux does not take{advice}", path.to_string().escape_debug())
}

/// Finds the values that the program does not give and that we would choose otherwise, such as a recorder's
/// generated name. They stay in `inputs`, and the program has to spell them out.
fn keep_unwritten(handler: &dyn Handler, program: &Object, actual: &Object, inputs: &mut Object) -> Vec<String> {
    let program = masked_fields(program, HIDDEN);
    let changes = |values: &Object| handler.changes(&masked_fields(values, HIDDEN), &program);
    let record = &handler.descriptor().inputs;
    for field in record.fields.iter().filter(|field| is_reset_when_left_out(field)) {
        let is_set = |value: &&Json| !inputs.contains_key(&field.name) && (!is_zero(value) || field.default.is_some());
        let Some(value) = actual.get(&field.name).filter(is_set) else { continue };
        inputs.insert(field.name.clone(), value.clone());
        if !changes(inputs).iter().any(|change| change.path.root() == field.name) {
            inputs.remove(&field.name);
        }
    }
    let changes = changes(inputs);
    let advise = |field: &Field| {
        let mut own = changes.iter().filter(|change| change.path.root() == field.name).peekable();
        own.peek()?;
        let outcome = if own.any(|change| change.replaces) { "REPLACED" } else { "changed" };
        Some(format!("set `{}` to {}, or it will be {outcome}", field.name, shown(inputs.get(&field.name)?)))
    };
    record.fields.iter().filter_map(advise).collect()
}

/// Collections are passed over: other resources may own their items.
fn is_reset_when_left_out(field: &Field) -> bool {
    !(field.computed || field.local || field.write_only || matches!(field.shape, Shape::List { .. } | Shape::Map(_)))
}

/// What Check would refuse cannot be ported.
fn validate(handler: &dyn Handler, inputs: &Object) -> Result<()> {
    let mut problems = Problems::default();
    handler.descriptor().inputs.validate(&masked_fields(inputs, UNKNOWN), &Path::default(), &mut problems);
    if problems.is_empty() && !inputs.values().any(|value| any_part(value, &is_secret)) {
        handler.validate(inputs, &mut problems);
    }
    if problems.is_empty() {
        Ok(())
    } else {
        Err(format!("awsmux would refuse its inputs: {}", problems.lines().join("; ")))
    }
}

/// Ours is the import id. For attachments and routes, pulumi-aws stores another.
fn id(handler: &dyn Handler, entry: &Entry, values: &Object) -> Result<String> {
    let old = entry.text("id").ok_or("its state has no id")?;
    // Where the id is an ARN, the inputs decide only its end.
    let decided = handler.id_of(&masked_fields(values, HIDDEN)).filter(|_| !old.starts_with("arn:"));
    match decided {
        None => Ok(old.into()),
        Some(id) if !id.contains(HIDDEN) => Ok(id),
        Some(id) if wildmatch::WildMatch::new(&id.replace(HIDDEN, "*")).matches(old) => Ok(old.into()),
        Some(_) => Err("its id in awsmux is made from an input that is a secret here; import it instead".into()),
    }
}

fn write_place(place: &Place, inputs: &mut Object, outputs: &mut Object) {
    let Place { handle, region } = place;
    // With no `session` in the old inputs, credentials for another account are an error and not a move.
    inputs.extend(place.session().map(|session| ("session".to_owned(), session.into())));
    inputs.insert("__target".into(), format!("{}:{}:{region}", handle.partition, handle.account).into());
    outputs.insert("session".into(), handle.to_string().into());
    if !region.is_empty() {
        inputs.insert("region".into(), region.as_str().into());
        outputs.insert("region".into(), region.as_str().into());
    }
}

/// Fits pulumi-aws's values to a shape, and notes what has no place in it.
#[derive(Default)]
struct Fit {
    /// Keep only what the program wrote.
    skip_defaults: bool,
    lacking: Vec<Path>,
    /// Lacking, but empty or false.
    idle: Vec<Path>,
}

impl Fit {
    fn record(&mut self, record: &Record, values: &Object, path: &Path) -> Object {
        let defaults = values.get(DEFAULTS).and_then(Json::as_array);
        let mut fitted = Object::new();
        for (name, value) in values {
            let is_default = defaults.is_some_and(|names| names.iter().any(|listed| listed == name));
            match record.field(name) {
                _ if value.is_null() || name.starts_with("__") || name == TAGS_ALL => {}
                Some(_) if is_default && self.skip_defaults => {}
                Some(field) => {
                    let value = self.value(&field.shape, value, &path.key(name));
                    fitted.extend((!value.is_null()).then(|| (name.clone(), value)));
                }
                None if is_default => {}
                None if is_zero(value) => self.idle.push(path.key(name)),
                None => self.lacking.push(path.key(name)),
            }
        }
        fitted
    }

    /// Between v6 and v7, some lists of one became objects and some strings became numbers.
    fn value(&mut self, shape: &Shape, value: &Json, path: &Path) -> Json {
        match (shape, value) {
            _ if is_secret(value) => value.clone(),
            (Shape::Text(_), _) if is_reference(value) => value["id"].clone(),
            (Shape::Record(record), Json::Object(fields)) => self.record(record, fields, path).into(),
            (Shape::Record(_), Json::Array(items)) if items.len() <= 1 => self.value(shape, &value[0], path),
            (Shape::List { item, .. }, Json::Array(items)) => {
                let given = items.iter().enumerate().filter(|(_, value)| !value.is_null());
                given.map(|(index, value)| self.value(item, value, &path.index(index))).collect()
            }
            (Shape::List { item, .. }, Json::Object(_)) => vec![self.value(item, value, path)].into(),
            (Shape::Integer(_) | Shape::Boolean, Json::String(text)) if text.is_empty() => Json::Null,
            (Shape::Integer(_) | Shape::Boolean, Json::String(text)) => text.parse().unwrap_or_else(|_| value.clone()),
            _ => value.clone(),
        }
    }
}
