//! `iam.Policy`.

use aws_sdk_iam::types as sdk;
use awsmux_lifecycle::prelude::*;
use awsmux_sessions::AwsError;

use super::{CONFLICT, IAM, NOT_FOUND, SETTLING, create_once, document, names, require_unused, tags};

const MAX_VERSIONS: usize = 5;

/// A customer managed policy. Each change is a new version; IAM keeps five, so the oldest makes room.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Policy")]
pub struct ManagedPolicy {
    /// What it allows and denies, as JSON text or as an object.
    policy: Policy,
    /// Its name. Defaults to the resource's name with a random suffix.
    #[serde(default)]
    #[schemars(length(min = 1, max = 128), extend("replaces" = true))]
    name: String,
    /// The beginning of a name that ends in a random suffix.
    #[schemars(length(max = 121), extend("local" = true))]
    name_prefix: Option<String>,
    /// The path in its ARN, such as `/team/`.
    #[schemars(length(max = 512), extend("default" = "/", "replaces" = true))]
    path: String,
    /// What it is for. IAM cannot change this in place.
    #[schemars(length(max = 1000), extend("replaces" = true))]
    description: Option<String>,
    /// How many milliseconds a new version gets to spread before it takes effect.
    #[schemars(extend("local" = true))]
    delay_after_policy_creation_in_ms: Option<u32>,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The policy's ARN.
    arn: String,
    /// The id that IAM gave it.
    policy_id: String,
    /// How many users, groups and roles it was attached to when it was last read.
    #[schemars(extend("volatile" = true))]
    attachment_count: i32,
}

struct Version {
    id: String,
    is_default: bool,
}

impl From<sdk::PolicyVersion> for Version {
    fn from(version: sdk::PolicyVersion) -> Self {
        Self { id: version.version_id.unwrap_or_default(), is_default: version.is_default_version }
    }
}

async fn find(cx: &Cx, arn: &str) -> Result<Option<sdk::Policy>> {
    let found = cx.call(&IAM, |iam| iam.get_policy().policy_arn(arn).send()).await.unless(NOT_FOUND)?;
    found.map(|found| found.policy.ok_or_else(|| Error::missing("policy"))).transpose()
}

/// Oldest first. Dates can tie, but ids count up from `v1`.
async fn versions(cx: &Cx, arn: &str) -> Result<Vec<Version>> {
    let versions = all_pages(|marker| async move {
        let page = cx.call(&IAM, |iam| iam.list_policy_versions().policy_arn(arn).set_marker(marker.clone()).send());
        page.await.map(|page| (page.versions, page.marker))
    });
    let mut versions: Vec<_> = versions.await?.into_iter().map(Version::from).collect();
    versions.sort_by_key(|version| (version.id.len(), version.id.clone()));
    Ok(versions)
}

async fn read_version(cx: &Cx, arn: &str, id: &str) -> Result<Policy> {
    let found = cx.call(&IAM, |iam| iam.get_policy_version().policy_arn(arn).version_id(id).send());
    let found = found.retry_on(NOT_FOUND, super::LISTING_LAG).await?;
    document::from_sdk(found.policy_version().and_then(sdk::PolicyVersion::document))
}

async fn delete_version(cx: &Cx, arn: &str, id: &str) -> Result<()> {
    let delete = cx.call(&IAM, |iam| iam.delete_policy_version().policy_arn(arn).version_id(id).send());
    delete.await.unless(NOT_FOUND).map(drop)
}

async fn obstacle(cx: &Cx, arn: &str) -> Result<Option<String>> {
    let uses = |policy: sdk::Policy| {
        policy.attachment_count.unwrap_or_default() + policy.permissions_boundary_usage_count.unwrap_or_default()
    };
    Ok(find(cx, arn).await?.map(uses).filter(|uses| *uses > 0).map(|uses| {
        format!(
            "it is still attached to {uses} user(s), group(s) or role(s); `aws iam list-entities-for-policy` names them"
        )
    }))
}

impl ManagedPolicy {
    fn arn(&self, cx: &Cx) -> String {
        format!("arn:{}:iam::{}:policy{}{}", cx.partition(), cx.account(), self.path, self.name)
    }

    /// The newest version, made if it is not our document. `None` after a lost reply: looking again tells.
    async fn ensure_version(&self, cx: &Cx, arn: &str) -> Result<Option<Version>> {
        let mut versions = versions(cx, arn).await?;
        if let Some(newest) = versions.last()
            && read_version(cx, arn, &newest.id).await? == self.policy
        {
            return Ok(versions.pop());
        }
        if let Some(oldest) = versions.iter().find(|version| versions.len() >= MAX_VERSIONS && !version.is_default) {
            delete_version(cx, arn, &oldest.id).await?;
        }
        let (text, at_once) = (document::to_sdk(&self.policy), self.delay_after_policy_creation_in_ms.is_none());
        let create = cx.call(&IAM, |iam| {
            iam.create_policy_version().policy_arn(arn).policy_document(&text).set_as_default(at_once).send()
        });
        match create.at_most_once().await {
            Err(error) if error.aws().is_some_and(AwsError::leaves_doubt) => Ok(None),
            created => Ok(created?.policy_version.map(Version::from)),
        }
    }

    async fn publish(&self, cx: &Cx, arn: &str) -> Result<()> {
        let version = cx.wait_for("the new version", || self.ensure_version(cx, arn)).await?;
        if !version.is_default {
            let delay = Duration::from_millis(self.delay_after_policy_creation_in_ms.unwrap_or_default().into());
            cx.operation().sleep(delay).await.map_err(Error::stopped("letting the new version spread"))?;
            cx.call(&IAM, |iam| iam.set_default_policy_version().policy_arn(arn).version_id(&version.id).send())
                .await?;
        }
        Ok(())
    }
}

impl Resource for ManagedPolicy {
    const TOKEN: &str = "awsmux:iam:Policy";
    const TRAITS: Traits = Traits::GLOBAL.autonamed(names::autoname(128));
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        names::check_own(&self.name, &self.name_prefix, problems);
        names::check_path(&self.path, problems);
    }

    fn normalize(&mut self) {
        self.name_prefix = None;
    }

    /// The stored id is the ARN, but two policies of one name collide whatever their paths.
    fn id(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        let arn = self.arn(cx);
        Ok(find(cx, &arn).await?.map(|_| Occupant::new(arn)))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let (text, tags) = (document::to_sdk(&self.policy), tags::to_sdk(&self.tags)?);
        let create = cx.call(&IAM, |iam| {
            iam.create_policy()
                .policy_name(&self.name)
                .path(&self.path)
                .policy_document(&text)
                .set_description(sdk_value(&self.description))
                .set_tags(tags.clone())
                .send()
        });
        let outcome = create_once(cx, create).await;
        if cx.operation().writes_in_doubt() > 0 {
            cx.created(&self.arn(cx));
        }
        outcome.map(|()| self.arn(cx))
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        if !id.starts_with("arn:") {
            return Err(Error::refused("the id is the policy's ARN"));
        }
        let Some(found) = find(cx, id).await? else { return Ok(None) };
        let version = found.default_version_id().ok_or_else(|| Error::missing("default version"))?;
        let policy = Self {
            policy: read_version(cx, id, version).await?,
            tags: tags::from_sdk(found.tags()),
            name: found.policy_name.unwrap_or_default(),
            path: found.path.unwrap_or_default(),
            description: found.description,
            ..Self::default()
        };
        let (policy_id, attachment_count) =
            (found.policy_id.unwrap_or_default(), found.attachment_count.unwrap_or_default());
        Ok(Some((policy, Outputs { arn: id.to_owned(), policy_id, attachment_count })))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        if self.policy != old.policy {
            self.publish(cx, id).await?;
        }
        tags::update_policy(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        // A policy that has to stay keeps its earlier versions too.
        require_unused(cx, || obstacle(cx, id)).await?;
        let Some(versions) = versions(cx, id).await.unless(NOT_FOUND)? else { return Ok(()) };
        for version in versions.iter().filter(|version| !version.is_default) {
            delete_version(cx, id, &version.id).await?;
        }
        let delete = cx.call(&IAM, |iam| iam.delete_policy().policy_arn(id).send());
        delete.retry_on(CONFLICT, SETTLING).await.unless(NOT_FOUND).map(drop)
    }
}
