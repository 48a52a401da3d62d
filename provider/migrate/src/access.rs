//! How a pulumi-aws provider enters its account, in the terms of a handle.

use std::collections::BTreeMap;

use awsmux_protocol::{Json, Object};
use awsmux_sessions::{Arn, Base, Hop, HopTarget, RoleOptions, parse_duration};

use crate::Result;
use crate::value::{any_part, is_secret, is_zero, setting};

const KEYS: [&str; 3] = ["accessKey", "secretKey", "token"];

#[derive(Default)]
pub struct Access {
    pub base: Base,
    pub hops: Vec<Hop>,
    /// The entries that it needs in our provider's `credentials` map.
    pub credentials: BTreeMap<String, Object>,
}

impl Access {
    /// Entries of `credentials` are named after `name`.
    pub fn of(inputs: &Json, name: &str) -> Result<Self> {
        let mut access = Self::default();
        let keys: Object = KEYS
            .iter()
            .filter(|key| !is_zero(&inputs[**key]))
            .map(|key| (key.to_string(), inputs[*key].clone()))
            .collect();
        if keys.contains_key("accessKey") {
            access.base = Base::Credentials(name.into());
            access.credentials.insert(name.into(), keys);
        } else if let Some(profile) = text(inputs, "profile")? {
            access.base = Base::Profile(profile);
        }
        if let Some(role) = setting(inputs, "assumeRoleWithWebIdentity") {
            access = Self::default();
            access.add_role("assumeRoleWithWebIdentity", &role, name)?;
            if access.hops.first().is_none_or(|hop| hop.options.token_file.is_none()) {
                return Err("`assumeRoleWithWebIdentity` lacks `roleArn` or `webIdentityTokenFile`".into());
            }
        }
        // v6 has one role, and v7 a list.
        for property in ["assumeRole", "assumeRoles"] {
            match setting(inputs, property) {
                Some(Json::Array(roles)) => roles.iter().try_for_each(|role| access.add_role(property, role, name))?,
                Some(role) => access.add_role(property, &role, name)?,
                None => {}
            }
        }
        Ok(access)
    }

    /// The last role, which decides the account.
    pub fn role(&self) -> Option<Arn<'_>> {
        match &self.hops.last()?.target {
            HopTarget::Role(arn) => Arn::parse_role(arn).ok(),
            HopTarget::Account(_) => None,
        }
    }

    fn add_role(&mut self, property: &str, role: &Json, name: &str) -> Result<()> {
        if is_secret(role) {
            return Err(secret(property));
        }
        if !role.is_object() {
            return Err(format!("`{property}` is not an object"));
        }
        // pulumi-aws passes over a block without a role.
        let Some(arn) = text(role, "roleArn")? else { return Ok(()) };
        Arn::parse_role(&arn).map_err(|cause| format!("`roleArn` is unusable: {cause}"))?;
        let duration = text(role, "duration")?.map(|text| parse_duration(&text)).transpose();
        let duration = duration.map_err(|cause| format!("`duration` is unusable: {cause}"))?;
        let compact = |policy: String| serde_json::from_str::<Json>(&policy).map_or(policy, |json| json.to_string());
        let tags = readable(role, "tags")?.as_object().into_iter().flatten();
        let mut options = RoleOptions {
            session_name: text(role, "sessionName")?,
            duration_seconds: duration.and_then(|duration| duration.as_secs().try_into().ok()),
            source_identity: text(role, "sourceIdentity")?,
            tags: tags.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect(),
            transitive_tag_keys: texts(role, "transitiveTagKeys")?.collect(),
            policy: text(role, "policy")?.map(compact),
            policy_arns: texts(role, "policyArns")?.collect(),
            token_file: text(role, "webIdentityTokenFile")?,
            ..RoleOptions::default()
        };
        let external_id = &role["externalId"];
        if external_id.get("ciphertext").or(external_id.get("plaintext")).is_some() {
            let entry = if self.hops.is_empty() { name.into() } else { format!("{name}-role{}", self.hops.len() + 1) };
            self.credentials.entry(entry.clone()).or_default().insert("externalId".into(), external_id.clone());
            options.external_id_from = Some(entry);
        } else {
            options.external_id = text(role, "externalId")?;
        }
        self.hops.push(Hop { target: HopTarget::Role(arn), options });
        Ok(())
    }
}

fn secret(property: &str) -> String {
    format!("`{property}` is a secret, and a handle is plain text")
}

fn readable<'a>(values: &'a Json, name: &str) -> Result<&'a Json> {
    Some(&values[name]).filter(|value| !any_part(value, &is_secret)).ok_or_else(|| secret(name))
}

fn text(values: &Json, name: &str) -> Result<Option<String>> {
    match readable(values, name)? {
        Json::Null => Ok(None),
        Json::String(text) => Ok(Some(text.clone()).filter(|text| !text.is_empty())),
        _ => Err(format!("`{name}` is not a string")),
    }
}

fn texts(values: &Json, name: &str) -> Result<impl Iterator<Item = String>> {
    Ok(readable(values, name)?.as_array().into_iter().flatten().filter_map(Json::as_str).map(str::to_owned))
}
