//! Turns a profile's `role_arn` and `source_profile` into hops of our own.
//!
//! The SDK could assume those roles itself, but then `endpoints`, role overrides, pacing and the
//! credential cache would not apply to them.

use aws_config::profile::{Profile, ProfileSet};
use aws_types::os_shim_internal::{Env, Fs};

use crate::base::{MAX_PROFILE_CHAIN, has_keys_in_environment, profile_files};
use crate::{Arn, AwsSettings, Base, Hop, HopTarget, RoleOptions};

pub(crate) struct Profiles {
    /// `None` if the files cannot be read. Loading a profile's credentials then says why.
    all: Option<ProfileSet>,
    /// The profile that the provider's own credentials come from, if they come from one.
    own: Option<String>,
}

impl Profiles {
    pub(crate) async fn load(settings: &AwsSettings) -> Self {
        let all = aws_config::profile::load(&Fs::real(), &Env::real(), &profile_files(settings), None).await.ok();
        let ambient = all.as_ref().filter(|_| !has_keys_in_environment()).map(|all| all.selected_profile().to_owned());
        Self { own: settings.profile.clone().or(ambient).filter(|_| settings.access_key.is_none()), all }
    }

    /// The base that `base` really starts from, and the roles between the two.
    pub(crate) fn unfold(&self, base: &Base) -> (Base, Vec<Hop>) {
        let mut name = match base {
            Base::Profile(name) => Some(name.as_str()),
            Base::Provider => self.own.as_deref(),
            Base::Credentials(_) => None,
        };
        let mut hops = Vec::new();
        while let Some((hop, source)) = name.and_then(|name| self.step(name)) {
            if hops.len() == MAX_PROFILE_CHAIN {
                // A cycle, which the SDK reports well.
                return (base.clone(), Vec::new());
            }
            hops.insert(0, hop);
            name = Some(source);
        }
        (name.filter(|_| !hops.is_empty()).map_or_else(|| base.clone(), |name| Base::Profile(name.into())), hops)
    }

    fn step(&self, name: &str) -> Option<(Hop, &str)> {
        let all = self.all.as_ref()?;
        let profile = all.get_profile(name).filter(|profile| profile.get("mfa_serial").is_none())?;
        // As a source, a profile with keys and a role stands for its keys. Only the SDK can load it so.
        let is_plain =
            |source: &&Profile| source.get("role_arn").is_none() || source.get("aws_access_key_id").is_none();
        let source = all.get_profile(profile.get("source_profile")?).filter(is_plain)?;
        let role = profile.get("role_arn").filter(|arn| Arn::parse_role(arn).is_ok())?;
        let options = RoleOptions {
            external_id: profile.get("external_id").map(String::from),
            session_name: profile.get("role_session_name").map(String::from),
            duration_seconds: profile.get("duration_seconds").and_then(|seconds| seconds.parse().ok()),
            ..RoleOptions::default()
        };
        Some((Hop { target: HopTarget::Role(role.into()), options }, source.name()))
    }
}
