//! `organizations.Policy`.

use awsmux_lifecycle::prelude::*;

use super::{NOT_IN_USE, ORGANIZATIONS, POLICIES_BUSY, POLICIES_SETTLING, is_own_echo, names, tags, write};

const NOT_FOUND: &[&str] = &["PolicyNotFoundException", NOT_IN_USE];

/// A policy of the organisation, such as a service control policy. It has no effect until it is attached.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OrganizationPolicy {
    /// The document, as JSON text or as an object. It is sent without white space, which counts against AWS's limit.
    content: Policy,
    /// What it is for.
    #[serde(default)]
    #[schemars(length(max = 512))]
    description: String,
    /// Its name. Defaults to the resource's name with a random suffix.
    #[serde(default)]
    #[schemars(length(min = 1, max = 128))]
    name: String,
    /// Leave the policy in AWS when this resource is deleted.
    #[serde(default)]
    #[schemars(extend("local" = true))]
    skip_destroy: bool,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
    /// Its type, such as `TAG_POLICY` or `RESOURCE_CONTROL_POLICY`.
    #[schemars(extend("default" = "SERVICE_CONTROL_POLICY", "replaces" = true))]
    r#type: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The policy's ARN.
    arn: String,
}

pub async fn find(cx: &Cx, id: &str) -> Result<Option<aws_sdk_organizations::types::Policy>> {
    let found = cx.call(&ORGANIZATIONS, |c| c.describe_policy().policy_id(id).send()).await.unless(NOT_FOUND)?;
    found.map(|found| found.policy.ok_or_else(|| Error::missing("policy"))).transpose()
}

impl OrganizationPolicy {
    async fn namesake(&self, cx: &Cx) -> Result<Option<String>> {
        let all = list!(cx, policies, |c| c.list_policies().filter(self.r#type.as_str().into())).await?;
        Ok(all.into_iter().find(|policy| policy.name() == Some(&self.name)).and_then(|policy| policy.id))
    }
}

impl Resource for OrganizationPolicy {
    const TOKEN: &str = "awsmux:organizations:Policy";
    const TRAITS: Traits = Traits::GLOBAL.autonamed(Autoname::name(128));
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        names::check_policy_type(problems, "type", &self.r#type);
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        Ok(self.namesake(cx).await?.map(Occupant::new))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let tags = tags::to_sdk(&self.tags)?;
        let create = cx.call(&ORGANIZATIONS, |c| {
            c.create_policy()
                .name(&self.name)
                .description(&self.description)
                .content(self.content.text())
                .r#type(self.r#type.as_str().into())
                .set_tags(tags.clone())
                .send()
        });
        match write(cx, create).await {
            Err(error) if is_own_echo(cx, &error, "DuplicatePolicyException") => self.namesake(cx).await?.ok_or(error),
            created => created?.policy.and_then(|policy| policy.policy_summary?.id).ok_or_else(|| Error::missing("id")),
        }
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx, id).await? else { return Ok(None) };
        let summary = found.policy_summary.ok_or_else(|| Error::missing("policy summary"))?;
        let policy = Self {
            content: Policy::from_text(found.content.ok_or_else(|| Error::missing("content"))?),
            r#type: string(summary.r#type()).ok_or_else(|| Error::missing("policy type"))?,
            tags: if summary.aws_managed { Tags::new() } else { tags::read(cx, id).await? },
            description: summary.description.unwrap_or_default(),
            name: summary.name.unwrap_or_default(),
            skip_destroy: false,
        };
        Ok(Some((policy, Outputs { arn: summary.arn.unwrap_or_default() })))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        if (&self.name, &self.description, &self.content) != (&old.name, &old.description, &old.content) {
            let update = cx.call(&ORGANIZATIONS, |c| {
                c.update_policy()
                    .policy_id(id)
                    .name(&self.name)
                    .description(&self.description)
                    .content(self.content.text())
                    .send()
            });
            write(cx, update.retry_on(POLICIES_BUSY, POLICIES_SETTLING)).await?;
        }
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        if self.skip_destroy {
            return Ok(());
        }
        let advice = || "Detach it first, or set `skipDestroy` to leave it in AWS.".into();
        let deleted = write(cx, cx.call(&ORGANIZATIONS, |c| c.delete_policy().policy_id(id).send())).await;
        deleted.advise_on(&["PolicyInUseException"], advice).unless(NOT_FOUND).map(drop)
    }
}
