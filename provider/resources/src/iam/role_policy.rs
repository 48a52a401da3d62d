//! `iam.RolePolicy`.

use awsmux_lifecycle::prelude::*;

use super::{names, role_policies};

/// An inline policy of a role. Do not combine it with that role's `inlinePolicies`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolePolicy {
    /// The role's name.
    #[schemars(length(min = 1), extend("replaces" = true))]
    role: String,
    /// What the role may do, as JSON text or as an object.
    policy: Policy,
    /// Its name. Defaults to the resource's name with a random suffix.
    #[serde(default)]
    #[schemars(length(min = 1, max = 128), extend("replaces" = true))]
    name: String,
    /// The beginning of a name that ends in a random suffix.
    #[schemars(length(max = 121), extend("local" = true))]
    name_prefix: Option<String>,
}

fn split(id: &str) -> Result<(&str, &str)> {
    let parts = id.split_once(':').filter(|(_, name)| !name.contains(':'));
    parts.ok_or_else(|| Error::refused("the id is <role name>:<policy name>"))
}

impl Resource for RolePolicy {
    const TOKEN: &str = "awsmux:iam:RolePolicy";
    const TRAITS: Traits = Traits::GLOBAL.autonamed(names::autoname(128));
    type Outputs = NoOutputs;

    fn validate(&self, problems: &mut Problems) {
        names::check(Path::of("role"), &self.role, problems);
        names::check_own(&self.name, &self.name_prefix, problems);
    }

    fn normalize(&mut self) {
        self.name_prefix = None;
    }

    fn id(&self) -> Option<String> {
        Some(format!("{}:{}", self.role, self.name))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        role_policies::put_inline(cx, &self.role, &self.name, &self.policy).await?;
        Ok(self.id().unwrap_or_default())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let (role, name) = split(id)?;
        let found = |policy| (Self { role: role.into(), policy, name: name.into(), name_prefix: None }, NoOutputs {});
        Ok(role_policies::read_inline(cx, role, name).await?.map(found))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        role_policies::put_inline(cx, &self.role, &self.name, &self.policy).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let (role, name) = split(id)?;
        role_policies::delete_inline(cx, role, name).await
    }
}
