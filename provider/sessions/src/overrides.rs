//! Environment variables that change how accounts are entered for one run. They are never stored or diffed.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Arn, Error, Result, SessionRef, is_account_id};

const ROLES: &str = "AWSMUX_ROLE_OVERRIDES";
const ACCOUNTS: &str = "AWSMUX_ACCOUNT_OVERRIDES";
const FORGET: &str = "AWSMUX_FORGET_ACCOUNTS";

#[derive(Default)]
pub struct Overrides {
    roles: BTreeMap<String, String>,
    pub(crate) accounts: BTreeMap<String, SessionRef>,
    pub(crate) forgotten: BTreeSet<String>,
}

impl Overrides {
    pub fn from_env() -> Result<Self> {
        let variable = |name| std::env::var(name).unwrap_or_default();
        Self::parse(&variable(ROLES), &variable(ACCOUNTS), &variable(FORGET)).map_err(Error::Refused)
    }

    fn parse(roles: &str, accounts: &str, forget: &str) -> Result<Self, String> {
        let roles = parse_map(ROLES, roles, r#"{"Deploy": "ReadOnly"}"#)?;
        if let Some(name) = roles.iter().flat_map(|(from, to)| [from, to]).find(|name| !is_bare_role(name)) {
            return Err(format!("{ROLES} maps role names to role names, and {name:?} is not one"));
        }
        let mut overrides = Self { roles, ..Self::default() };
        for (account, session) in parse_map(ACCOUNTS, accounts, r#"{"123456789012": "<handle or role ARN>"}"#)? {
            let session = session.parse().map_err(|cause| format!("{ACCOUNTS}, account {account}: {cause}"))?;
            let (SessionRef::Account(reached) | SessionRef::Handle(crate::Handle { account: reached, .. })) = &session;
            if *reached != account {
                return Err(format!("{ACCOUNTS} gives account {account} a session in account {reached}"));
            }
            overrides.accounts.insert(account, session);
        }
        // Commas, white space and a JSON list all work.
        for account in forget.split(|c: char| c.is_whitespace() || ",;[]\"'".contains(c)).filter(|id| !id.is_empty()) {
            if !is_account_id(account) {
                return Err(format!("{FORGET} lists 12-digit account ids, and {account:?} is not one"));
            }
            overrides.forgotten.insert(account.into());
        }
        Ok(overrides)
    }

    /// The role to assume in place of `arn`. A name without a path matches under any path.
    pub(crate) fn role(&self, arn: &str) -> String {
        let replacement = Arn::parse_role(arn).ok().and_then(|role| {
            let path_and_name = role.resource.strip_prefix("role/")?;
            let name = self.roles.get(path_and_name).or_else(|| self.roles.get(path_and_name.rsplit('/').next()?))?;
            Some(Arn::of_role(role.partition, role.account, name))
        });
        replacement.unwrap_or_else(|| arn.to_owned())
    }
}

fn is_bare_role(name: &str) -> bool {
    Arn::is_role_name(name) && !name.starts_with("arn:")
}

fn parse_map(variable: &str, text: &str, example: &str) -> Result<BTreeMap<String, String>, String> {
    if text.trim().is_empty() {
        return Ok(BTreeMap::new());
    }
    serde_json::from_str(text).map_err(|cause| format!("{variable} must be JSON like {example}: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_is_matched_by_name_under_any_path() {
        let overrides = Overrides::parse(r#"{"Deploy": "audit/ReadOnly"}"#, "", "").expect("valid");
        let arn = |name| format!("arn:aws:iam::111111111111:role/{name}");
        assert_eq!(overrides.role(&arn("team/Deploy")), arn("audit/ReadOnly"));
        assert_eq!(overrides.role(&arn("Deploy2")), arn("Deploy2"));
    }

    #[test]
    fn forgotten_accounts_are_read_in_any_list_style() {
        for text in ["111111111111,222222222222", "111111111111 222222222222\n", r#"["111111111111", "222222222222"]"#]
        {
            assert_eq!(Overrides::parse("", "", text).map(|overrides| overrides.forgotten.len()), Ok(2));
        }
    }

    #[test]
    fn an_override_cannot_lead_into_another_account() {
        let error = Overrides::parse("", r#"{"111111111111": "222222222222"}"#, "").err().expect("refused");
        assert!(error.contains("111111111111") && error.contains("222222222222"));
    }
}
