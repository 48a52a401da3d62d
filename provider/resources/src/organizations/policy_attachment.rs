//! `organizations.PolicyAttachment`.

use awsmux_lifecycle::prelude::*;

use super::{NOT_IN_USE, ORGANIZATIONS, POLICIES_BUSY, POLICIES_SETTLING, names, policy, write};

const NOT_FOUND: &[&str] =
    &["PolicyNotAttachedException", "PolicyNotFoundException", "TargetNotFoundException", NOT_IN_USE];

/// Applies a policy to the root, a unit or an account.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PolicyAttachment {
    /// The policy's id.
    #[schemars(extend("replaces" = true))]
    policy_id: String,
    /// The id of the root, unit or account.
    #[schemars(extend("replaces" = true))]
    target_id: String,
    /// Leave the policy attached when this resource is deleted. AWS refuses to detach a target's last service
    /// control policy.
    #[serde(default)]
    #[schemars(extend("local" = true))]
    skip_destroy: bool,
}

fn split(id: &str) -> Result<(&str, &str)> {
    id.split_once(':').ok_or_else(|| Error::refused("the id is <target id>:<policy id>"))
}

impl Resource for PolicyAttachment {
    const TOKEN: &str = "awsmux:organizations:PolicyAttachment";
    const TRAITS: Traits = Traits::GLOBAL;
    type Outputs = NoOutputs;

    fn validate(&self, problems: &mut Problems) {
        names::check_policy(problems, &self.policy_id);
        names::check_target(problems, &self.target_id);
    }

    fn id(&self) -> Option<String> {
        Some(format!("{}:{}", self.target_id, self.policy_id))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let attach =
            cx.call(&ORGANIZATIONS, |c| c.attach_policy().policy_id(&self.policy_id).target_id(&self.target_id).send());
        let advice = || {
            "Add the policy's type to the Organization's `enabledPolicyTypes`, and depend on the Organization.".into()
        };
        let attached = write(cx, attach.retry_on(POLICIES_BUSY, POLICIES_SETTLING)).await;
        attached
            .advise_on(&["PolicyTypeNotEnabledException"], advice)
            .unless(&["DuplicatePolicyAttachmentException"])?;
        Ok(self.id().unwrap_or_default())
    }

    /// Asks the target, which has a few policies, and not the policy, which may have thousands of targets.
    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let (target, policy) = split(id)?;
        let Some(found) = policy::find(cx, policy).await? else { return Ok(None) };
        let kind =
            &found.policy_summary.and_then(|summary| summary.r#type).ok_or_else(|| Error::missing("policy type"))?;
        let attached = list!(cx, policies, |c| c.list_policies_for_target().target_id(target).filter(kind.clone()));
        let is_attached = attached.await.unless(NOT_FOUND)?.iter().flatten().any(|found| found.id() == Some(policy));
        let attachment = Self { policy_id: policy.into(), target_id: target.into(), skip_destroy: false };
        Ok(is_attached.then_some((attachment, NoOutputs {})))
    }

    /// All that AWS knows of it replaces it.
    async fn update(&self, _: &Cx, _: &str, _: &Self) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        if self.skip_destroy {
            return Ok(());
        }
        let (target, policy) = split(id)?;
        let detach = cx.call(&ORGANIZATIONS, |c| c.detach_policy().policy_id(policy).target_id(target).send());
        let advice =
            || "A target keeps at least one service control policy. Attach another, or set `skipDestroy`.".into();
        let detached = write(cx, detach.retry_on(POLICIES_BUSY, POLICIES_SETTLING)).await;
        detached.advise_on(&["ConstraintViolationException"], advice).unless(NOT_FOUND).map(drop)
    }
}
