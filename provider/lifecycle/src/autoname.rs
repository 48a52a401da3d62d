//! Names for resources that are given none.

use awsmux_protocol::rpc::check_request::AutonamingOptions;
use awsmux_protocol::rpc::check_request::autonaming_options::Mode;
use awsmux_protocol::{Json, Object, Path};
use sha2::{Digest, Sha256};

use crate::Problems;

/// A hidden input: the name has a random suffix, so a replacement will get another and cannot collide.
pub(crate) const RANDOM_NAME: &str = "__randomName";
const SUFFIX_LENGTH: usize = 7;

#[derive(Clone, Debug)]
pub struct Autoname {
    pub property: std::borrow::Cow<'static, str>,
    pub max_length: usize,
    /// The characters that a name may hold beside letters and digits.
    pub punctuation: &'static str,
    pub lowercase: bool,
    /// An input that, when given, takes the place of the resource's name before the suffix.
    pub prefix_property: Option<&'static str>,
    /// A boolean input, and what the name must end with when that is true.
    pub ending: Option<(&'static str, &'static str)>,
}

impl Autoname {
    /// The property `name`, made of letters, digits, hyphens and underscores.
    pub const fn name(max_length: usize) -> Self {
        let property = std::borrow::Cow::Borrowed("name");
        Self { property, max_length, punctuation: "-_", lowercase: false, prefix_property: None, ending: None }
    }

    pub(crate) fn apply(&self, request: &Naming, olds: &Object, news: &mut Object, problems: &mut Problems) {
        let property = &*self.property;
        let prefix_of = |inputs: &Object| self.prefix_property.and_then(|name| inputs.get(name)).cloned();
        let prefix = prefix_of(news);
        if news.contains_key(property) {
            let clash = self.prefix_property.filter(|_| prefix.is_some());
            return clash
                .into_iter()
                .for_each(|name| problems.add(Path::of(name), format!("give this or `{property}`, not both")));
        }
        // An import has a name but no prefix, so the name is what is compared.
        let fits = |name: &Json| {
            prefix.as_ref().and_then(Json::as_str).is_none_or(|p| name.as_str().is_some_and(|n| n.starts_with(p)))
        };
        if let Some(name) = olds.get(property).filter(|name| fits(name)) {
            news.insert(property.into(), self.ended(name.clone(), news));
            news.extend(olds.get(RANDOM_NAME).map(|flag| (RANDOM_NAME.to_owned(), flag.clone())));
            return;
        }
        let name = match (&prefix, request.options.map(|options| (options.mode(), &options.proposed_name))) {
            (Some(prefix), _) if awsmux_protocol::is_unknown(prefix) => prefix.clone(),
            (None, Some((Mode::Disable, _))) => {
                return problems.add(Path::of(property), "required, because autonaming is disabled for this stack");
            }
            (None, Some((Mode::Enforce, proposed))) => proposed.as_str().into(),
            (None, Some((Mode::Propose, proposed))) if !proposed.is_empty() => {
                self.fit(proposed, self.max_length).into()
            }
            _ => {
                news.insert(RANDOM_NAME.into(), true.into());
                self.random(request, prefix.as_ref().and_then(Json::as_str)).into()
            }
        };
        news.insert(property.into(), self.ended(name, news));
    }

    fn ended(&self, name: Json, inputs: &Object) -> Json {
        let ending = self.ending.filter(|(flag, _)| inputs.get(*flag).is_some_and(|flag| flag == true));
        match (ending, name) {
            (Some((_, ending)), Json::String(name)) if !name.ends_with(ending) => (name + ending).into(),
            (_, name) => name,
        }
    }

    /// The name that a resource gets by default, given the engine's seed.
    pub fn seeded(&self, resource: &str, seed: &[u8]) -> String {
        self.random(&Naming { name: resource, seed, options: None }, None)
    }

    fn random(&self, request: &Naming, prefix: Option<&str>) -> String {
        let seed = if request.seed.is_empty() { &fastrand::u64(..).to_le_bytes() } else { request.seed };
        let digits: String = Sha256::digest(seed).iter().take(4).map(|byte| format!("{byte:02x}")).collect();
        let suffix = &digits[..SUFFIX_LENGTH.min(self.max_length)];
        if let Some(prefix) = prefix {
            return format!("{prefix}{suffix}");
        }
        let stem = self.fit(request.name, self.max_length.saturating_sub(SUFFIX_LENGTH + 1));
        // Many services refuse two hyphens in a row.
        let stem = stem.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let separator = if stem.is_empty() { None } else { self.punctuation.chars().next() };
        stem.chars().chain(separator).chain(suffix.chars()).collect()
    }

    fn fit(&self, name: &str, length: usize) -> String {
        let name = if self.lowercase { name.to_lowercase() } else { name.to_owned() };
        let allowed = |c: char| c.is_ascii_alphanumeric() || self.punctuation.contains(c);
        let characters =
            name.chars().filter_map(|c| if allowed(c) { Some(c) } else { self.punctuation.chars().next() });
        characters.skip_while(|c| !c.is_ascii_alphanumeric()).take(length).collect()
    }
}

/// What the engine says about naming one resource.
pub(crate) struct Naming<'a> {
    pub name: &'a str,
    pub seed: &'a [u8],
    pub options: Option<&'a AutonamingOptions>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(logical: &str, seed: &[u8]) -> String {
        let mut news = Object::new();
        let request = Naming { name: logical, seed, options: None };
        Autoname::name(20).apply(&request, &Object::new(), &mut news, &mut Problems::default());
        news["name"].as_str().unwrap().to_owned()
    }

    #[test]
    fn the_seed_alone_decides_the_suffix() {
        assert_eq!(name("rule", b"a"), name("rule", b"a"));
        assert_ne!(name("rule", b"a"), name("rule", b"b"));
    }

    #[test]
    fn an_awkward_name_is_made_to_fit() {
        assert_eq!(name("/é my rule: with a long name", b"a"), "my-rule--wit-ca97811");
    }
}
