//! `ignoreChanges`. The engine applies it to the old inputs; we diff against outputs, so we apply it to those.

use awsmux_protocol::{Json, Object, Path, Segment};

use crate::shape::Record;
use crate::tags::{TAGS, TAGS_ALL};

/// Gives each ignored property of `news` the value that it has in `olds`.
pub(crate) fn ignore_changes(inputs: &Record, patterns: &[String], olds: &Object, news: &mut Object) {
    for path in patterns.iter().filter_map(|pattern| Path::parse(pattern)) {
        let Some((_, rest)) = path.segments().split_first() else { continue };
        let fields = inputs.fields.iter().map(|field| field.name.as_str());
        for name in fields.filter(|name| path.root() == *name || path.root() == "*") {
            restore_key(olds, news, name, rest);
            // Ignoring `tags` as a whole still lets default tags change.
            if name == TAGS && !rest.is_empty() {
                restore_key(olds, news, TAGS_ALL, rest);
            }
        }
    }
}

fn restore_key(olds: &Object, news: &mut Object, key: &str, rest: &[Segment]) {
    match (olds.get(key), news.get_mut(key)) {
        (Some(old), _) if rest.is_empty() => drop(news.insert(key.to_owned(), old.clone())),
        (None, _) if rest.is_empty() => drop(news.remove(key)),
        (old, Some(new)) => restore(old.unwrap_or(&Json::Null), new, rest),
        (_, None) => {}
    }
}

fn restore(old: &Json, new: &mut Json, path: &[Segment]) {
    let Some((first, rest)) = path.split_first() else {
        return *new = old.clone();
    };
    let is_wildcard = *first == Segment::Key("*".into());
    match (new, first) {
        (Json::Object(news), Segment::Key(key)) => {
            let olds = old.as_object().cloned().unwrap_or_default();
            let keys = if is_wildcard { olds.keys().chain(news.keys()).cloned().collect() } else { vec![key.clone()] };
            keys.iter().for_each(|key| restore_key(&olds, news, key, rest));
        }
        (Json::Array(news), _) => {
            let pairs = old.as_array().into_iter().flatten().zip(news).enumerate();
            for (_, (old, new)) in pairs.filter(|(at, _)| is_wildcard || *first == Segment::Index(*at)) {
                restore(old, new, rest);
            }
        }
        _ => {}
    }
}
