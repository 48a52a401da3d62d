//! One lifecycle rule.

use aws_sdk_s3::types as sdk;
use awsmux_lifecycle::prelude::*;

use super::actions::{AbortUploads, Expiration, NoncurrentExpiration, NoncurrentTransition, Transition};
use super::filter::{Conditions, Filter};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "BucketLifecycleConfigurationRule")]
pub struct Rule {
    /// A name that no other rule of the bucket has.
    #[schemars(length(min = 1, max = 255))]
    pub id: String,
    /// `Enabled` or `Disabled`.
    #[schemars(extend("enum" = ["Enabled", "Disabled"]))]
    status: String,
    /// The objects that it applies to. Defaults to all.
    filter: Option<Filter>,
    /// When unfinished uploads are given up.
    abort_incomplete_multipart_upload: Option<AbortUploads>,
    /// When current versions expire.
    expiration: Option<Expiration>,
    /// When old versions are deleted.
    noncurrent_version_expiration: Option<NoncurrentExpiration>,
    /// When old versions move to other storage classes.
    #[serde(default)]
    #[schemars(extend("unordered" = true))]
    noncurrent_version_transitions: Vec<NoncurrentTransition>,
    /// When current versions move to other storage classes.
    #[serde(default)]
    #[schemars(extend("unordered" = true))]
    transitions: Vec<Transition>,
}

impl Rule {
    fn conditions(&self) -> Conditions {
        self.filter.as_ref().map(Filter::conditions).unwrap_or_default()
    }

    pub fn validate(&self, path: &Path, problems: &mut Problems) {
        let aborts = self.abort_incomplete_multipart_upload.is_some();
        let expires = self.expiration.is_some() || self.noncurrent_version_expiration.is_some();
        if !aborts && !expires && self.transitions.is_empty() && self.noncurrent_version_transitions.is_empty() {
            problems.add(path.clone(), "does nothing; give it an expiration, a transition or an abort of uploads");
        }
        let removes_markers = self.expiration.as_ref().is_some_and(|when| when.expired_object_delete_marker);
        if (aborts || removes_markers) && !self.conditions().tags.is_empty() {
            let reason = "uploads and delete markers have no tags; give them a rule of their own";
            problems.add(path.key("filter"), reason);
        }
        let mut report =
            |path: Path, fault: Option<&str>| fault.into_iter().for_each(|f| problems.add(path.clone(), f));
        report(path.key("filter"), self.filter.as_ref().and_then(Filter::fault));
        report(path.key("expiration"), self.expiration.as_ref().and_then(Expiration::fault));
        for (at, transition) in self.transitions.iter().enumerate() {
            report(path.key("transitions").index(at), transition.fault());
        }
    }

    pub fn normalize(&mut self) {
        self.filter = self.conditions().into_filter();
        self.expiration.iter_mut().for_each(Expiration::normalize);
        self.transitions.iter_mut().for_each(Transition::normalize);
    }

    pub fn to_sdk(&self) -> Result<sdk::LifecycleRule> {
        let old_transitions = self.noncurrent_version_transitions.iter().map(NoncurrentTransition::to_sdk);
        let rule = sdk::LifecycleRule::builder()
            .id(&self.id)
            .status(self.status.as_str().into())
            .filter(self.conditions().into_sdk()?)
            .set_abort_incomplete_multipart_upload(
                self.abort_incomplete_multipart_upload.as_ref().map(AbortUploads::to_sdk),
            )
            .set_expiration(self.expiration.as_ref().map(Expiration::to_sdk))
            .set_noncurrent_version_expiration(
                self.noncurrent_version_expiration.as_ref().map(NoncurrentExpiration::to_sdk),
            )
            .set_noncurrent_version_transitions(non_empty(old_transitions))
            .set_transitions(non_empty(self.transitions.iter().map(Transition::to_sdk)));
        Ok(rule.build()?)
    }

    pub fn found(rule: sdk::LifecycleRule) -> Self {
        #[allow(deprecated, reason = "rules that were written before filters existed still come back with it")]
        let bare_prefix = || sdk::LifecycleRuleFilter::builder().set_prefix(rule.prefix.clone()).build();
        Self {
            id: rule.id().unwrap_or_default().to_owned(),
            status: rule.status.to_string(),
            filter: Conditions::found(rule.filter.clone().unwrap_or_else(bare_prefix)).into_filter(),
            abort_incomplete_multipart_upload: rule.abort_incomplete_multipart_upload().map(AbortUploads::found),
            expiration: rule.expiration().map(Expiration::found),
            noncurrent_version_expiration: rule.noncurrent_version_expiration().map(NoncurrentExpiration::found),
            noncurrent_version_transitions: rule
                .noncurrent_version_transitions()
                .iter()
                .map(NoncurrentTransition::found)
                .collect(),
            transitions: rule.transitions().iter().map(Transition::found).collect(),
        }
    }
}
