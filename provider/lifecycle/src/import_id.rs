//! Import ids: `<id>[@<region>[@<session>]]`, with an `@` in the id written as `%40`.

use std::fmt;

#[derive(Debug, PartialEq)]
pub(crate) struct ImportId {
    pub id: String,
    pub region: Option<String>,
    pub session: Option<String>,
}

impl ImportId {
    pub(crate) fn parse(text: &str) -> Self {
        let mut parts = text.trim().splitn(3, '@');
        // `%2540` is a literal `%40`. Any other `%` stands for itself, so that ids need no other escapes.
        let id = parts.next().unwrap_or_default().split("%2540").map(|part| part.replace("%40", "@"));
        let mut next = || parts.next().filter(|part| !part.is_empty()).map(str::to_owned);
        Self { id: id.collect::<Vec<_>>().join("%40"), region: next(), session: next() }
    }
}

impl fmt::Display for ImportId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id.replace("%40", "%2540").replace('@', "%40"))?;
        match (&self.region, &self.session) {
            (region, Some(session)) => write!(f, "@{}@{session}", region.as_deref().unwrap_or_default()),
            (Some(region), None) => write!(f, "@{region}"),
            (None, None) => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::option;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_import_id_survives_printing(
            id in "([a-z@%:/]|%40){1,8}",
            region in option::of("eu-west-[1-3]"),
            session in option::of("[a-z@%:,=]{1,8}"),
        ) {
            let import = ImportId { id, region, session };
            prop_assert_eq!(ImportId::parse(&import.to_string()), import);
        }

        #[test]
        fn any_text_gives_an_import_id_that_prints_as_itself(text in "([@%]|25|40|\\PC){0,24}") {
            let import = ImportId::parse(&text);
            prop_assert!(import.region.as_ref().is_none_or(|region| !region.contains('@')));
            prop_assert_eq!(ImportId::parse(&import.to_string()).id.trim().to_owned(), import.id.trim());
        }
    }

    #[test]
    fn only_the_first_two_at_signs_split() {
        let import = ImportId::parse("ops%40example@@arn:aws:iam::111111111111:role/a@b");
        assert_eq!((import.id.as_str(), import.region), ("ops@example", None));
        assert_eq!(import.session.as_deref(), Some("arn:aws:iam::111111111111:role/a@b"));
    }
}
