//! The steps of Check that all kinds of resource share.

use awsmux_protocol::{Object, Path};

use crate::autoname::Naming;
use crate::concurrency::with_concurrency;
use crate::place::PlaceInputs;
use crate::run::Run;
use crate::shape::Record;
use crate::tags::{TAGS, TAGS_ALL};
use crate::{Descriptor, Problems};

/// A type's own inputs and those that every resource has.
pub(crate) fn all_inputs(descriptor: &Descriptor) -> Record {
    with_concurrency(&descriptor.inputs).and(&Record::of::<PlaceInputs>())
}

/// Checks each property by itself. Hidden inputs come back after an import; they are made anew.
pub(crate) fn check_shape(descriptor: &Descriptor, inputs: &Record, news: &mut Object) -> Problems {
    let mut problems = Problems::default();
    news.retain(|name, _| !(name.starts_with("__") || name == TAGS_ALL && descriptor.is_tagged()));
    let mut rest = news.clone();
    for (name, advice) in descriptor.traits.refused {
        if rest.remove(*name).is_some() {
            problems.add(Path::of(name), format!("not supported; {advice}"));
        }
    }
    inputs.validate(&rest, &Path::default(), &mut problems);
    problems
}

impl Run {
    /// Adds the name and the merged tags to inputs that have passed [`check_shape`].
    pub(crate) fn complete(
        &self,
        descriptor: &Descriptor,
        naming: &Naming,
        olds: &Object,
        news: &mut Object,
        problems: &mut Problems,
    ) {
        if let Some(autoname) = &descriptor.traits.autoname {
            autoname.apply(naming, olds, news, problems);
        }
        if descriptor.is_tagged() {
            let own = news.get(TAGS);
            for key in own.and_then(|tags| tags.as_object()).into_iter().flat_map(Object::keys) {
                if key.starts_with("aws:") {
                    problems.add(Path::of(TAGS).key(key), "keys that start with aws: are reserved for AWS");
                }
            }
            news.insert(TAGS_ALL.into(), self.config.tags.merged(own));
        }
    }

    /// Inputs or outputs as a handler sees them: `tags` holds all the tags that are ours.
    pub(crate) fn handler_view(&self, descriptor: &Descriptor, values: &Object) -> Object {
        let mut view = values.clone();
        if descriptor.is_tagged() {
            let all = view.remove(TAGS_ALL).or_else(|| view.remove(TAGS));
            let known = !all.as_ref().is_some_and(awsmux_protocol::is_unknown);
            view.insert(TAGS.into(), if known { self.config.tags.ours(all.as_ref()).into() } else { all.into() });
        }
        view
    }
}
