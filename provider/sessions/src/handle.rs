//! Handles: strings that say how to obtain credentials, and for which account.
//!
//! `awsmux1:<partition>:<account>` is followed by comma-separated `key=value` fields: at most one
//! base, then the hops in order, each followed by its options, then a default region. Stacks store
//! handles, so whatever parses today must parse for ever.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::{Arn, Partition, check_region, is_account_id};

const PREFIX: &str = "awsmux1:";
const MAX_HOPS: usize = 64;
/// All but the characters that a shell leaves alone and that separate no fields.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':').remove(b'/').remove(b'@').remove(b'+');

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    pub partition: Partition,
    /// Credentials that turn out to belong to another account are never used.
    pub account: String,
    pub base: Base,
    pub hops: Vec<Hop>,
    pub region: Option<String>,
}

/// Where a chain of credentials starts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Base {
    #[default]
    Provider,
    Profile(String),
    /// An entry of the provider's `credentials` map.
    Credentials(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Hop {
    pub target: HopTarget,
    pub options: RoleOptions,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HopTarget {
    Role(String),
    /// The credentials so far if they belong to this account, else the provider's `accountRole` in it.
    Account(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RoleOptions {
    pub external_id: Option<String>,
    /// The entry of the provider's `credentials` map that holds a secret external id.
    pub external_id_from: Option<String>,
    pub session_name: Option<String>,
    pub duration_seconds: Option<u32>,
    pub source_identity: Option<String>,
    pub tags: BTreeMap<String, String>,
    pub transitive_tag_keys: BTreeSet<String>,
    pub policy: Option<String>,
    pub policy_arns: BTreeSet<String>,
    pub token_file: Option<String>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum HandleError {
    #[error("a session is a Session resource, its handle (awsmux1:...), a role's ARN or a 12-digit account id")]
    Unrecognised,
    #[error("an account id has exactly 12 digits; keep it a string, so that leading zeros survive")]
    AccountId,
    #[error("the handle comes from a newer awsmux; upgrade the provider")]
    Version,
    #[error("{0}")]
    Role(String),
    #[error("the handle is damaged: {0}; pass the Session's `handle` output unchanged")]
    Damaged(String),
}

/// What users may give as `session`.
#[derive(Clone, Debug, PartialEq)]
pub enum SessionRef {
    Handle(Handle),
    /// It becomes a handle once the partition is known.
    Account(String),
}

impl FromStr for SessionRef {
    type Err = HandleError;

    fn from_str(text: &str) -> Result<Self, HandleError> {
        let text = text.trim();
        // The console shows account ids as 1234-5678-9012.
        let digits = text.replace('-', "");
        if text.starts_with("awsmux") {
            text.parse().map(Self::Handle)
        } else if text.starts_with("arn:") {
            let arn = Arn::parse_role(text).map_err(HandleError::Role)?;
            let hop = Hop { target: HopTarget::Role(text.into()), options: RoleOptions::default() };
            Ok(Self::Handle(Handle { hops: vec![hop], ..Handle::of_provider(arn.partition, arn.account) }))
        } else if is_account_id(&digits) {
            Ok(Self::Account(digits))
        } else if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            Err(HandleError::AccountId)
        } else {
            Err(HandleError::Unrecognised)
        }
    }
}

impl SessionRef {
    pub fn into_handle(self, partition: Partition) -> Handle {
        match self {
            Self::Handle(handle) => handle,
            Self::Account(account) => {
                let hop = Hop { target: HopTarget::Account(account.clone()), options: RoleOptions::default() };
                Handle { hops: vec![hop], ..Handle::of_provider(partition, &account) }
            }
        }
    }
}

impl Handle {
    /// The provider's own credentials, which are expected to belong to `account`.
    pub fn of_provider(partition: Partition, account: &str) -> Self {
        Self { partition, account: account.into(), base: Base::Provider, hops: Vec::new(), region: None }
    }

    fn read_field(&mut self, key: &str, raw: &str) -> Result<(), String> {
        let decode = |raw| percent_decode_str(raw).decode_utf8().map(String::from).map_err(|_| "it is not UTF-8");
        let value = decode(raw)?;
        let hop = |target| Hop { target, options: RoleOptions::default() };
        let at_start = self.hops.is_empty() && self.base == Base::Provider;
        match (key, self.hops.last_mut().map(|hop| &mut hop.options)) {
            ("profile", _) if at_start => self.base = Base::Profile(value),
            ("credentials", _) if at_start => self.base = Base::Credentials(value),
            ("role", _) => self.hops.push(hop(HopTarget::Role(value))),
            ("account", _) => self.hops.push(hop(HopTarget::Account(value))),
            ("region", _) => self.region = Some(value),
            ("externalId", Some(options)) => options.external_id = Some(value),
            ("externalIdFrom", Some(options)) => options.external_id_from = Some(value),
            ("sessionName", Some(options)) => options.session_name = Some(value),
            ("seconds", Some(options)) => options.duration_seconds = Some(value.parse().map_err(|_| "bad `seconds`")?),
            ("sourceIdentity", Some(options)) => options.source_identity = Some(value),
            ("tag", Some(options)) => {
                let (key, value) = raw.split_once('=').ok_or("a `tag` has no value")?;
                options.tags.insert(decode(key)?, decode(value)?);
            }
            ("transitive", Some(options)) => options.transitive_tag_keys.extend([value]),
            ("policy", Some(options)) => options.policy = Some(value),
            ("policyArn", Some(options)) => options.policy_arns.extend([value]),
            ("tokenFile", Some(options)) => options.token_file = Some(value),
            _ => return Err(format!("the field `{}` is unknown or out of place", key.escape_debug())),
        }
        Ok(())
    }

    /// Refuses a handle whose fields contradict each other.
    pub fn check(&self) -> Result<(), String> {
        if self.hops.len() > MAX_HOPS {
            return Err(format!("a chain has at most {MAX_HOPS} roles"));
        }
        let mut reached = self.account.as_str();
        for hop in &self.hops {
            reached = match &hop.target {
                HopTarget::Account(account) if is_account_id(account) => account,
                HopTarget::Account(_) => return Err(HandleError::AccountId.to_string()),
                HopTarget::Role(arn) => match Arn::parse_role(arn)? {
                    arn if arn.partition == self.partition => arn.account,
                    arn => return Err(format!("no role leads from partition {} to {}", arn.partition, self.partition)),
                },
            };
        }
        if reached != self.account {
            return Err(format!("it is for account {} but leads to {reached}", self.account));
        }
        self.region.as_deref().map_or(Ok(()), check_region)
    }
}

impl FromStr for Handle {
    type Err = HandleError;

    fn from_str(text: &str) -> Result<Self, HandleError> {
        let Some(rest) = text.strip_prefix(PREFIX) else {
            let version = text.strip_prefix("awsmux").and_then(|rest| rest.split_once(':'));
            let is_newer = version.is_some_and(|(version, _)| version.parse::<u32>().is_ok());
            return Err(if is_newer { HandleError::Version } else { HandleError::Unrecognised });
        };
        let damaged = |cause: &str| HandleError::Damaged(cause.into());
        let mut fields = rest.split(',');
        let (partition, account) =
            fields.next().and_then(|head| head.split_once(':')).ok_or_else(|| damaged("it names no account"))?;
        let partition = Partition::named(partition).ok_or_else(|| damaged("its partition is unknown"))?;
        if !is_account_id(account) {
            return Err(damaged("its account id does not have 12 digits"));
        }
        let mut handle = Self::of_provider(partition, account);
        for field in fields {
            let (key, raw) = field.split_once('=').ok_or_else(|| damaged("a field has no value"))?;
            handle.read_field(key, raw).map_err(HandleError::Damaged)?;
        }
        handle.check().map_err(HandleError::Damaged)?;
        Ok(handle)
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}:{}", self.partition, self.account)?;
        match &self.base {
            Base::Provider => {}
            Base::Profile(name) => write_fields(f, "profile", [name])?,
            Base::Credentials(name) => write_fields(f, "credentials", [name])?,
        }
        for Hop { target, options } in &self.hops {
            match target {
                HopTarget::Role(arn) => write_fields(f, "role", [arn])?,
                HopTarget::Account(account) => write_fields(f, "account", [account])?,
            }
            write_fields(f, "externalId", &options.external_id)?;
            write_fields(f, "externalIdFrom", &options.external_id_from)?;
            write_fields(f, "sessionName", &options.session_name)?;
            write_fields(f, "seconds", &options.duration_seconds.map(|seconds| seconds.to_string()))?;
            write_fields(f, "sourceIdentity", &options.source_identity)?;
            for (key, value) in &options.tags {
                write!(f, ",tag={}={}", utf8_percent_encode(key, ESCAPED), utf8_percent_encode(value, ESCAPED))?;
            }
            write_fields(f, "transitive", &options.transitive_tag_keys)?;
            write_fields(f, "policy", &options.policy)?;
            write_fields(f, "policyArn", &options.policy_arns)?;
            write_fields(f, "tokenFile", &options.token_file)?;
        }
        write_fields(f, "region", &self.region)
    }
}

fn write_fields<'a>(
    f: &mut fmt::Formatter<'_>,
    key: &str,
    values: impl IntoIterator<Item = &'a String>,
) -> fmt::Result {
    values.into_iter().try_for_each(|value| write!(f, ",{key}={}", utf8_percent_encode(value, ESCAPED)))
}
