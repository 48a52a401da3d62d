//! `iam.Role`.

use aws_sdk_iam::types as sdk;
use aws_smithy_types::date_time::Format;
use awsmux_lifecycle::prelude::*;
use awsmux_sessions::AwsError;

use super::role_policies::{self, may_be_new};
use super::{CONFLICT, IAM, NOT_FOUND, SETTLING, create_once, document, names, require_unused, tags};

const ONE_HOUR: i32 = 3600;

/// An IAM role.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Role {
    /// Who may assume it, as JSON text or as an object.
    assume_role_policy: Policy,
    /// Its name. Defaults to the resource's name with a random suffix.
    #[serde(default)]
    #[schemars(length(min = 1, max = 64), extend("replaces" = true))]
    name: String,
    /// The beginning of a name that ends in a random suffix.
    #[schemars(length(max = 57), extend("local" = true))]
    name_prefix: Option<String>,
    /// The path in its ARN, such as `/team/`.
    #[schemars(length(max = 512), extend("default" = "/", "replaces" = true))]
    path: String,
    /// What it is for.
    #[schemars(length(max = 1000))]
    description: Option<String>,
    /// The longest that a session may last, in seconds.
    #[schemars(range(min = 3600, max = 43200), extend("default" = ONE_HOUR))]
    max_session_duration: i32,
    /// The ARN of the managed policy that limits its permissions.
    #[schemars(extend("format" = "arn"))]
    permissions_boundary: Option<String>,
    /// All of its managed policies: any other is detached. If this is left out, attachments are left alone.
    #[schemars(extend("format" = "arn", "computed" = true))]
    managed_policy_arns: Option<BTreeSet<String>>,
    /// All of its inline policies: any other is deleted. If this is left out, inline policies are left alone.
    #[schemars(extend("unordered" = true, "computed" = true))]
    inline_policies: Option<Vec<InlinePolicy>>,
    /// Delete the role even if it has policies that these inputs do not list.
    #[serde(default)]
    #[schemars(extend("local" = true))]
    force_detach_policies: bool,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

/// An inline policy. An empty one stands for none.
#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RoleInlinePolicy")]
struct InlinePolicy {
    /// Its name.
    #[schemars(length(min = 1, max = 128))]
    name: Option<String>,
    /// What the role may do, as JSON text or as an object.
    policy: Option<Policy>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The role's ARN.
    arn: String,
    /// When it was created, in RFC 3339.
    create_date: String,
    /// The id that IAM gave it. A role that is made again under the same name has another.
    unique_id: String,
}

impl From<&sdk::Role> for Outputs {
    fn from(role: &sdk::Role) -> Self {
        let create_date = role.create_date.fmt(Format::DateTime).unwrap_or_default();
        Self { arn: role.arn.clone(), create_date, unique_id: role.role_id.clone() }
    }
}

pub async fn find(cx: &Cx, name: &str) -> Result<Option<sdk::Role>> {
    let found = cx.call(&IAM, |iam| iam.get_role().role_name(name).send()).await.unless(NOT_FOUND)?;
    found.map(|found| found.role.ok_or_else(|| Error::missing("role"))).transpose()
}

/// IAM calls a principal invalid until it has noticed it.
fn names_new_principal(error: &AwsError) -> bool {
    error.code == "MalformedPolicyDocument" && error.message.contains("Invalid principal")
}

async fn read_inline_policies(cx: &Cx, role: &str) -> Result<Vec<InlinePolicy>> {
    let mut policies = Vec::new();
    for name in role_policies::inline_names(cx, role).await? {
        if let policy @ Some(_) = role_policies::read_inline(cx, role, &name).await? {
            policies.push(InlinePolicy { name: Some(name), policy });
        }
    }
    Ok(policies)
}

impl Role {
    fn inline_by_name(&self) -> BTreeMap<&str, &Policy> {
        let policies = self.inline_policies.iter().flatten();
        policies.filter_map(|inline| Some((inline.name.as_deref()?, inline.policy.as_ref()?))).collect()
    }

    async fn update_policies(&self, cx: &Cx, name: &str, old: &Self) -> Result<()> {
        if self.inline_policies.is_some() && self.inline_policies != old.inline_policies {
            role_policies::set_inline(cx, name, &self.inline_by_name()).await?;
        }
        match &self.managed_policy_arns {
            Some(arns) if self.managed_policy_arns != old.managed_policy_arns => {
                role_policies::set_attached(cx, name, arns).await
            }
            _ => Ok(()),
        }
    }

    async fn update_boundary(&self, cx: &Cx, name: &str) -> Result<()> {
        let Some(arn) = &self.permissions_boundary else {
            let delete = cx.call(&IAM, |iam| iam.delete_role_permissions_boundary().role_name(name).send());
            return delete.await.unless(NOT_FOUND).map(drop);
        };
        let put =
            cx.call(&IAM, |iam| iam.put_role_permissions_boundary().role_name(name).permissions_boundary(arn).send());
        put.retry_if(may_be_new, SETTLING).await.map(drop)
    }

    /// What would make DeleteRole fail. Knowing it first means that a role that stays keeps its permissions.
    async fn obstacle(&self, cx: &Cx, name: &str) -> Result<Option<String>> {
        let profiles = cx.call(&IAM, |iam| iam.list_instance_profiles_for_role().role_name(name).send());
        let Some(profiles) = profiles.await.unless(NOT_FOUND)? else { return Ok(None) };
        if let Some(profile) = profiles.instance_profiles.first() {
            let profile = &profile.instance_profile_name;
            return Ok(Some(format!("it is in the instance profile {profile:?}; remove it from there first")));
        }
        if self.force_detach_policies {
            return Ok(None);
        }
        let (mut attached, mut inline) =
            (role_policies::attached(cx, name).await?, role_policies::inline_names(cx, name).await?);
        attached.retain(|arn| !self.managed_policy_arns.as_ref().is_some_and(|ours| ours.contains(arn)));
        inline.retain(|name| !self.inline_by_name().contains_key(name.as_str()));
        Ok(non_empty(attached.into_iter().chain(inline)).map(|others| {
            let others = others.join(", ");
            format!("it still has the policies {others}\nRemove them, or set `forceDetachPolicies` and run `pulumi up` first.")
        }))
    }
}

impl Resource for Role {
    const TOKEN: &str = "awsmux:iam:Role";
    const TRAITS: Traits = Traits::GLOBAL.autonamed(names::autoname(64));
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        names::check_own(&self.name, &self.name_prefix, problems);
        names::check_path(&self.path, problems);
        let mut seen = BTreeSet::new();
        for (index, inline) in self.inline_policies.iter().flatten().enumerate() {
            let path = Path::of("inlinePolicies").index(index);
            match (&inline.name, &inline.policy) {
                (None, None) => {}
                (Some(name), Some(_)) if seen.insert(name.to_lowercase()) => {
                    names::check(path.key("name"), name, problems)
                }
                (Some(_), Some(_)) => problems.add(path.key("name"), "another inline policy has this name"),
                _ => problems.add(path, "needs both a name and a policy"),
            }
        }
    }

    /// An empty list asks for no policies, so it gets a blank item that tells it from a list that is left out.
    fn normalize(&mut self) {
        self.name_prefix = None;
        if let Some(arns) = self.managed_policy_arns.as_mut().filter(|arns| arns.is_empty()) {
            arns.insert(String::new());
        }
        if let Some(policies) = &mut self.inline_policies {
            policies.retain(|inline| inline.name.is_some());
            policies.extend(policies.is_empty().then(InlinePolicy::default));
        }
    }

    fn id(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let (trust, tags) = (document::to_sdk(&self.assume_role_policy), tags::to_sdk(&self.tags)?);
        let create = cx.call(&IAM, |iam| {
            iam.create_role()
                .role_name(&self.name)
                .path(&self.path)
                .assume_role_policy_document(&trust)
                .set_description(sdk_value(&self.description))
                .max_session_duration(self.max_session_duration)
                .set_permissions_boundary(self.permissions_boundary.clone())
                .set_tags(tags.clone())
                .send()
        });
        create_once(cx, create.retry_if(names_new_principal, SETTLING).retry_if(may_be_new, SETTLING)).await?;
        cx.created(&self.name);
        self.update_policies(cx, &self.name, &Self::default()).await?;
        Ok(self.name.clone())
    }

    async fn read(cx: &Cx, id: &str, stored: Option<&Self>) -> Result<Found<Self>> {
        if id.contains(['/', ':']) {
            return Err(Error::refused("the id is the role's name, without an ARN or a path"));
        }
        let Some(found) = find(cx, id).await? else { return Ok(None) };
        let outputs = Outputs::from(&found);
        let mut role = Self {
            assume_role_policy: document::from_sdk(found.assume_role_policy_document())?,
            tags: tags::from_sdk(found.tags()),
            name: found.role_name,
            path: found.path,
            description: found.description,
            max_session_duration: found.max_session_duration.unwrap_or(ONE_HOUR),
            permissions_boundary: found.permissions_boundary.and_then(|boundary| boundary.permissions_boundary_arn),
            ..Self::default()
        };
        // Policies that the role does not manage are not its drift. An import takes whatever there is.
        if stored.is_none_or(|stored| stored.managed_policy_arns.is_some()) {
            let arns = role_policies::attached(cx, id).await?;
            role.managed_policy_arns = Some(arns).filter(|arns| stored.is_some() || !arns.is_empty());
        }
        if stored.is_none_or(|stored| stored.inline_policies.is_some()) {
            let policies = read_inline_policies(cx, id).await?;
            role.inline_policies = Some(policies).filter(|policies| stored.is_some() || !policies.is_empty());
        }
        Ok(Some((role, outputs)))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        if self.permissions_boundary != old.permissions_boundary {
            self.update_boundary(cx, id).await?;
        }
        if self.assume_role_policy != old.assume_role_policy {
            let trust = document::to_sdk(&self.assume_role_policy);
            let update =
                cx.call(&IAM, |iam| iam.update_assume_role_policy().role_name(id).policy_document(&trust).send());
            update.retry_if(names_new_principal, SETTLING).await?;
        }
        if (&self.description, self.max_session_duration) != (&old.description, old.max_session_duration) {
            // UpdateRole keeps a description that is left out.
            let (description, seconds) = (self.description.as_deref().unwrap_or_default(), self.max_session_duration);
            cx.call(&IAM, |iam| {
                iam.update_role().role_name(id).description(description).max_session_duration(seconds).send()
            })
            .await?;
        }
        self.update_policies(cx, id, old).await?;
        tags::update_role(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        require_unused(cx, || self.obstacle(cx, id)).await?;
        if self.force_detach_policies || self.managed_policy_arns.is_some() {
            role_policies::set_attached(cx, id, &BTreeSet::new()).await?;
        }
        if self.force_detach_policies || self.inline_policies.is_some() {
            role_policies::set_inline(cx, id, &BTreeMap::new()).await?;
        }
        let delete = cx.call(&IAM, |iam| iam.delete_role().role_name(id).send());
        delete.retry_on(CONFLICT, SETTLING).await.unless(NOT_FOUND).map(drop)
    }
}
