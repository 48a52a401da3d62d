//! Rewrites a value in the user's spelling wherever it means what the user wrote. What then differs is a difference.

use std::cmp::Reverse;

use awsmux_lifecycle::shape::Policy;
use awsmux_protocol::{Json, Object};

use super::form::{Form, Layout, Member, Order};
use super::wire::document;

/// Where the value comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// An earlier version of the program. All of it counts.
    Program,
    /// AWS, with nothing written behind it: a default or an import. What the user leaves out does not count.
    Chosen,
    /// The same, but a write-only value that we have not seen is taken to be the written one.
    Trusted,
    /// AWS, in answer to what was written. It also lacks what is write-only.
    Reported,
    /// The same below a create-only property. That cannot drift, so a difference is only AWS's spelling, and taking
    /// it for a change would replace the object.
    Immutable,
}

impl Layout {
    fn respell(&self, found: &Object, written: &Object, source: Source) -> Object {
        let lacks = |a, b| self.given(a).any(|(m, value)| value.is_object() && m.of(b).is_none() && is_branch(m));
        // One branch of a union in place of another, as in `{"allow": {}}` and `{"block": {}}`.
        let swapped =
            !matches!(source, Source::Program | Source::Immutable) && lacks(written, found) && lacks(found, written);
        let value = |member: &Member| match (member.of(found), member.of(written)) {
            (found @ Some(Json::Object(_)), None) | (found @ None, Some(Json::Object(_)))
                if swapped && is_branch(member) =>
            {
                found.cloned()
            }
            (found, written) => member.respell(found, written, source),
        };
        self.members.iter().filter_map(|member| Some((member.name.clone(), value(member)?))).collect()
    }
}

fn is_branch(member: &Member) -> bool {
    !(member.is_fixed() || member.holds_fixed || member.write_only || member.holds_write_only)
}

impl Member {
    pub(super) fn respell(&self, found: Option<&Json>, written: Option<&Json>, source: Source) -> Option<Json> {
        let source = if source == Source::Reported && self.create_only { Source::Immutable } else { source };
        let is_answer = matches!(source, Source::Reported | Source::Immutable);
        let trusts = is_answer || source == Source::Trusted;
        // Spelling a default out, or no longer doing so, is no reason to replace.
        let is_default =
            |value| self.default.as_ref() == Some(value) && (self.create_only || source != Source::Program);
        match (found, written) {
            _ if self.read_only => found.cloned(),
            _ if self.write_only && (is_answer || (trusts && found.is_none())) => written.cloned(),
            (Some(found), Some(written)) => Some(self.form.respell(found, written, source, self.transform.as_deref())),
            (Some(found), None) => (source == Source::Program && !is_default(found)).then(|| found.clone()),
            (None, Some(written)) if source == Source::Immutable || is_default(written) => Some(written.clone()),
            (None, Some(written)) if source != Source::Program && says_nothing(written) => Some(written.clone()),
            (None, Some(written @ Json::Object(_))) if trusts && (self.holds_write_only || self.holds_fixed) => {
                Some(self.form.respell(&Object::new().into(), written, source, None)).filter(|kept| !says_nothing(kept))
            }
            (None, _) => None,
        }
    }
}

impl Form {
    fn respell(&self, found: &Json, written: &Json, source: Source, transform: Option<&str>) -> Json {
        match (self, self.layout(), found, written) {
            _ if found == written => written.clone(),
            (_, Some(layout), Json::Object(found), Json::Object(written)) => {
                layout.respell(found, written, source).into()
            }
            _ if source == Source::Immutable => written.clone(),
            (Self::List { item, order, .. }, _, Json::Array(found), Json::Array(written)) => {
                let respell = |found: &Json, written: &Json| item.respell(found, written, source, transform);
                let partners = match (order, source) {
                    (Order::Matters, _) | (Order::Unstated, Source::Program) => by_position(found, written),
                    _ => item.partners(found, written, |found, written| item.same(&respell(found, written), written)),
                };
                let paired = written.iter().zip(&partners).filter_map(|(w, at)| Some(respell(&found[(*at)?], w)));
                let extra = found.iter().enumerate().filter(|(at, _)| !partners.contains(&Some(*at)));
                paired.chain(extra.map(|(_, value)| value.clone())).collect()
            }
            (Self::Map(item), _, Json::Object(found), Json::Object(written)) => {
                let entry = |key, found: &Json| written.get(key).map(|w| item.respell(found, w, source, transform));
                found.iter().map(|(key, value)| (key.clone(), entry(key, value).unwrap_or(value.clone()))).collect()
            }
            _ if same_document(found, written) => written.clone(),
            _ if source != Source::Program && same_scalar(found, written, transform) => written.clone(),
            _ => found.clone(),
        }
    }

    fn same(&self, a: &Json, b: &Json) -> bool {
        a == b || self.only(a, Member::is_input) == self.only(b, Member::is_input)
    }

    /// For each item of `written`, its place in `found`: an equal item, else one that `fits`, else the most alike.
    pub(super) fn partners(
        &self,
        found: &[Json],
        written: &[Json],
        fits: impl Fn(&Json, &Json) -> bool,
    ) -> Vec<Option<usize>> {
        let fixed = |value| self.find(value, |member| member.create_only && !member.write_only && !member.read_only);
        let alike = |a: &Json, b: &Json| a.as_object().into_iter().flatten().filter(|(k, v)| b[k] == **v).count();
        let mut partners = vec![None; written.len()];
        let mut free: Vec<_> = (0..found.len()).collect();
        // An item that says little fits many, so it chooses last.
        let mut turns: Vec<_> = (0..written.len()).collect();
        turns.sort_by_key(|at| Reverse(written[*at].as_object().map_or(0, Object::len)));
        for round in 0..4 {
            for &turn in &turns {
                let (wanted, candidates) = (&written[turn], free.iter().copied());
                let mut candidates = candidates.filter(|at| match round {
                    0 => found[*at] == *wanted,
                    1 => fits(&found[*at], wanted),
                    2 => fixed(&found[*at]) == fixed(wanted),
                    _ => true,
                });
                partners[turn] = partners[turn].or_else(|| match round {
                    0 | 1 => candidates.next(),
                    _ => candidates.min_by_key(|at| Reverse(alike(&found[*at], wanted))),
                });
                free.retain(|at| Some(*at) != partners[turn]);
            }
        }
        partners
    }
}

pub(super) fn by_position(found: &[Json], written: &[Json]) -> Vec<Option<usize>> {
    (0..written.len()).map(|at| (at < found.len()).then_some(at)).collect()
}

/// Handlers leave these out of their answers.
fn says_nothing(value: &Json) -> bool {
    match value {
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.is_empty(),
        other => other == "" || other == false,
    }
}

fn same_document(a: &Json, b: &Json) -> bool {
    let policy = |value| document(value).map(|document| Policy::from_text(document.to_string()));
    policy(a).is_some_and(|a| Some(a) == policy(b))
}

/// `transform` is JSONata, which we do not evaluate. These are the rewrites that nearly all of them describe.
fn same_scalar(found: &Json, written: &Json, transform: Option<&str>) -> bool {
    if let (Some(found), Some(written)) = (found.as_f64(), written.as_f64()) {
        return found == written;
    }
    let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let (found, written) = (text(found), text(written));
    let Some(transform) = transform else { return found == written };
    let folds_case = transform.contains("$lowercase") || transform.contains("$uppercase");
    let fold = |text: String| if folds_case { text.to_lowercase() } else { text };
    let (found, written) = (fold(found), fold(written));
    let is_arn_of = |arn: &str, id: &str| {
        arn.starts_with("arn:") && arn.strip_suffix(id).is_some_and(|rest| rest.ends_with(['/', ':']))
    };
    let is_later_release = || found.strip_prefix(&written).is_some_and(|rest| rest.starts_with('.'));
    found.trim_end_matches('.') == written.trim_end_matches('.')
        || is_arn_of(&found, &written)
        || is_arn_of(&written, &found)
        || (transform.contains(".*\"") && is_later_release())
}
