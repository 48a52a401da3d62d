//! A failure and its remedy.
//!
//! The provider's own advice speaks of stacks and deletes, so the usual failures get other advice here.

use awsmux_sessions::{AwsError, Error, similar_region};
use serde::Serialize;

const TOO_SLOW: &str = "Run again with a longer --timeout. If that fails too, check the network and any proxy.";
const LAST_RESORT: &str = "Run again. If it fails the same way, make the call with the AWS CLI to compare.";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    Credentials,
    Organization,
    Enter,
    Regions,
    Recorder,
}

#[derive(Serialize)]
pub struct Problem {
    pub step: Step,
    pub region: Option<String>,
    /// AWS's error code, if it gave one.
    pub code: Option<String>,
    pub error: String,
    pub remedy: String,
}

impl Problem {
    pub fn new(step: Step, error: &Error) -> Self {
        let Parts { text, answer, advice } = Parts::of(error);
        let remedy = answer.and_then(|answer| remedy_for_denial(step, answer)).or(advice.map(String::from));
        Self {
            step,
            region: None,
            code: answer.map(|answer| answer.code.clone()).filter(|code| !code.is_empty()),
            error: text,
            remedy: remedy.unwrap_or_else(|| default_remedy(step).into()),
        }
    }

    pub fn timed_out(step: Step, error: &Error) -> Self {
        Self { remedy: TOO_SLOW.into(), ..Self::new(step, error) }
    }

    pub fn region_not_enabled(region: &str) -> Self {
        let remedy = match similar_region(region) {
            Some(similar) => format!("Did you mean {similar:?}?"),
            None => "Enable it with `aws account enable-region`, or leave it out of this account's `regions`.".into(),
        };
        let error = "the account has not enabled the region".into();
        Self { step: Step::Regions, region: Some(region.into()), code: None, error, remedy }
    }
}

/// An error taken apart.
struct Parts<'a> {
    text: String,
    answer: Option<&'a AwsError>,
    /// The innermost, which is the most specific.
    advice: Option<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(error: &'a Error) -> Self {
        match error {
            Error::Advised { cause, advice } => {
                let inner = Self::of(cause);
                Self { advice: inner.advice.or(Some(advice)), ..inner }
            }
            Error::Credentials { from, cause } => {
                let inner = Self::of(cause);
                Self { text: format!("cannot get credentials from {from}: {}", inner.text), ..inner }
            }
            other => Self { text: other.to_string(), answer: other.aws(), advice: None },
        }
    }
}

fn remedy_for_denial(step: Step, answer: &AwsError) -> Option<String> {
    if !answer.is_denial() {
        return None;
    }
    let api = answer.api;
    Some(match step {
        Step::Recorder if answer.is_explicit_deny() => {
            "A policy, often a service control policy, denies this. Exempt the role, or leave the region out of `regions`."
                .into()
        }
        _ if answer.is_explicit_deny() => {
            format!("A policy, often a service control policy, denies {api}. Exempt the caller from it.")
        }
        _ if api.starts_with("AssumeRole") => {
            "Check that the role exists and trusts the caller, and that the caller is allowed sts:AssumeRole. An \
             account that was invited has no OrganizationAccountAccessRole: create it, or name another role with \
             --account-role here and `accountRole` in the provider."
                .into()
        }
        Step::Organization => format!(
            "Use the management account or a delegated administrator, with organizations:{api}; or name the accounts."
        ),
        Step::Regions => format!("Allow ec2:{api} for the role, or name the regions with --regions."),
        Step::Recorder => format!("Allow config:{api} for the role."),
        Step::Credentials | Step::Enter => return None,
    })
}

fn default_remedy(step: Step) -> &'static str {
    match step {
        Step::Credentials => "Correct the setting, then check the credentials with `aws sts get-caller-identity`.",
        Step::Enter => "Check the session. The doctor reads no stack's configuration, and so no `credentials` map.",
        Step::Organization | Step::Regions | Step::Recorder => LAST_RESORT,
    }
}
