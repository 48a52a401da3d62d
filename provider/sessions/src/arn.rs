//! Amazon Resource Names and account ids.

use crate::Partition;

pub fn is_account_id(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[derive(Debug, PartialEq)]
pub struct Arn<'a> {
    pub partition: Partition,
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    /// The error says what is wrong, and never repeats the text: it may be secret.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        if text.trim() != text {
            return Err("remove the white space around the ARN".into());
        }
        let parts: Vec<_> = text.splitn(6, ':').collect();
        let ["arn", partition, service, region, account, resource] = parts[..] else {
            return Err("an ARN looks like arn:aws:<service>:<region>:<account>:<resource>".into());
        };
        let partition = Partition::named(partition).ok_or("its partition is unknown; most ARNs start with arn:aws:")?;
        if service.is_empty() || resource.is_empty() {
            return Err("an ARN needs a service and a resource".into());
        }
        if !(account.is_empty() || account == "aws" || is_account_id(account)) {
            return Err("the account in an ARN has 12 digits".into());
        }
        Ok(Self { partition, service, region, account, resource })
    }

    pub fn parse_role(text: &'a str) -> Result<Self, String> {
        const EXAMPLE: &str = "a role's ARN looks like arn:aws:iam::123456789012:role/Name";
        if !text.trim().starts_with("arn:") {
            return Err(EXAMPLE.into());
        }
        let arn = Self::parse(text).map_err(|cause| format!("{cause}; {EXAMPLE}"))?;
        let named = arn.resource.strip_prefix("role/").is_some_and(Self::is_role_name);
        let is_role = named && arn.service == "iam" && arn.region.is_empty() && is_account_id(arn.account);
        if is_role { Ok(arn) } else { Err(EXAMPLE.into()) }
    }

    /// Whether this is a role's name, with or without its path.
    pub fn is_role_name(text: &str) -> bool {
        let (path, name) = text.rsplit_once('/').unwrap_or(("", text));
        (1..=64).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c))
            && path.chars().all(|c| c.is_ascii_graphic())
    }

    pub fn of_role(partition: Partition, account: &str, name: &str) -> String {
        format!("arn:{partition}:iam::{account}:role/{}", name.trim_start_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn role_names_may_hold_punctuation_and_a_path() {
        let arn = Arn::parse_role("arn:aws-cn:iam::123456789012:role/team/a@b=c,d+e").expect("valid");
        assert_eq!((arn.partition.name(), arn.account), ("aws-cn", "123456789012"));
    }

    #[test]
    fn what_is_not_a_role_is_refused() {
        for text in [
            "arn:aws:iam::123456789012:user/a",
            "arn:aws:iam::12345678901:role/a",
            "arn:aws:iam:123456789012:role/a",
            "arn:aws:sts::123456789012:assumed-role/a/b",
            "arn:aws:iam::123456789012:role/",
            "arn:aws:iam::123456789012:role/a\n",
        ] {
            assert!(Arn::parse_role(text).is_err(), "{text}");
        }
    }
}
