//! `iam.RolePolicyAttachment`.

use awsmux_lifecycle::prelude::*;

use super::{names, role_policies};

/// Attaches a managed policy to a role. Do not combine it with that role's `managedPolicyArns`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolePolicyAttachment {
    /// The role's name.
    #[schemars(length(min = 1), extend("replaces" = true))]
    role: String,
    /// The policy's ARN.
    #[schemars(extend("format" = "arn", "replaces" = true))]
    policy_arn: String,
}

fn split(id: &str) -> Result<(&str, &str)> {
    let parts = id.split_once('/').filter(|(_, arn)| arn.starts_with("arn:"));
    parts.ok_or_else(|| Error::refused("the id is <role name>/<policy ARN>"))
}

impl Resource for RolePolicyAttachment {
    const TOKEN: &str = "awsmux:iam:RolePolicyAttachment";
    const TRAITS: Traits = Traits::GLOBAL;
    type Outputs = NoOutputs;

    fn validate(&self, problems: &mut Problems) {
        names::check(Path::of("role"), &self.role, problems);
        problems.add_if(!self.policy_arn.contains(":policy/"), "policyArn", "not the ARN of a managed policy");
    }

    fn id(&self) -> Option<String> {
        Some(format!("{}/{}", self.role, self.policy_arn))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        role_policies::attach(cx, &self.role, &self.policy_arn).await?;
        Ok(self.id().unwrap_or_default())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let (role, arn) = split(id)?;
        let found = role_policies::attached(cx, role).await?.take(arn);
        Ok(found.map(|policy_arn| (Self { role: role.into(), policy_arn }, NoOutputs {})))
    }

    /// Both inputs replace, so there is nothing to change in place.
    async fn update(&self, _: &Cx, _: &str, _: &Self) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let (role, arn) = split(id)?;
        role_policies::detach(cx, role, arn).await
    }
}
