//! Where a resource lives: `session` and `region`, resolved once for every type.

use std::fmt;

use awsmux_protocol::{Json, Object, Path, is_unknown};
use awsmux_sessions::{Handle, Partition, SessionRef};
use schemars::JsonSchema;

use crate::run::Run;
use crate::{Error, Problems, Result};

pub(crate) const SESSION: &str = "session";
pub(crate) const REGION: &str = "region";
/// The hidden input in which Check pins a [`Target`]. Only a change of it means that a resource moved.
pub(crate) const TARGET: &str = "__target";

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its shape is used")]
pub(crate) struct PlaceInputs {
    /// The account to work in and how to enter it: a Session, its handle, a role's ARN or an account id.
    /// Defaults to the provider's own credentials.
    #[schemars(extend("format" = "session"))]
    session: Option<String>,
    /// The region. Defaults to the session's, then the provider's, then the environment's.
    #[schemars(extend("format" = "region"))]
    region: Option<String>,
}

/// Partition, account and region: with the AWS id, all that identifies a resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub partition: Partition,
    pub account: String,
    /// Empty for a global type, and for a fan-out that lists its regions.
    pub region: String,
}

impl Target {
    /// `None` while a preview does not know it.
    pub(crate) fn pinned(inputs: &Object) -> Option<Self> {
        let mut parts = inputs.get(TARGET)?.as_str()?.splitn(3, ':');
        Some(Self {
            partition: Partition::named(parts.next()?)?,
            account: parts.next()?.into(),
            region: parts.next()?.into(),
        })
    }

    pub(crate) fn to_json(&self) -> Json {
        format!("{}:{}:{}", self.partition, self.account, self.region).into()
    }

    pub(crate) fn same_account(&self, other: &Self) -> bool {
        self.partition == other.partition && self.account == other.account
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "account {}", self.account)?;
        if self.region.is_empty() { Ok(()) } else { write!(f, ", region {}", self.region) }
    }
}

/// A target, and the way into it.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub handle: Handle,
    pub region: String,
}

impl Place {
    /// From checked inputs, with no call. `None` while a preview does not know the session.
    pub(crate) fn of_inputs(inputs: &Object) -> Option<Self> {
        let Target { partition, account, region } = Target::pinned(inputs)?;
        let handle = match inputs.get(SESSION) {
            None => Handle::of_provider(partition, &account),
            Some(session) => session.as_str()?.parse::<SessionRef>().ok()?.into_handle(partition),
        };
        (handle.account == account).then_some(Self { handle, region })
    }

    pub(crate) fn of_known_inputs(inputs: &Object) -> Result<Self> {
        Self::of_inputs(inputs).ok_or_else(|| Error::refused("its `session` or `region` is unknown outside a preview"))
    }

    /// From outputs, which is all that `refresh` and `destroy` have.
    pub(crate) fn of_state(outputs: &Object) -> Result<Self> {
        let handle = text(outputs, SESSION).unwrap_or_default().parse();
        let handle =
            handle.map_err(|cause| Error::refused(format!("the `session` in its state is unusable: {cause}")))?;
        Ok(Self { handle, region: text(outputs, REGION).unwrap_or_default().to_owned() })
    }

    pub(crate) fn target(&self) -> Target {
        Target { partition: self.handle.partition, account: self.handle.account.clone(), region: self.region.clone() }
    }

    pub(crate) fn in_region(&self, region: &str) -> Self {
        Self { handle: self.handle.clone(), region: region.to_owned() }
    }

    pub(crate) fn write_to(&self, outputs: &mut Object) {
        outputs.remove(TARGET);
        outputs.insert(SESSION.into(), self.handle.to_string().into());
        match self.region.as_str() {
            "" => outputs.remove(REGION),
            region => outputs.insert(REGION.into(), region.into()),
        };
    }
}

/// A property's text, unless it is missing or unknown.
pub(crate) fn text<'a>(values: &'a Object, name: &str) -> Option<&'a str> {
    values.get(name).filter(|value| !is_unknown(value))?.as_str()
}

pub(crate) fn check_partition(region: &str, partition: Partition) -> Result<(), String> {
    match Partition::of_region(region) {
        own if own == partition => Ok(()),
        own => Err(format!("the region {region} is in the partition {own}, but the session is in {partition}")),
    }
}

/// The property at fault, and why.
pub(crate) type Refusal = (&'static str, String);

impl Run {
    /// Resolves known values.
    pub(crate) async fn locate(
        &self,
        session: Option<&str>,
        region: Option<&str>,
        regional: bool,
    ) -> Result<Place, Refusal> {
        let handle = self.handle_for(session, region).await.map_err(|reason| (SESSION, reason))?;
        if let Some(region) = region {
            awsmux_sessions::check_region(region).map_err(|hint| (REGION, format!("not a region's name; {hint}")))?;
        }
        let implied = || handle.region.as_deref().or(self.sessions.default_region()).filter(|_| regional);
        let region = region.or_else(implied);
        if let Some(region) = region {
            check_partition(region, handle.partition).map_err(|reason| (REGION, reason))?;
        }
        let missing = || {
            (REGION, "no region is set; set `region` here, on the Session or on the provider, or set AWS_REGION".into())
        };
        let region = if regional { region.ok_or_else(missing)?.to_owned() } else { String::new() };
        Ok(Place { handle, region })
    }

    pub(crate) async fn locate_or_fail(
        &self,
        session: Option<&str>,
        region: Option<&str>,
        regional: bool,
    ) -> Result<Place> {
        self.locate(session, region, regional)
            .await
            .map_err(|(property, reason)| Error::refused(format!("{property}: {reason}")))
    }

    async fn handle_for(&self, session: Option<&str>, region: Option<&str>) -> Result<Handle, String> {
        if session.is_none() && self.config.require_session {
            return Err("required, because the provider sets `requireSession`".into());
        }
        let session = session.map(str::parse::<SessionRef>).transpose().map_err(|cause| cause.to_string())?;
        let handle = self.sessions.resolve(session, region).await.map_err(|error| error.to_string())?;
        self.sessions.check(&handle).await.map_err(|error| error.to_string())?;
        Ok(handle)
    }

    /// Pins the target in `news`. What a preview does not know stays as it was, so it moves nothing.
    pub(crate) async fn pin(&self, olds: &Object, news: &mut Object, regional: bool, problems: &mut Problems) {
        let old = Target::pinned(olds);
        let is_open = |name| news.get(name).is_some_and(is_unknown);
        let kept_region =
            old.as_ref().map(|old| old.region.as_str()).filter(|region| is_open(REGION) && !region.is_empty());
        let region = text(news, REGION).or(kept_region);
        let target = if is_open(SESSION) {
            let moved_to = region.filter(|_| regional).map(str::to_owned);
            old.clone().map(|old| Target { region: moved_to.unwrap_or(old.region), ..old })
        } else if regional && is_open(REGION) && region.is_none() {
            None
        } else {
            match self.locate(text(news, SESSION), region, regional).await {
                Ok(place) => Some(place.target()),
                Err((property, reason)) => return problems.add(Path::of(property), reason),
            }
        };
        if let (Some(old), Some(new)) = (&old, &target)
            && !old.same_account(new)
            && !olds.contains_key(SESSION)
            && !news.contains_key(SESSION)
        {
            problems.add(Path::of(SESSION), switched_account(&old.account, &new.account));
        }
        // Left out rather than unknown: outside a preview, the engine would report that and not our problems.
        news.extend(target.map(|target| (TARGET.to_owned(), target.to_json())));
    }
}

pub(crate) fn switched_account(old: &str, new: &str) -> String {
    format!(
        "this is in account {old}, but the same credentials now belong to account {new}. Use credentials for {old}; \
         to move it on purpose, name the new account in the program"
    )
}
