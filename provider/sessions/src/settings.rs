//! The part of the provider's configuration that says how to reach AWS.
//!
//! Doc comments here are the descriptions that users see. Nothing derives `Debug`: some of it is secret.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;

use crate::{Hop, HopTarget, RoleOptions};

/// Reads `90s`, `15m` or `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text.trim()) {
        Ok(duration) if !duration.is_zero() => Ok(duration),
        _ => Err("a duration is above zero and has a unit, as in \"90s\", \"15m\" or \"1h\"".into()),
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AwsSettings {
    /// The region of resources that name none. Defaults to `AWS_REGION`, then to the profile's.
    #[schemars(extend("format" = "region"))]
    pub region: Option<String>,
    /// The profile that the provider's own credentials come from. It wins over keys in the environment.
    pub profile: Option<String>,
    /// The access key id of the provider's own credentials. It is stored in the state; keys in the environment are not.
    #[schemars(with = "Option<String>", extend("secret" = true))]
    pub access_key: Option<SecretString>,
    /// The secret key that goes with `accessKey`.
    #[schemars(with = "Option<String>", extend("secret" = true))]
    pub secret_key: Option<SecretString>,
    /// The session token that goes with a temporary `accessKey`.
    #[schemars(with = "Option<String>", extend("secret" = true))]
    pub token: Option<SecretString>,
    /// Roles to assume in turn. The last one gives the provider's own credentials.
    pub assume_roles: Vec<AssumeRole>,
    /// A role to assume with an OpenID Connect token, before any of `assumeRoles`.
    pub assume_role_with_web_identity: Option<AssumeRoleWithWebIdentity>,
    /// Where roles are assumed. Defaults to `region`, unless that is an opt-in region.
    #[schemars(extend("format" = "region"))]
    pub sts_region: Option<String>,
    /// Files to read instead of `~/.aws/config`.
    pub shared_config_files: Vec<String>,
    /// Files to read instead of `~/.aws/credentials`.
    pub shared_credentials_files: Vec<String>,
    /// The role to assume in an account that is named by its id alone. Defaults to `OrganizationAccountAccessRole`.
    #[schemars(extend("format" = "role-name"))]
    pub account_role: Option<String>,
    /// Keys and secret external ids, by the name that a Session gives in `credentialsName`.
    pub credentials: BTreeMap<String, NamedCredentials>,
    /// If set, resources and functions may use only these accounts.
    #[schemars(extend("format" = "account-id"))]
    pub allowed_account_ids: BTreeSet<String>,
    /// Accounts that resources and functions may not use.
    #[schemars(extend("format" = "account-id"))]
    pub forbidden_account_ids: BTreeSet<String>,
    /// URLs to call instead of AWS's, by service: `[{"sts": "https://..."}]`. `{region}` stands for a call's region.
    #[schemars(extend("format" = "endpoint"))]
    pub endpoints: Vec<BTreeMap<String, String>>,
    /// Call FIPS endpoints.
    pub use_fips_endpoint: Option<bool>,
    /// Call endpoints that have both IPv4 and IPv6 addresses.
    pub use_dualstack_endpoint: Option<bool>,
    /// Put a bucket's name in the path of S3's URLs and not in the host name, as some custom `endpoints` need.
    pub s3_use_path_style: Option<bool>,
    /// A PEM file of certificates to trust beside the system's. Defaults to `AWS_CA_BUNDLE`.
    pub custom_ca_bundle: Option<String>,
    /// The proxy for HTTP, and for HTTPS unless `httpsProxy` is set. Defaults to `HTTP_PROXY`.
    pub http_proxy: Option<String>,
    /// The proxy for HTTPS. Defaults to `HTTPS_PROXY`.
    pub https_proxy: Option<String>,
    /// Comma-separated hosts that bypass `httpProxy` and `httpsProxy`. Defaults to `NO_PROXY`.
    pub no_proxy: Option<String>,
    /// When credentials and their clients are replaced, apart from on expiry.
    pub clients: Clients,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Clients {
    /// Replace them at this age, such as `"15m"`.
    #[schemars(extend("format" = "duration"))]
    pub max_age: Option<String>,
    /// Replace them after this many calls.
    #[schemars(range(min = 1))]
    pub max_calls: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssumeRole {
    #[serde(flatten)]
    role: Role,
    /// The external id that the role's trust policy asks for.
    external_id: Option<String>,
    /// The source identity that CloudTrail records.
    #[schemars(extend("format" = "session-name"))]
    source_identity: Option<String>,
    /// Session tags.
    #[serde(default)]
    tags: BTreeMap<String, String>,
    /// The session tags that pass on to later roles.
    #[serde(default)]
    transitive_tag_keys: BTreeSet<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssumeRoleWithWebIdentity {
    #[serde(flatten)]
    role: Role,
    /// The token itself. It is stored in the state and cannot be renewed, so prefer the file.
    #[schemars(with = "Option<String>", extend("secret" = true))]
    pub web_identity_token: Option<SecretString>,
    /// The file that holds the token. It is read again at each renewal.
    pub web_identity_token_file: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Role {
    /// The role to assume.
    #[schemars(extend("format" = "role-arn"))]
    role_arn: String,
    /// How long its credentials last, from `"15m"` to `"12h"`.
    #[schemars(extend("format" = "session-duration"))]
    duration: Option<String>,
    /// The session name that CloudTrail records. Defaults to `awsmux`.
    #[schemars(extend("format" = "session-name"))]
    session_name: Option<String>,
    /// A JSON policy that narrows the role's permissions.
    #[schemars(extend("format" = "json"))]
    policy: Option<String>,
    /// Managed policies that narrow the role's permissions.
    #[serde(default)]
    #[schemars(extend("format" = "arn"))]
    policy_arns: BTreeSet<String>,
}

/// Each value is given directly, or as the name of an environment variable or of a file.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NamedCredentials {
    /// The access key id.
    #[schemars(with = "Option<String>", extend("secret" = true))]
    pub access_key: Option<SecretString>,
    /// The environment variable that holds the access key id.
    pub access_key_env: Option<String>,
    /// The file that holds the access key id.
    pub access_key_file: Option<String>,
    /// The secret key.
    #[schemars(with = "Option<String>", extend("secret" = true))]
    pub secret_key: Option<SecretString>,
    /// The environment variable that holds the secret key.
    pub secret_key_env: Option<String>,
    /// The file that holds the secret key.
    pub secret_key_file: Option<String>,
    /// The session token of temporary keys.
    #[schemars(with = "Option<String>", extend("secret" = true))]
    pub token: Option<SecretString>,
    /// The environment variable that holds the session token.
    pub token_env: Option<String>,
    /// The file that holds the session token.
    pub token_file: Option<String>,
    /// The external id for the role that the Session assumes.
    #[schemars(with = "Option<String>", extend("secret" = true))]
    pub external_id: Option<SecretString>,
    /// The environment variable that holds the external id.
    pub external_id_env: Option<String>,
    /// The file that holds the external id.
    pub external_id_file: Option<String>,
}

impl NamedCredentials {
    pub fn has_keys(&self) -> bool {
        self.access_key.is_some() || self.access_key_env.is_some() || self.access_key_file.is_some()
    }

    pub fn has_external_id(&self) -> bool {
        self.external_id.is_some() || self.external_id_env.is_some() || self.external_id_file.is_some()
    }
}

impl Role {
    fn hop(&self, rest: RoleOptions) -> Hop {
        let duration = self.duration.as_deref().and_then(|text| parse_duration(text).ok());
        let options = RoleOptions {
            session_name: self.session_name.clone(),
            duration_seconds: duration.and_then(|duration| duration.as_secs().try_into().ok()),
            policy: self.policy.clone(),
            policy_arns: self.policy_arns.clone(),
            ..rest
        };
        Hop { target: HopTarget::Role(self.role_arn.clone()), options }
    }
}

impl AwsSettings {
    /// The roles between the base credentials and the provider's own.
    pub(crate) fn provider_hops(&self) -> Vec<Hop> {
        let web_identity = self.assume_role_with_web_identity.iter().map(|web| {
            // An empty path stands for the token that is given by value.
            let token_file = Some(web.web_identity_token_file.clone().unwrap_or_default());
            web.role.hop(RoleOptions { token_file, ..RoleOptions::default() })
        });
        let assumed = self.assume_roles.iter().map(|assume| {
            assume.role.hop(RoleOptions {
                external_id: assume.external_id.clone(),
                source_identity: assume.source_identity.clone(),
                tags: assume.tags.clone(),
                transitive_tag_keys: assume.transitive_tag_keys.clone(),
                ..RoleOptions::default()
            })
        });
        web_identity.chain(assumed).collect()
    }
}
