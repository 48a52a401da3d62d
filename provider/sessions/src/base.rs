//! Loads the credentials that a chain starts from: keys, a profile, or the standard AWS chain.

use std::path::PathBuf;
use std::time::Duration;

use aws_config::Region;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::timeout::TimeoutConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use aws_types::os_shim_internal::{Env, Fs};
use awsmux_scheduler::Rate;
use secrecy::{ExposeSecret, SecretString};

use crate::error::causes;
use crate::settings::NamedCredentials;
use crate::transport::{Transport, behavior_version, loader};
use crate::{AwsSettings, Base, Error, Result};

/// Half of what the portal allows, since the AWS CLI may be using it too.
const SSO_RATE: Rate = Rate::new(10.0, 5);
const CALL_TIMEOUT: Duration = Duration::from_secs(5);
pub(crate) const MAX_PROFILE_CHAIN: usize = 16;

/// Files and variables are read anew each time, so rotated keys are picked up.
pub(crate) async fn load(transport: &Transport, base: &Base, sts_region: &str) -> Result<Credentials> {
    let settings = &transport.settings;
    match (base, &settings.profile) {
        (Base::Credentials(name), _) => {
            let entry = entry(settings, name)?;
            keys(
                secret(&entry.access_key, &entry.access_key_env, &entry.access_key_file)?,
                secret(&entry.secret_key, &entry.secret_key_env, &entry.secret_key_file)?,
                secret(&entry.token, &entry.token_env, &entry.token_file)?,
            )
        }
        (Base::Provider, _) if settings.access_key.is_some() || settings.secret_key.is_some() => {
            let given = |value| secret(value, &None, &None);
            keys(given(&settings.access_key)?, given(&settings.secret_key)?, given(&settings.token)?)
        }
        (Base::Profile(name), _) | (Base::Provider, Some(name)) => from_profile(transport, name, sts_region).await,
        (Base::Provider, None) => from_standard_chain(transport, sts_region).await,
    }
}

pub(crate) fn entry<'a>(settings: &'a AwsSettings, name: &str) -> Result<&'a NamedCredentials> {
    settings.credentials.get(name).ok_or_else(|| {
        let known: Vec<_> = settings.credentials.keys().collect();
        Error::refused(format!("the provider's `credentials` map has no entry {name:?}; it has {known:?}"))
    })
}

/// A value that is given directly, or by the name of a variable or a file.
pub(crate) fn secret(
    value: &Option<SecretString>,
    variable: &Option<String>,
    file: &Option<String>,
) -> Result<Option<String>> {
    let text = match (value, variable, file) {
        (None, None, None) => return Ok(None),
        (Some(value), None, None) => Ok(value.expose_secret().to_owned()),
        (None, Some(name), None) => {
            std::env::var(name).map_err(|_| format!("the environment variable {name} is not set"))
        }
        (None, None, Some(path)) => read_text(path).map_err(|cause| format!("cannot read {path}: {cause}")),
        _ => Err("a value is given in more than one way; keep one of the value, its variable and its file".into()),
    };
    Ok(Some(text.map_err(Error::Refused)?.trim().to_owned()))
}

/// Reads a file as editors and shells save it: UTF-8 with or without a BOM, or PowerShell's UTF-16.
pub(crate) fn read_text(path: &str) -> Result<String, String> {
    let bytes = std::fs::read(expand_home(path)).map_err(|cause| cause.to_string())?;
    let text = match bytes.strip_prefix(b"\xff\xfe") {
        Some(wide) => {
            String::from_utf16(&wide.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect::<Vec<_>>()).ok()
        }
        None => String::from_utf8(bytes).ok(),
    };
    Ok(text.ok_or("it is not text")?.trim_start_matches('\u{feff}').to_owned())
}

fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

pub(crate) fn profile_files(settings: &AwsSettings) -> EnvConfigFiles {
    let mut files = EnvConfigFiles::builder()
        .include_default_config_file(settings.shared_config_files.is_empty())
        .include_default_credentials_file(settings.shared_credentials_files.is_empty());
    for path in &settings.shared_config_files {
        files = files.with_file(EnvConfigFileKind::Config, expand_home(path));
    }
    for path in &settings.shared_credentials_files {
        files = files.with_file(EnvConfigFileKind::Credentials, expand_home(path));
    }
    files.build()
}

fn keys(access_key: Option<String>, secret_key: Option<String>, token: Option<String>) -> Result<Credentials> {
    match (access_key, secret_key) {
        (Some(id), Some(key)) => Ok(Credentials::new(id, key, token.filter(|token| !token.is_empty()), None, "awsmux")),
        _ => Err(Error::refused("`accessKey` and `secretKey` must be given together")),
    }
}

pub(crate) fn has_keys_in_environment() -> bool {
    std::env::var("AWS_ACCESS_KEY_ID").is_ok_and(|key| !key.trim().is_empty())
}

fn timeouts() -> TimeoutConfig {
    TimeoutConfig::builder().operation_attempt_timeout(CALL_TIMEOUT).build()
}

/// A profile that is named wins over keys in the environment, as in boto3.
async fn from_profile(transport: &Transport, name: &str, sts_region: &str) -> Result<Credentials> {
    let remedy = inspect_profile(transport, Some(name)).await?;
    let config = ProviderConfig::without_region()
        .with_region(Some(Region::new(sts_region.to_owned())))
        .with_behavior_version(Some(behavior_version()))
        .with_use_fips(transport.settings.use_fips_endpoint)
        .with_http_client(transport.http.clone())
        .with_timeout_config(timeouts());
    let provider = ProfileFileCredentialsProvider::builder()
        .configure(&config)
        .profile_files(profile_files(&transport.settings))
        .profile_name(name)
        .build();
    provider.provide_credentials().await.map_err(|error| Error::refused(causes(&error)).advise(remedy))
}

async fn from_standard_chain(transport: &Transport, sts_region: &str) -> Result<Credentials> {
    let remedy = if has_keys_in_environment() {
        "Set AWS_SECRET_ACCESS_KEY too.".into()
    } else {
        inspect_profile(transport, None).await?
    };
    let loader = loader(&transport.settings, &transport.http).region(Region::new(sts_region.to_owned()));
    let chain = loader.timeout_config(timeouts()).load().await.credentials_provider();
    let chain = chain.ok_or_else(|| Error::refused("the SDK has no credentials chain"))?;
    chain.provide_credentials().await.map_err(|error| Error::refused(causes(&error)).advise(remedy))
}

/// Refuses a profile that would prompt, paces one that uses SSO, and gives the remedy should it fail.
async fn inspect_profile(transport: &Transport, name: Option<&str>) -> Result<String> {
    let files = profile_files(&transport.settings);
    let profiles = aws_config::profile::load(&Fs::real(), &Env::real(), &files, None).await;
    let profiles = profiles.map_err(|error| Error::refused(causes(&error)))?;
    let name = name.unwrap_or(profiles.selected_profile());
    let chain =
        std::iter::successors(profiles.get_profile(name), |link| profiles.get_profile(link.get("source_profile")?));
    for profile in chain.take(MAX_PROFILE_CHAIN) {
        if profile.get("mfa_serial").is_some() && profile.get("role_arn").is_some() {
            let reason =
                format!("the profile {:?} has `mfa_serial`, and a provider cannot ask for an MFA code", profile.name());
            let remedy =
                format!("Run `aws configure export-credentials --profile {name} --format env` and use those keys.");
            return Err(Error::refused(reason).advise(remedy));
        }
        if profile.get("sso_session").or(profile.get("sso_start_url")).is_some() {
            let portal = (String::new(), String::new(), "sso", "GetRoleCredentials");
            if let Some(pace) = transport.pacer.pace(&portal, Some(SSO_RATE)) {
                pace.take().await;
            }
            return Ok(format!("If the SSO login has expired, run `aws sso login --profile {}`.", profile.name()));
        }
    }
    Ok(match profiles.get_profile(name) {
        Some(_) => format!("Check the profile with `aws sts get-caller-identity --profile {name}`."),
        None => format!(
            "There is no profile {name:?}. Name one that exists, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_file_is_read_however_it_was_saved() {
        let path = std::env::temp_dir().join(format!("awsmux-secret-{}", std::process::id()));
        for saved in [&b"key"[..], b"key\r\n", b"\xef\xbb\xbfkey\n", b"\xff\xfek\0e\0y\0\r\0\n\0"] {
            std::fs::write(&path, saved).expect("writable");
            assert_eq!(secret(&None, &None, &Some(path.display().to_string())).expect("readable"), Some("key".into()));
        }
        std::fs::remove_file(path).expect("removable");
    }
}
