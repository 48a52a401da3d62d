//! A Session's inputs, and the handle that they stand for.

use std::collections::{BTreeMap, BTreeSet};

use awsmux_sessions::{
    Arn, Base, Handle, Hop, HopTarget, Partition, RoleOptions, SessionRef, Sessions, parse_duration,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::place::{Refusal, check_partition};
use crate::shape::parse_json_text;

const MAX_CHAINED_SECONDS: u32 = 3600;

/// A way into one AWS account. Pass it as `session` to resources and functions, in any region.
///
/// Creating one checks that the account can be entered. Replacing or deleting one changes nothing in AWS.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Session {
    /// The account. Without a role, the source's credentials are used if they belong to it, and otherwise the
    /// provider's `accountRole` is assumed in it.
    #[schemars(extend("format" = "account-id"))]
    account_id: Option<String>,
    /// The role to assume in `accountId`, or in the source's account. It may start with a path.
    #[schemars(extend("format" = "role-name"))]
    role_name: Option<String>,
    /// The role to assume.
    #[schemars(extend("format" = "role-arn"))]
    role_arn: Option<String>,
    /// Start from this profile of the shared AWS files instead of the provider's credentials.
    #[schemars(length(min = 1))]
    profile: Option<String>,
    /// Start from another session instead of the provider's credentials.
    #[schemars(extend("format" = "session"))]
    source: Option<String>,
    /// The entry of the provider's `credentials` map that holds keys to start from, a secret external id, or both.
    credentials_name: Option<String>,
    /// Assume the role with the OpenID Connect token in this file, which is read again at each renewal.
    #[schemars(length(min = 1))]
    web_identity_token_file: Option<String>,
    /// The external id that the role's trust policy asks for. For a secret one, use `credentialsName`.
    #[schemars(length(min = 2, max = 1224))]
    external_id: Option<String>,
    /// The session name that CloudTrail records. Defaults to `awsmux`.
    #[schemars(extend("format" = "session-name"))]
    session_name: Option<String>,
    /// How long the role's credentials last, from `"15m"` to `"12h"`. They are renewed as needed.
    #[schemars(extend("format" = "session-duration"))]
    duration: Option<String>,
    /// The source identity that CloudTrail records.
    #[schemars(extend("format" = "session-name"))]
    source_identity: Option<String>,
    /// STS session tags. The provider's `defaultTags` are not added.
    tags: BTreeMap<String, String>,
    /// The session tags that pass on to later roles.
    transitive_tag_keys: BTreeSet<String>,
    /// A JSON policy that narrows the role's permissions.
    #[schemars(extend("format" = "json"))]
    policy: Option<String>,
    /// Managed policies that narrow the role's permissions.
    #[schemars(extend("format" = "arn"))]
    policy_arns: BTreeSet<String>,
    /// The region of resources that use this session and name none.
    #[schemars(extend("format" = "region"))]
    region: Option<String>,
}

impl Session {
    pub(super) async fn handle(&self, sessions: &Sessions) -> Result<Handle, Refusal> {
        let entry = self.credentials_name.as_deref().map(|name| sessions.credentials_entry(name)).transpose();
        let (has_keys, has_external_id) =
            entry.map_err(|error| ("credentialsName", error.to_string()))?.unwrap_or_default();
        let options = self.options(has_external_id);
        self.check_combination(has_keys, has_external_id, &options)?;

        let mut handle = self.start(sessions, has_keys).await?;
        if handle.hops.iter().any(|hop| matches!(hop.target, HopTarget::Role(_)))
            && options.duration_seconds > Some(MAX_CHAINED_SECONDS)
        {
            return Err(("duration", "STS allows at most \"1h\" for a role that is assumed from another role".into()));
        }
        let role = self.role_arn.as_deref().and_then(|arn| Arn::parse_role(arn).ok());
        handle.account =
            role.as_ref().map(|role| role.account.into()).or(self.account_id.clone()).unwrap_or(handle.account);
        if self.account_id.as_ref().is_some_and(|account| *account != handle.account) {
            return Err(("accountId", format!("`roleArn` is in another account, {}", handle.account)));
        }
        let named = self.role_name.as_ref().map(|name| Arn::of_role(handle.partition, &handle.account, name));
        let target =
            self.role_arn.clone().or(named).map(HopTarget::Role).or(self.account_id.clone().map(HopTarget::Account));
        handle.hops.extend(target.map(|target| Hop { target, options }));
        handle.region = self.region.clone().or(handle.region);
        if let Some(region) = &handle.region {
            check_partition(region, handle.partition).map_err(|reason| ("region", reason))?;
        }
        handle.check().map_err(|reason| ("source", reason))?;
        sessions.check(&handle).await.map_err(|error| ("accountId", error.to_string()))?;
        Ok(handle)
    }

    /// The handle before this Session's own hop. Its account is looked up only if it will be needed.
    async fn start(&self, sessions: &Sessions, has_keys: bool) -> Result<Handle, Refusal> {
        let region = self.region.as_deref();
        if let Some(source) = &self.source {
            let source: SessionRef = source.parse().map_err(|cause| ("source", format!("{cause}")))?;
            return sessions.resolve(Some(source), region).await.map_err(|error| ("source", error.to_string()));
        }
        let (property, base) = match (&self.profile, &self.credentials_name) {
            (Some(profile), _) => ("profile", Base::Profile(profile.clone())),
            (_, Some(name)) if has_keys => ("credentialsName", Base::Credentials(name.clone())),
            _ => ("accountId", Base::Provider),
        };
        let start = match self.role_arn.as_deref().and_then(|arn| Arn::parse_role(arn).ok()) {
            Some(role) => Handle::of_provider(role.partition, role.account),
            None if self.web_identity_token_file.is_some() => Handle::of_provider(
                region.or(sessions.default_region()).map(Partition::of_region).unwrap_or_default(),
                "",
            ),
            None => {
                let own = sessions.identify(&base, region).await.map_err(|error| (property, error.to_string()))?;
                Handle::of_provider(own.partition, &own.account)
            }
        };
        Ok(Handle { base, ..start })
    }

    fn options(&self, has_external_id: bool) -> RoleOptions {
        let duration = self.duration.as_deref().and_then(|text| parse_duration(text).ok());
        RoleOptions {
            external_id: self.external_id.clone(),
            external_id_from: self.credentials_name.clone().filter(|_| has_external_id),
            session_name: self.session_name.clone(),
            duration_seconds: duration.and_then(|duration| duration.as_secs().try_into().ok()),
            source_identity: self.source_identity.clone(),
            tags: self.tags.clone(),
            transitive_tag_keys: self.transitive_tag_keys.clone(),
            policy: self.policy.as_deref().and_then(|text| parse_json_text(text).ok()).map(|policy| policy.to_string()),
            policy_arns: self.policy_arns.clone(),
            token_file: self.web_identity_token_file.clone(),
        }
    }

    fn check_combination(&self, has_keys: bool, has_external_id: bool, options: &RoleOptions) -> Result<(), Refusal> {
        let web = self.web_identity_token_file.is_some();
        let starts = [self.source.is_some(), self.profile.is_some(), has_keys, web];
        let names_account = self.role_arn.is_some() || self.account_id.is_some();
        let signed_options =
            self.external_id.is_some() || has_external_id || self.source_identity.is_some() || !self.tags.is_empty();
        let rules = [
            (
                starts.iter().filter(|given| **given).count() > 1,
                "source",
                "give only one of `source`, `profile`, `webIdentityTokenFile` and a `credentialsName` with keys",
            ),
            (self.role_arn.is_some() && self.role_name.is_some(), "roleName", "give `roleName` or `roleArn`, not both"),
            (
                self.credentials_name.is_some() && !has_keys && !has_external_id,
                "credentialsName",
                "that entry holds neither keys nor an external id",
            ),
            (
                self.external_id.is_some() && has_external_id,
                "externalId",
                "the entry in `credentialsName` holds an external id too; keep one",
            ),
            (web && !names_account, "webIdentityTokenFile", "a token needs `roleArn` or `accountId`"),
            (
                web && signed_options,
                "webIdentityTokenFile",
                "with a token, STS takes no external id, source identity or tags",
            ),
            (
                !names_account && self.role_name.is_none() && *options != RoleOptions::default(),
                "roleArn",
                "the other inputs apply to a role; give `roleArn`, `roleName` or `accountId`",
            ),
            (
                self.transitive_tag_keys.iter().any(|key| !self.tags.contains_key(key)),
                "transitiveTagKeys",
                "each must be a key of `tags`",
            ),
        ];
        rules
            .into_iter()
            .find(|(broken, ..)| *broken)
            .map_or(Ok(()), |(_, property, reason)| Err((property, reason.into())))
    }
}
