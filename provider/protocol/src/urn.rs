//! Resource URNs: `urn:pulumi:<stack>::<project>::<parent types$><type>::<name>`.

/// A URN's parts. Old engines send the type and the name in no other way.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Urn(String);

impl Urn {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn type_token(&self) -> &str {
        self.part(2).rsplit('$').next().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.part(3)
    }

    fn part(&self, index: usize) -> &str {
        self.0.splitn(4, "::").nth(index).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_the_separator() {
        let urn = Urn::new("urn:pulumi:dev::app::my:index:Parent$awsmux:cfg:Rule::a::b");
        assert_eq!((urn.type_token(), urn.name()), ("awsmux:cfg:Rule", "a::b"));
    }
}
