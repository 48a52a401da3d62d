//! Which accounts a rollout covers, in which waves, and how each is entered.

use awsmux_lifecycle::component::{Child, Scope};
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::{Json, Object};
use awsmux_sessions::SessionRef;
use serde_json::json;

use super::{OrganizationRollout, SESSION, is_known};

const GET_ACCOUNTS: &str = "awsmux:organizations:getAccounts";

pub struct Member {
    /// Part of its resources' URNs.
    pub name: String,
    pub id: String,
}

impl Member {
    pub fn is(&self, name_or_id: &str) -> bool {
        self.name == name_or_id || (self.id == name_or_id && is_known(&self.id))
    }

    /// Its entry in a map by name or id, and that entry's key.
    pub fn entry<'a, T>(&self, map: &'a BTreeMap<String, T>) -> Option<(&'a String, &'a T)> {
        map.get_key_value(&self.name).or_else(|| map.get_key_value(&self.id))
    }
}

impl OrganizationRollout {
    async fn account_ids(&self, scope: &Scope, filter: (&str, Json)) -> Result<BTreeSet<String>> {
        let found = scope.invoke(GET_ACCOUNTS, json!({"session": self.session, filter.0: filter.1})).await?;
        BTreeSet::deserialize(&found["ids"]).map_err(|_| Error::missing("list of accounts"))
    }

    /// Accounts that cannot be entered any more, so that their resources can only be dropped from the state.
    pub async fn closed_accounts(&self, scope: &Scope) -> Result<BTreeSet<String>> {
        self.account_ids(scope, ("states", json!(["SUSPENDED", "CLOSED"]))).await
    }

    /// `None` if a preview cannot know them.
    pub async fn members(&self, scope: &Scope) -> Result<Option<Vec<Member>>> {
        if let Some(accounts) = &self.accounts {
            return Ok(Some(accounts.iter().map(|(name, id)| Member { name: name.clone(), id: id.clone() }).collect()));
        }
        let units = self.organizational_unit_ids.iter().flatten().chain(&self.excluded_organizational_unit_ids);
        if !units.chain(&self.excluded_account_ids).chain(&self.session).all(|text| is_known(text)) {
            return Ok(None);
        }
        let mut ids = &self.account_ids(scope, ("parentIds", json!(self.organizational_unit_ids))).await?
            - &self.excluded_account_ids;
        if !self.excluded_organizational_unit_ids.is_empty() {
            ids = &ids - &self.account_ids(scope, ("parentIds", json!(self.excluded_organizational_unit_ids))).await?;
        }
        if ids.is_empty() {
            return Err(Error::refused("the organisational units and exclusions leave no account to roll out to"));
        }
        Ok(Some(ids.into_iter().map(|id| Member { name: id.clone(), id }).collect()))
    }

    /// A misspelt canary or override must not pass unnoticed.
    pub fn check_references(&self, members: &[Member], closed: &BTreeSet<String>) -> Result<()> {
        if members.iter().any(|member| !is_known(&member.id)) && self.waves.iter().flatten().any(|name| !is_known(name))
        {
            return Ok(());
        }
        let hosts = [self.bucket.as_ref().and_then(|bucket| bucket.account_id.as_ref()), self.aggregator_account()];
        let references = (self.waves.iter().flatten().map(|name| ("waves", name)))
            .chain(self.account_overrides.keys().map(|name| ("accountOverrides", name)))
            .chain(self.sessions.keys().filter(|name| !hosts.contains(&Some(name))).map(|name| ("sessions", name)));
        for (input, name) in references {
            if !closed.contains(name) && !members.iter().any(|member| member.is(name)) {
                return Err(Error::refused(format!(
                    "`{input}` names {name:?}, which is not among the rollout's accounts"
                )));
            }
        }
        match members
            .iter()
            .find(|member| self.waves.iter().filter(|wave| wave.iter().any(|name| member.is(name))).count() > 1)
        {
            Some(member) => Err(Error::refused(format!("`waves` has {:?} in more than one wave", member.name))),
            None => Ok(()),
        }
    }

    /// The position of the member's wave. Those in none come last.
    pub fn wave_of(&self, member: &Member) -> usize {
        self.waves.iter().position(|wave| wave.iter().any(|name| member.is(name))).unwrap_or(self.waves.len())
    }

    /// The Session for an account. `own_account` is the one that the rollout's session is in.
    pub fn session_child(
        &self,
        scope: &Scope,
        name: String,
        member: &Member,
        own_account: &str,
        group: Json,
    ) -> Result<Child> {
        let mut after =
            [Path::of("session"), Path::of("sessionTemplate"), Path::of("accounts").key(&member.name)].to_vec();
        let mut inputs = Object::new();
        if let Some((key, session)) = member.entry(&self.sessions) {
            if let Ok(SessionRef::Account(account) | SessionRef::Handle(awsmux_sessions::Handle { account, .. })) =
                session.parse()
                && is_known(&member.id)
                && account != member.id
            {
                return Err(Error::refused(format!(
                    "`sessions` gives {key:?} a session in account {account}, not in {}",
                    member.id
                )));
            }
            after.push(Path::of("sessions").key(key));
            inputs.insert("source".into(), session.as_str().into());
        } else {
            // The template's role is rarely in the management account, which its own credentials can do.
            if member.id != own_account || !is_known(own_account) {
                inputs = self.session_template.clone();
            }
            if !["source", "profile", "webIdentityTokenFile"].iter().any(|start| inputs.contains_key(*start)) {
                inputs.insert("source".into(), json!(self.session));
            }
        }
        inputs.extend([("accountId".into(), member.id.as_str().into()), ("concurrency".into(), group)]);
        Ok(Child::new(SESSION, name, inputs.into())
            .after(&after.iter().flat_map(|path| scope.sources(path)).collect::<Vec<_>>()))
    }
}
