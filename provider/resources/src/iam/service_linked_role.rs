//! `iam.ServiceLinkedRole`.

use aws_sdk_iam::types::{self as sdk, DeletionTaskStatusType};
use awsmux_lifecycle::prelude::*;

use super::{IAM, NOT_FOUND, names, role, tags};

/// A role that an AWS service defines and alone assumes.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceLinkedRole {
    /// The service's principal, such as `autoscaling.amazonaws.com`.
    #[schemars(length(max = 128), extend("replaces" = true))]
    aws_service_name: String,
    /// An ending for the role's name, for the services that allow more than one role.
    #[schemars(length(max = 64), extend("replaces" = true))]
    custom_suffix: Option<String>,
    /// What it is for.
    #[schemars(length(max = 1000))]
    description: Option<String>,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The name that the service gave it.
    name: String,
    /// The path in its ARN.
    path: String,
    #[serde(flatten)]
    role: role::Outputs,
}

/// The service and the role's name.
fn split(arn: &str) -> Result<(&str, &str)> {
    let parts = arn.split_once(":role/aws-service-role/").and_then(|(_, rest)| rest.split_once('/'));
    parts.ok_or_else(|| Error::refused("the id is the role's ARN, which holds role/aws-service-role/<service>/<name>"))
}

/// A suffix follows an underscore. Application Auto Scaling's names have one of their own.
fn suffix_of<'a>(service: &str, name: &'a str) -> Option<&'a str> {
    let own = usize::from(service.contains(".application-autoscaling."));
    name.splitn(own + 2, '_').nth(own + 1)
}

pub fn is_taken(error: &Error) -> bool {
    error.aws().is_some_and(|error| error.message.contains("has been taken"))
}

fn describe_failure(reason: Option<&sdk::DeletionTaskFailureReasonType>) -> Error {
    let uses = reason.into_iter().flat_map(|reason| reason.role_usage_list()).flat_map(|usage| usage.resources());
    let uses: String = uses.map(|arn| format!("\nIt is used by {arn}")).collect();
    let reason = reason.and_then(|reason| reason.reason()).unwrap_or("no reason was given");
    Error::refused(format!("the service refused: {reason}{uses}"))
}

impl ServiceLinkedRole {
    /// The service chooses the name, so the role is looked for by its path.
    async fn find(&self, cx: &Cx) -> Result<Option<sdk::Role>> {
        let path = &format!("/aws-service-role/{}/", self.aws_service_name);
        let roles = all_pages(|marker| async move {
            let page = cx.call(&IAM, |iam| iam.list_roles().path_prefix(path).set_marker(marker.clone()).send());
            page.await.map(|page| (Some(page.roles), page.marker))
        });
        let suffix = sdk_value(&self.custom_suffix);
        Ok(roles.await?.into_iter().find(|role| suffix_of(&self.aws_service_name, &role.role_name) == suffix))
    }
}

impl Resource for ServiceLinkedRole {
    const TOKEN: &str = "awsmux:iam:ServiceLinkedRole";
    const TRAITS: Traits = Traits::GLOBAL;
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        let service = &self.aws_service_name;
        let valid = service.contains('.') && service.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
        problems.add_if(!valid, "awsServiceName", "not a service's principal, such as autoscaling.amazonaws.com");
        self.custom_suffix.iter().for_each(|suffix| names::check(Path::of("customSuffix"), suffix, problems));
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        Ok(self.find(cx).await?.map(|role| Occupant::new(role.arn)))
    }

    fn distinguishing_part(arn: &str) -> &str {
        split(arn).map_or(arn, |(_service, name)| name)
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let create = cx.call(&IAM, |iam| {
            iam.create_service_linked_role()
                .aws_service_name(&self.aws_service_name)
                .set_custom_suffix(sdk_value(&self.custom_suffix))
                .set_description(sdk_value(&self.description))
                .send()
        });
        let role = match create.await {
            Err(error) if is_taken(&error) && cx.operation().writes_in_doubt() > 0 => {
                self.find(cx).await?.ok_or(error)?
            }
            created => created?.role.ok_or_else(|| Error::missing("role"))?,
        };
        cx.created(&role.arn);
        tags::update_role(cx, &role.role_name, &Tags::new(), &self.tags).await?;
        Ok(role.arn)
    }

    async fn read(cx: &Cx, id: &str, stored: Option<&Self>) -> Result<Found<Self>> {
        let (service, name) = split(id)?;
        let Some(found) = role::find(cx, name).await? else { return Ok(None) };
        if found.arn != id {
            return Err(Error::refused(format!("the role of that name here is {}; check the session", found.arn)));
        }
        let (role, tags) = (role::Outputs::from(&found), tags::from_sdk(found.tags()));
        let custom_suffix =
            stored.map_or_else(|| string(suffix_of(service, name)), |stored| stored.custom_suffix.clone());
        let inputs = Self { aws_service_name: service.into(), custom_suffix, description: found.description, tags };
        Ok(Some((inputs, Outputs { name: found.role_name, path: found.path, role })))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        let (_, name) = split(id)?;
        if self.description != old.description {
            let description = self.description.as_deref().unwrap_or_default();
            cx.call(&IAM, |iam| iam.update_role().role_name(name).description(description).send()).await?;
        }
        tags::update_role(cx, name, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let (_, name) = split(id)?;
        let task = cx.call(&IAM, |iam| iam.delete_service_linked_role().role_name(name).send());
        let Some(task) = task.await.unless(NOT_FOUND)? else { return Ok(()) };
        let ended = || async {
            let status = cx.call(&IAM, |iam| {
                iam.get_service_linked_role_deletion_status().deletion_task_id(&task.deletion_task_id).send()
            });
            match status.await.unless(NOT_FOUND)? {
                // The task is too new to be found, or has gone with the role.
                None => Ok(role::find(cx, name).await?.is_none().then_some(())),
                Some(task) if task.status == DeletionTaskStatusType::Failed => Err(describe_failure(task.reason())),
                Some(task) => Ok((task.status == DeletionTaskStatusType::Succeeded).then_some(())),
            }
        };
        cx.wait_for("the service to release the role", ended).await
    }
}
