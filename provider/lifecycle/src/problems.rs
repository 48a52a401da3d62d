//! What Check has to say about a resource's inputs.

use awsmux_protocol::{Object, Path, has_unknown};

#[derive(Default)]
pub struct Problems {
    pub(crate) failures: Vec<(Path, String)>,
    pub(crate) warnings: Vec<(Path, String)>,
}

impl Problems {
    /// Write the names of other properties in backticks: a preview drops a problem that names an unknown one.
    pub fn add(&mut self, path: Path, reason: impl Into<String>) {
        self.failures.push((path, reason.into()));
    }

    pub fn warn(&mut self, path: Path, reason: impl Into<String>) {
        self.warnings.push((path, reason.into()));
    }

    /// Adds a problem with a top-level property if `wrong` holds.
    pub fn add_if(&mut self, wrong: bool, property: &str, reason: &str) {
        if wrong {
            self.add(Path::of(property), reason);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.failures.is_empty()
    }

    /// The failures, as `path: reason`.
    pub fn lines(&self) -> Vec<String> {
        self.failures.iter().map(|(path, reason)| format!("{path}: {reason}")).collect()
    }

    /// Takes over those of `found` that no unknown value can have caused. The rest return in the real run.
    pub(crate) fn extend_known(&mut self, found: Problems, inputs: &Object) {
        let unknown: Vec<_> = inputs.iter().filter(|(_, value)| has_unknown(value)).map(|(name, _)| name).collect();
        let is_certain = |(path, reason): &(Path, String)| {
            !unknown.iter().any(|name| path.root() == *name || reason.contains(&format!("`{name}`")))
        };
        self.failures.extend(found.failures.into_iter().filter(is_certain));
        self.warnings.extend(found.warnings.into_iter().filter(is_certain));
    }
}
