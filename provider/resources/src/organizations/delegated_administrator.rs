//! `organizations.DelegatedAdministrator`.

use awsmux_lifecycle::prelude::*;

use super::description::timestamp;
use super::{NOT_IN_USE, ORGANIZATIONS, names, write};

const NOT_FOUND: &[&str] = &["AccountNotRegisteredException", "AccountNotFoundException", NOT_IN_USE];

/// Lets a member account administer one AWS service for the whole organisation. The service needs trusted access first.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DelegatedAdministrator {
    /// The member account.
    #[schemars(extend("format" = "account-id", "replaces" = true))]
    account_id: String,
    /// The service, such as `config.amazonaws.com`.
    #[schemars(length(max = 128), extend("replaces" = true))]
    service_principal: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The account's ARN in the organisation.
    arn: String,
    /// When it became an administrator, in RFC 3339.
    delegation_enabled_date: String,
    /// The address of its root user.
    email: String,
    /// `CREATED` or `INVITED`.
    joined_method: String,
    /// When it joined the organisation, in RFC 3339.
    joined_timestamp: String,
    /// Its name.
    name: String,
    /// Its state, such as `ACTIVE`.
    status: String,
}

fn split(id: &str) -> Result<(&str, &str)> {
    id.split_once('/').ok_or_else(|| Error::refused("the id is <account id>/<service principal>"))
}

impl Resource for DelegatedAdministrator {
    const TOKEN: &str = "awsmux:organizations:DelegatedAdministrator";
    // Most services allow one administrator at a time.
    const TRAITS: Traits = Traits::GLOBAL.deleted_first();
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        names::check_principal(problems, "servicePrincipal", &self.service_principal);
    }

    fn id(&self) -> Option<String> {
        Some(format!("{}/{}", self.account_id, self.service_principal))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let Self { account_id, service_principal } = self;
        let register = cx.call(&ORGANIZATIONS, |c| {
            c.register_delegated_administrator().account_id(account_id).service_principal(service_principal).send()
        });
        let advice = || {
            "It must be a member account, and the service needs trusted access: create an \
             organizations.AwsServiceAccess, and name it in this resource's `dependsOn`."
                .into()
        };
        let registered = write(cx, register).await.advise_on(&["ConstraintViolationException"], advice);
        registered.unless(&["AccountAlreadyRegisteredException"])?;
        Ok(self.id().unwrap_or_default())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let (account, service) = split(id)?;
        let all = list!(cx, delegated_administrators, |c| c.list_delegated_administrators().service_principal(service));
        let all = all.await.unless(&[NOT_IN_USE])?.unwrap_or_default();
        let Some(found) = all.into_iter().find(|found| found.id() == Some(account)) else { return Ok(None) };
        let outputs = Outputs {
            status: string(found.state()).or(string(found.status())).unwrap_or_default(),
            joined_method: string(found.joined_method()).unwrap_or_default(),
            joined_timestamp: timestamp(found.joined_timestamp),
            delegation_enabled_date: timestamp(found.delegation_enabled_date),
            arn: found.arn.unwrap_or_default(),
            email: found.email.unwrap_or_default(),
            name: found.name.unwrap_or_default(),
        };
        Ok(Some((Self { account_id: account.into(), service_principal: service.into() }, outputs)))
    }

    /// Both of its properties replace it.
    async fn update(&self, _: &Cx, _: &str, _: &Self) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        // An account that administers only other services gets no not-found.
        if Self::read(cx, id, None).await?.is_none() {
            return Ok(());
        }
        let (account, service) = split(id)?;
        let deregister = cx.call(&ORGANIZATIONS, |c| {
            c.deregister_delegated_administrator().account_id(account).service_principal(service).send()
        });
        write(cx, deregister).await.unless(NOT_FOUND).map(drop)
    }
}
