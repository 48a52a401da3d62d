//! The STS calls that obtain and identify credentials.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sdk_sts::types::{PolicyDescriptorType, Tag};

use crate::retry::is_denial;
use crate::{Arn, Aws, AwsSettings, Error, Identity, Result, RoleOptions, STS, base};

const DEFAULT_SESSION_NAME: &str = "awsmux";

pub(crate) async fn identify(aws: &Aws) -> Result<Identity> {
    let caller = aws.call(&STS, |sts| sts.get_caller_identity().send()).await?;
    let arn = Arn::parse(caller.arn().unwrap_or_default()).map_err(|_| Error::missing("valid ARN for the caller"))?;
    Ok(Identity { partition: arn.partition, account: caller.account().unwrap_or(arn.account).to_owned() })
}

pub(crate) async fn assume(
    aws: &Aws,
    settings: &AwsSettings,
    role: &str,
    options: &RoleOptions,
) -> Result<Credentials> {
    let token = options.token_file.as_ref().map(|path| web_identity_token(settings, path)).transpose()?;
    let external_id = external_id(settings, options)?;
    let issued = match &token {
        Some(token) => with_web_identity(aws, role, options, token).await,
        None => with_credentials(aws, role, options, &external_id).await,
    };
    let secret = token.or(external_id).filter(|secret| !secret.is_empty());
    let issued = issued.map_err(|error| explain(error, role, secret))?.ok_or_else(|| Error::missing("credentials"))?;
    let expiry = SystemTime::try_from(issued.expiration).ok();
    Ok(Credentials::new(issued.access_key_id, issued.secret_access_key, Some(issued.session_token), expiry, "awsmux"))
}

type Issued = Option<aws_sdk_sts::types::Credentials>;

async fn with_credentials(
    aws: &Aws,
    role: &str,
    options: &RoleOptions,
    external_id: &Option<String>,
) -> Result<Issued> {
    let tags = options.tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build());
    let tags = tags.collect::<Result<Vec<_>, _>>()?;
    let call = aws.call(&STS, |sts| {
        sts.assume_role()
            .role_arn(role)
            .role_session_name(options.session_name.as_deref().unwrap_or(DEFAULT_SESSION_NAME))
            .set_duration_seconds(seconds(options))
            .set_external_id(external_id.clone())
            .set_source_identity(options.source_identity.clone())
            .set_tags(non_empty(tags.iter().cloned()))
            .set_transitive_tag_keys(non_empty(options.transitive_tag_keys.iter().cloned()))
            .set_policy(options.policy.clone())
            .set_policy_arns(policy_arns(options))
            .send()
    });
    Ok(call.await?.credentials)
}

async fn with_web_identity(aws: &Aws, role: &str, options: &RoleOptions, token: &str) -> Result<Issued> {
    let call = aws.call(&STS, |sts| {
        sts.assume_role_with_web_identity()
            .role_arn(role)
            .role_session_name(options.session_name.as_deref().unwrap_or(DEFAULT_SESSION_NAME))
            .web_identity_token(token)
            .set_duration_seconds(seconds(options))
            .set_policy(options.policy.clone())
            .set_policy_arns(policy_arns(options))
            .send()
    });
    Ok(call.await?.credentials)
}

fn web_identity_token(settings: &AwsSettings, path: &str) -> Result<String> {
    let token = match &settings.assume_role_with_web_identity {
        Some(web) if path.is_empty() => base::secret(&web.web_identity_token, &None, &None),
        _ => base::secret(&None, &None, &Some(path.to_owned())),
    };
    token?
        .ok_or_else(|| Error::refused("`assumeRoleWithWebIdentity` needs `webIdentityTokenFile` or `webIdentityToken`"))
}

fn external_id(settings: &AwsSettings, options: &RoleOptions) -> Result<Option<String>> {
    let Some(name) = &options.external_id_from else {
        return Ok(options.external_id.clone());
    };
    let entry = base::entry(settings, name)?;
    base::secret(&entry.external_id, &entry.external_id_env, &entry.external_id_file)
}

fn seconds(options: &RoleOptions) -> Option<i32> {
    options.duration_seconds.and_then(|seconds| seconds.try_into().ok())
}

fn policy_arns(options: &RoleOptions) -> Option<Vec<PolicyDescriptorType>> {
    non_empty(options.policy_arns.iter().map(|arn| PolicyDescriptorType::builder().arn(arn).build()))
}

fn non_empty<T>(items: impl Iterator<Item = T>) -> Option<Vec<T>> {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty())
}

fn explain(error: Error, role: &str, secret: Option<String>) -> Error {
    let (Some(mut answer), Ok(Arn { account, .. })) = (error.aws().cloned(), Arn::parse_role(role)) else {
        return error;
    };
    // STS quotes a value that it finds malformed.
    if let Some(secret) = secret.filter(|secret| answer.message.contains(secret)) {
        answer.message = answer.message.replace(&secret, "[secret]");
    } else if !is_denial(&answer) {
        return error;
    }
    // A missing role, a wrong trust policy and a closed account all get the same answer.
    Error::from(answer).advise(format!(
        "Check that the role exists and trusts the caller. If the role is gone, name another in \
         AWSMUX_ACCOUNT_OVERRIDES. If the account is closed, set AWSMUX_FORGET_ACCOUNTS={account} to delete its \
         resources from the state without calling AWS."
    ))
}
