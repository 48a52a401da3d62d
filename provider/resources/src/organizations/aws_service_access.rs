//! `organizations.AwsServiceAccess`.

use std::sync::OnceLock;

use awsmux_lifecycle::prelude::*;

use super::description::timestamp;
use super::{NOT_IN_USE, ORGANIZATIONS, names, write};

/// Gives an AWS service trusted access to the organisation. Access that is on already is left as it is, also when
/// this resource is deleted.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AwsServiceAccess {
    /// The service, such as `config.amazonaws.com`.
    #[schemars(length(max = 128), extend("replaces" = true))]
    service_principal: String,
    /// The output of this name, from the state.
    #[serde(default, skip_serializing)]
    #[schemars(skip)]
    already_enabled: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// When access was switched on, in RFC 3339.
    date_enabled: String,
    /// Whether access was on before this resource was created. If so, deleting the resource leaves it on.
    already_enabled: bool,
}

/// What `create` found. Reading it back needs no call, so no failure can lose the fact that it is not ours.
type Inherited = OnceLock<Outputs>;

/// The services that have trusted access, and since when.
pub async fn enabled(cx: &Cx) -> Result<BTreeMap<String, String>> {
    let services = list!(cx, enabled_service_principals, |c| c.list_aws_service_access_for_organization()).await?;
    Ok(services
        .into_iter()
        .filter_map(|found| Some((found.service_principal?, timestamp(found.date_enabled))))
        .collect())
}

pub async fn enable(cx: &Cx, service: &str) -> Result<()> {
    write(cx, cx.call(&ORGANIZATIONS, |c| c.enable_aws_service_access().service_principal(service).send()))
        .await
        .map(drop)
}

pub async fn disable(cx: &Cx, service: &str) -> Result<()> {
    let disable = cx.call(&ORGANIZATIONS, |c| c.disable_aws_service_access().service_principal(service).send());
    let advice = || format!("If {service} has a delegated administrator, that must go first.");
    write(cx, disable).await.advise_on(&["ConstraintViolationException"], advice).unless(&[NOT_IN_USE]).map(drop)
}

impl Resource for AwsServiceAccess {
    const TOKEN: &str = "awsmux:organizations:AwsServiceAccess";
    const TRAITS: Traits = Traits::GLOBAL;
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        names::check_principal(problems, "servicePrincipal", &self.service_principal);
    }

    fn id(&self) -> Option<String> {
        Some(self.service_principal.clone())
    }

    /// There are no settings to overwrite.
    async fn occupant(&self, _: &Cx) -> Result<Option<Occupant>> {
        Ok(None)
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        match enabled(cx).await?.remove(&self.service_principal) {
            Some(date_enabled) => drop(cx.scratch::<Inherited>().set(Outputs { date_enabled, already_enabled: true })),
            None => enable(cx, &self.service_principal).await?,
        }
        Ok(self.service_principal.clone())
    }

    async fn read(cx: &Cx, id: &str, stored: Option<&Self>) -> Result<Found<Self>> {
        let access = Self { service_principal: id.to_owned(), ..Self::default() };
        if let Some(outputs) = cx.scratch::<Inherited>().get() {
            return Ok(Some((access, outputs.clone())));
        }
        let already_enabled = stored.is_some_and(|stored| stored.already_enabled);
        let since = enabled(cx).await.unless(&[NOT_IN_USE])?.and_then(|mut services| services.remove(id));
        Ok(since.map(|date_enabled| (access, Outputs { date_enabled, already_enabled })))
    }

    /// Its only property replaces it.
    async fn update(&self, _: &Cx, _: &str, _: &Self) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        if self.already_enabled {
            cx.warn(&format!("trusted access for {id} is left on, because it was on before this resource was created"));
            return Ok(());
        }
        disable(cx, id).await
    }
}
