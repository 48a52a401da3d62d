//! Resolves sessions to handles, and handles to chains of credentials.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use awsmux_scheduler::{Operation, locked};

use crate::call::Signer;
use crate::credentials::{Link, Source};
use crate::profiles::Profiles;
use crate::transport::Transport;
use crate::{Arn, Aws, AwsSettings, Base, Error, Handle, Hop, HopTarget, Overrides, Partition, Result};
use crate::{RoleOptions, SessionRef, base};

const DEFAULT_ACCOUNT_ROLE: &str = "OrganizationAccountAccessRole";
/// Check waits for this look-up, and the engine runs one Check at a time.
const IDENTITY_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub partition: Partition,
    pub account: String,
}

#[derive(PartialEq, Eq, Hash)]
enum LinkKey {
    Base(Base),
    /// The parent is told by its address, which is stable because links are never dropped.
    Role(Option<usize>, String, Box<RoleOptions>),
}

pub struct Sessions {
    transport: Arc<Transport>,
    overrides: Overrides,
    closed: Mutex<HashSet<String>>,
    profiles: Profiles,
    provider_hops: Vec<Hop>,
    /// One small entry for each distinct role of the program. Evicting one would repeat its AssumeRole.
    links: Mutex<HashMap<LinkKey, Arc<Link>>>,
}

impl Sessions {
    /// Reads local files only. Nothing is called until something needs it.
    pub async fn new(settings: AwsSettings, overrides: Overrides, attempt_timeout: Duration) -> Result<Arc<Self>> {
        let (profiles, provider_hops) = (Profiles::load(&settings).await, settings.provider_hops());
        let transport = Arc::new(Transport::new(settings, attempt_timeout).await?);
        Ok(Arc::new(Self {
            transport,
            overrides,
            closed: Mutex::default(),
            profiles,
            provider_hops,
            links: Mutex::default(),
        }))
    }

    /// The provider's region, else the environment's.
    pub fn default_region(&self) -> Option<&str> {
        self.transport.region.as_deref()
    }

    pub fn sts_region(&self, partition: Partition) -> &str {
        self.transport.sts_region(partition)
    }

    pub fn is_forgotten(&self, account: &str) -> bool {
        self.overrides.forgotten.contains(account) || locked(&self.closed).contains(account)
    }

    /// Treats an account that is known to be closed as if it were in `AWSMUX_FORGET_ACCOUNTS`.
    pub fn forget(&self, account: &str) {
        locked(&self.closed).insert(account.to_owned());
    }

    /// Whether an entry of the `credentials` map holds keys, and whether it holds an external id.
    pub fn credentials_entry(&self, name: &str) -> Result<(bool, bool)> {
        base::entry(&self.transport.settings, name).map(|entry| (entry.has_keys(), entry.has_external_id()))
    }

    fn account_role(&self, partition: Partition, account: &str) -> String {
        Arn::of_role(
            partition,
            account,
            self.transport.settings.account_role.as_deref().unwrap_or(DEFAULT_ACCOUNT_ROLE),
        )
    }

    /// The handle for what a user gave as `session`. `region` hints at the partition if nothing else does.
    pub async fn resolve(&self, session: Option<SessionRef>, region: Option<&str>) -> Result<Handle> {
        match session {
            Some(SessionRef::Handle(handle)) => Ok(handle),
            Some(account) => Ok(account.into_handle(self.identify(&Base::Provider, region).await?.partition)),
            None => {
                self.identify(&Base::Provider, region).await.map(|own| Handle::of_provider(own.partition, &own.account))
            }
        }
    }

    /// Whose credentials a base gives. At most one look-up is made for each.
    pub async fn identify(&self, base: &Base, region: Option<&str>) -> Result<Identity> {
        let hint = self.transport.settings.sts_region.as_deref().or(self.default_region()).or(region);
        let link = self.chain(base, &[], hint.map(Partition::of_region).unwrap_or_default()).await?;
        identity_of(&link).await
    }

    /// Fails if the account is off limits, or if the handle's base now belongs to another account.
    pub async fn check(&self, handle: &Handle) -> Result<()> {
        self.check_allowed(&handle.account)?;
        if !handle.hops.is_empty() {
            return Ok(());
        }
        let link = self.link_for(handle).await?;
        check_account(&link, &identity_of(&link).await?, &handle.account)
    }

    /// A way to make calls in the handle's account. Credentials are fetched at the first call.
    pub fn enter(self: &Arc<Self>, handle: &Handle, region: &str, operation: Operation) -> Result<Aws> {
        self.check_allowed(&handle.account)?;
        let signer = Signer::Session { sessions: self.clone(), handle: Arc::new(handle.clone()), link: Arc::default() };
        let identity = Identity { partition: handle.partition, account: handle.account.clone() };
        Ok(Aws::new(self.transport.clone(), signer, identity, region, operation))
    }

    fn check_allowed(&self, account: &str) -> Result<()> {
        let settings = &self.transport.settings;
        if settings.forbidden_account_ids.contains(account) {
            Err(Error::refused(format!("account {account} is in the provider's `forbiddenAccountIds`")))
        } else if !settings.allowed_account_ids.is_empty() && !settings.allowed_account_ids.contains(account) {
            Err(Error::refused(format!("account {account} is not in the provider's `allowedAccountIds`")))
        } else {
            Ok(())
        }
    }

    pub(crate) async fn link_for(&self, handle: &Handle) -> Result<Arc<Link>> {
        let replacement = match self.overrides.accounts.get(&handle.account) {
            Some(session) => Some(self.resolve(Some(session.clone()), Some(handle.partition.home_region())).await?),
            None => None,
        };
        let handle = replacement.as_ref().unwrap_or(handle);
        self.chain(&handle.base, &handle.hops, handle.partition).await
    }

    async fn chain(&self, base: &Base, hops: &[Hop], partition: Partition) -> Result<Arc<Link>> {
        let own_hops = if *base == Base::Provider { &self.provider_hops[..] } else { &[] };
        let (base, profile_hops) = self.profiles.unfold(base);
        let mut link = self.link(LinkKey::Base(base.clone()), || Source::Base(base, partition));
        for Hop { target, options } in profile_hops.iter().chain(own_hops).chain(hops) {
            // A session policy can only be applied by assuming a role, and must never be dropped.
            let must_assume =
                options.policy.is_some() || !options.policy_arns.is_empty() || options.token_file.is_some();
            let arn = match target {
                HopTarget::Role(arn) => arn.clone(),
                HopTarget::Account(account) if !must_assume && identity_of(&link).await?.account == *account => {
                    continue;
                }
                HopTarget::Account(account) => self.account_role(partition, account),
            };
            link = self.role_link(options.token_file.is_none().then_some(link), self.overrides.role(&arn), options)?;
        }
        Ok(link)
    }

    fn role_link(&self, parent: Option<Arc<Link>>, arn: String, options: &RoleOptions) -> Result<Arc<Link>> {
        let role = Arn::parse_role(&arn).map_err(Error::Refused)?;
        let identity = Identity { partition: role.partition, account: role.account.to_owned() };
        let options = Box::new(options.clone());
        let key = LinkKey::Role(parent.as_ref().map(|parent| Arc::as_ptr(parent).addr()), arn.clone(), options.clone());
        Ok(self.link(key, || Source::Role { parent, arn, identity, options }))
    }

    fn link(&self, key: LinkKey, source: impl FnOnce() -> Source) -> Arc<Link> {
        locked(&self.links).entry(key).or_insert_with(|| Link::new(source(), self.transport.clone())).clone()
    }
}

/// A role's account is in its ARN, so only a base needs a look-up.
async fn identity_of(link: &Arc<Link>) -> Result<Identity> {
    if let Source::Role { identity, .. } = &link.source {
        return Ok(identity.clone());
    }
    match tokio::time::timeout(IDENTITY_TIMEOUT, link.generation()).await {
        Ok(generation) => Ok(generation?.identity.clone()),
        Err(_) => Err(Error::Credentials {
            from: link.describe(),
            cause: Box::new(Error::refused(format!(
                "they were not loaded and identified by STS within {IDENTITY_TIMEOUT:?}; check the network, and any \
                 proxy, endpoint or `credential_process` settings"
            ))),
        }),
    }
}

pub(crate) fn check_account(link: &Link, found: &Identity, expected: &str) -> Result<()> {
    if found.account == expected {
        return Ok(());
    }
    let reason =
        format!("the credentials from {} belong to account {}, not to {expected}", link.describe(), found.account);
    Err(Error::refused(reason)
        .advise(format!("Nothing was read or changed with them. Use credentials for {expected}.")))
}
