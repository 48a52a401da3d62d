//! Which account and region a resource is in. Every source that speaks must agree, and one must speak.

use std::collections::BTreeSet;

use awsmux_protocol::Json;
use awsmux_sessions::{Arn, Handle, HopTarget, Partition, SessionRef, check_region, is_account_id};

use crate::access::Access;
use crate::export::Entry;
use crate::options::Options;
use crate::value::setting;
use crate::{Result, differences};

pub struct Place {
    pub handle: Handle,
    /// Empty for a global type.
    pub region: String,
}

impl Place {
    /// What the program gives as `session`, in its shortest form. The provider's own credentials need none.
    pub fn session(&self) -> Option<String> {
        let handle = &self.handle;
        if *handle == Handle::of_provider(handle.partition, &handle.account) {
            return None;
        }
        let short = handle.hops.first().map(|hop| match &hop.target {
            HopTarget::Role(text) | HopTarget::Account(text) => text.clone(),
        });
        let is_same =
            |text: &String| text.parse().is_ok_and(|s: SessionRef| s.into_handle(handle.partition) == *handle);
        Some(short.filter(is_same).unwrap_or_else(|| handle.to_string()))
    }
}

/// The ARNs in a resource's state that name its own account.
pub fn evidence<'a>(token: &str, entry: &'a Entry) -> impl Iterator<Item = Arn<'a>> + use<'a> {
    let texts = differences::own_arns(token).iter().filter_map(|name| entry.0["outputs"][*name].as_str());
    texts.filter_map(|text| Arn::parse(text).ok()).filter(|arn| is_account_id(arn.account))
}

/// A pulumi-aws provider, and what is known of where it works.
pub struct Source<'a> {
    pub entry: &'a Entry,
    pub access: Result<Access>,
    /// From the ARNs of the resources that it manages.
    pub seen: BTreeSet<(&'a str, &'static str)>,
    session: Option<&'a SessionRef>,
    given_account: Option<&'a str>,
    given_region: Option<&'a str>,
}

impl<'a> Source<'a> {
    pub fn new(entry: &'a Entry, options: &'a Options, credentials_name: &str) -> Self {
        Self {
            entry,
            access: Access::of(&entry.0["inputs"], credentials_name),
            seen: BTreeSet::new(),
            session: options.sessions.of(entry),
            given_account: options.accounts.of(entry).map(String::as_str),
            given_region: options.regions.of(entry).map(String::as_str),
        }
    }

    pub fn is_overridden(&self) -> bool {
        self.session.is_some()
    }

    pub fn place_of(&self, token: &str, entry: &Entry, global: bool) -> Result<Place> {
        let name = self.entry.name();
        if let (None, Err(cause)) = (self.session, &self.access) {
            return Err(format!("on the provider {name:?}, {cause}. Pass --session {:?}", format!("{name}=<session>")));
        }
        let arns: Vec<_> = evidence(token, entry).collect();
        let account = self.account(&arns)?;
        let region = if global { String::new() } else { self.region(token, entry, &arns)? };
        let partition = self.partition(&region, &arns)?;
        let handle = match (self.session, &self.access) {
            (Some(session), _) => session.clone().into_handle(partition),
            (None, access) => {
                let Access { base, hops, .. } = access.as_ref().map_err(String::clone)?;
                Handle { base: base.clone(), hops: hops.clone(), ..Handle::of_provider(partition, &account) }
            }
        };
        handle.check().map_err(|cause| format!("the roles of the provider {name:?} are unusable: {cause}"))?;
        Ok(Place { handle, region })
    }

    fn role(&self) -> Option<Arn<'_>> {
        self.access.as_ref().ok()?.role()
    }

    fn account(&self, own: &[Arn]) -> Result<String> {
        let name = self.entry.name();
        let allowed = setting(&self.entry.0["inputs"], "allowedAccountIds").unwrap_or_default();
        let of_session = self.session.map(|session| match session {
            SessionRef::Handle(handle) => handle.account.as_str(),
            SessionRef::Account(account) => account,
        });
        let mut claims = vec![
            ("--account", self.given_account),
            ("--session", of_session),
            ("its provider's role", self.role().map(|role| role.account)),
            ("`allowedAccountIds`", allowed[0].as_str().filter(|id| is_account_id(id) && allowed[1].is_null())),
        ];
        let is_stated = claims.iter().any(|(_, account)| account.is_some());
        claims.extend(own.iter().map(|arn| ("an ARN in its state", Some(arn.account))));
        // pulumi-aws replaces nothing when credentials change, so one provider's resources can be in several accounts.
        let is_certain = self.given_account.or(of_session).is_some() || (is_stated && !own.is_empty());
        if !is_certain {
            claims.extend(self.seen.iter().map(|(account, _)| ("an ARN under the same provider", Some(*account))));
        }
        agreed("account", claims)?.map(str::to_owned).ok_or_else(|| {
            format!("nothing shows the account of the provider {name:?}. Pass --account {:?}", format!("{name}=<id>"))
        })
    }

    fn region(&self, token: &str, entry: &Entry, own: &[Arn]) -> Result<String> {
        fn region_in(values: &Json) -> Option<&str> {
            values["region"].as_str().filter(|region| !region.is_empty())
        }
        let name = self.entry.name();
        // In v7 a resource's own region overrides its provider's.
        let overriding = region_in(&entry.0["outputs"]).or(region_in(&entry.0["inputs"]));
        let mut claims = match overriding.filter(|_| differences::region_means(token).is_none()) {
            Some(region) => vec![("its `region`", Some(region))],
            None if differences::region_means(token).is_none() && entry.0["inputs"]["region"].is_object() => {
                vec![("--region", self.given_region)]
            }
            None => vec![("its provider", region_in(&self.entry.0["inputs"])), ("--region", self.given_region)],
        };
        claims.extend(own.iter().map(|arn| ("an ARN in its state", Some(arn.region).filter(|text| !text.is_empty()))));
        let region = agreed("region", claims)?.ok_or_else(|| {
            format!("nothing readable shows its region. Pass --region {:?}", format!("{name}=<region>"))
        })?;
        check_region(region).map_err(|hint| format!("{region:?} is not a region's name; {hint}"))?;
        Ok(region.to_owned())
    }

    fn partition(&self, region: &str, own: &[Arn]) -> Result<Partition> {
        let of_provider = self.entry.0["inputs"]["region"].as_str().or(self.given_region);
        let region = Some(region).filter(|region| !region.is_empty()).or(of_provider);
        let of_session = self.session.and_then(|session| match session {
            SessionRef::Handle(handle) => Some(handle.partition.name()),
            SessionRef::Account(_) => None,
        });
        let mut claims = vec![
            ("its region", region.map(|region| Partition::of_region(region).name())),
            ("--session", of_session),
            ("its provider's role", self.role().map(|role| role.partition.name())),
        ];
        claims.extend(own.iter().map(|arn| ("an ARN in its state", Some(arn.partition.name()))));
        let seen = self.seen.first().map(|(_, partition)| *partition);
        agreed("partition", claims)?.or(seen).and_then(Partition::named).ok_or_else(|| {
            format!("nothing shows its partition. Pass --region {:?}", format!("{}=<region>", self.entry.name()))
        })
    }
}

/// The value that all claims give, each with who makes it.
fn agreed<'a>(what: &str, claims: Vec<(&str, Option<&'a str>)>) -> Result<Option<&'a str>> {
    let mut claims = claims.into_iter().filter_map(|(who, value)| Some((who, value?)));
    let Some((who, value)) = claims.next() else { return Ok(None) };
    match claims.find(|(_, other)| *other != value) {
        Some((rival, other)) => {
            Err(format!("its {what} is in doubt: {who} says {value:?}, and {rival} says {other:?}"))
        }
        None => Ok(Some(value)),
    }
}
