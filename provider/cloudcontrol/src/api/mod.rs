//! The calls to Cloud Control.

mod request;

use std::time::Duration;

use aws_sdk_cloudcontrol::Client;
use aws_sdk_cloudcontrol::types::{OperationStatus, ResourceDescription, ResourceRequestStatusFilter};
use awsmux_lifecycle::prelude::all_pages;
use awsmux_lifecycle::{Cx, Error, Result, ResultExt};
use awsmux_protocol::{Json, Object};
use awsmux_sessions::{Service, ServiceInfo};

use self::request::{RECREATE, Request, Retries};

static CLOUD_CONTROL: Service<Client> = Service { info: ServiceInfo::regional(&["cloudcontrol"]), build: Client::new };

const NOT_FOUND: &[&str] = &["ResourceNotFoundException"];
const NO_SUCH_TYPE: &[&str] = &["TypeNotFoundException", "UnsupportedActionException"];
const NOT_UPDATABLE: &[&str] = &["NotUpdatableException", "UnsupportedActionException"];
/// How some read handlers answer for an object that does not exist. That is never taken to mean gone.
const UNREADABLE: &[&str] = &["InvalidRequestException", "GeneralServiceException"];
/// Another request for the same object is running, perhaps one of an interrupted run.
const BUSY: &[&str] = &["ConcurrentOperationException", "ResourceConflictException"];
const BUSY_FOR: Duration = Duration::from_secs(10 * 60);

/// The objects of one type, in one account and region.
#[derive(Clone, Copy)]
pub(crate) struct Api<'a> {
    pub cx: &'a Cx,
    pub type_name: &'a str,
}

impl Api<'_> {
    /// The object's model, or `None` if it does not exist.
    pub(crate) async fn get(self, identifier: &str) -> Result<Option<Object>> {
        let get = |client: &Client| client.get_resource().type_name(self.type_name).identifier(identifier).send();
        let found = self.explain(self.cx.call(&CLOUD_CONTROL, get).await).unless(NOT_FOUND)?;
        let description = |found: Option<_>| found.ok_or_else(|| Error::missing("ResourceDescription"));
        found.map(|found| model(&description(found.resource_description)?)).transpose()
    }

    /// If the handler cannot tell, the answer is no. A create would still refuse to overwrite.
    pub(crate) async fn is_there(self, identifier: &str) -> Result<bool> {
        Ok(self.get(identifier).await.unless(UNREADABLE)?.flatten().is_some())
    }

    pub(crate) async fn list(self, filter: Option<&Object>) -> Result<Vec<(String, Object)>> {
        let filter = &filter.map(|filter| Json::from(filter.clone()).to_string());
        let page = |token: Option<String>| async move {
            let list = |client: &Client| {
                let list = client.list_resources().type_name(self.type_name).set_resource_model(filter.clone());
                list.set_next_token(token.clone()).send()
            };
            let page = self.explain(self.cx.call(&CLOUD_CONTROL, list).await)?;
            Ok((page.resource_descriptions, page.next_token))
        };
        let entry = |found: &ResourceDescription| {
            let identifier = found.identifier().ok_or_else(|| Error::missing("Identifier"))?;
            Ok((identifier.to_owned(), if found.properties.is_some() { model(found)? } else { Object::new() }))
        };
        all_pages(page).await?.iter().map(entry).collect()
    }

    /// Returns the identifier. `id` turns one into the resource's id, for what must be told to the lifecycle.
    pub(crate) async fn create(self, model: Object, id: impl Fn(&str) -> String) -> Result<String> {
        let (model, mut retries) = (Json::from(model).to_string(), Retries::default());
        loop {
            let token = client_token();
            let create = |client: &Client| {
                client.create_resource().type_name(self.type_name).desired_state(&model).client_token(&token).send()
            };
            let create = self.cx.call(&CLOUD_CONTROL, create).retry_on(BUSY, BUSY_FOR);
            let accepted =
                self.explain(create.traced_by("`aws cloudcontrol list-resource-requests` shows it").await)?;
            let mut request = Request::new("create", accepted.progress_event)?;
            if let Err(error) = request.follow(self.cx).await {
                return Err(self.abandon(request, error, id).await);
            }
            let identifier = request.identifier.as_deref();
            if request.has_succeeded() {
                return identifier.map(str::to_owned).ok_or_else(|| Error::missing("Identifier"));
            }
            // The identifier of this failure is that of someone else's object. It must never reach the state.
            if request.found_occupant() {
                identifier.inspect(|identifier| self.cx.found_occupant(&id(identifier)));
                return Err(request.error().advise("Choose another name, or import the object."));
            }
            if let Some(identifier) = identifier
                && self.is_there(identifier).await.unwrap_or(true)
            {
                self.cx.created(&id(identifier));
                return Err(request.error());
            }
            retries.pause_or_fail(self.cx, &request).await?;
        }
    }

    /// We stop following a create that goes on in AWS.
    async fn abandon(self, mut request: Request, error: Error, id: impl Fn(&str) -> String) -> Error {
        if request.identifier.is_none() {
            let request = &mut request;
            self.cx.last_look(|aws| async move { request.poll(&aws).await }).await;
        }
        if request.found_occupant() {
            request.identifier.inspect(|identifier| self.cx.found_occupant(&id(identifier)));
            return error;
        }
        if let Some(identifier) = &request.identifier {
            self.cx.created(&id(identifier));
            return error;
        }
        // If the inputs decide the id, the lifecycle keeps that.
        self.cx.operation().doubt_write();
        let token = request.token();
        error.may_exist(&format!("`aws cloudcontrol get-resource-request-status --request-token {token}` names it"))
    }

    /// `patch` is given the model as it is before each attempt, since a failed one may have changed it.
    /// `advice` says how to replace the object if AWS cannot change it.
    pub(crate) async fn update(
        self,
        identifier: &str,
        patch: impl Fn(&Object) -> Vec<Json>,
        advice: impl Fn() -> String,
    ) -> Result<()> {
        let mut retries = Retries::default();
        loop {
            let gone = || Error::refused(format!("{identifier:?} does not exist")).advise(RECREATE);
            let operations = patch(&self.get(identifier).await?.ok_or_else(gone)?);
            if operations.is_empty() {
                return Ok(());
            }
            let (document, token) = (Json::from(operations).to_string(), client_token());
            let update = |client: &Client| {
                let update = client.update_resource().type_name(self.type_name).identifier(identifier);
                update.patch_document(&document).client_token(&token).send()
            };
            let accepted = self.cx.call(&CLOUD_CONTROL, update).retry_on(BUSY, BUSY_FOR).await;
            let accepted = accepted.advise_on(NOT_UPDATABLE, &advice);
            let mut request = Request::new("update", accepted?.progress_event)?;
            request.follow(self.cx).await?;
            if request.has_succeeded() {
                return Ok(());
            }
            if request.code() == "NotUpdatable" {
                return Err(request.error().advise(advice()));
            }
            retries.pause_or_fail(self.cx, &request).await?;
        }
    }

    pub(crate) async fn delete(self, identifier: &str) -> Result<()> {
        let mut retries = Retries::default();
        loop {
            let token = client_token();
            let delete = |client: &Client| {
                client.delete_resource().type_name(self.type_name).identifier(identifier).client_token(&token).send()
            };
            let accepted = self.explain(self.cx.call(&CLOUD_CONTROL, delete).retry_on(BUSY, BUSY_FOR).await);
            let Some(accepted) = accepted.unless(NOT_FOUND)? else { return Ok(()) };
            let mut request = Request::new("delete", accepted.progress_event)?;
            request.follow(self.cx).await?;
            if request.has_succeeded() || request.code() == "NotFound" {
                return Ok(());
            }
            retries.pause_or_fail(self.cx, &request).await?;
        }
    }

    /// Waits for any request that is still running for the object, however it ends.
    pub(crate) async fn settle(self, identifier: &str) -> Result<()> {
        let running = vec![OperationStatus::Pending, OperationStatus::InProgress, OperationStatus::CancelInProgress];
        let filter = &ResourceRequestStatusFilter::builder().set_operation_statuses(Some(running)).build();
        let page = |token: Option<String>| async move {
            let list = |client: &Client| {
                let list = client.list_resource_requests().resource_request_status_filter(filter.clone());
                list.set_next_token(token.clone()).send()
            };
            let page = self.cx.call(&CLOUD_CONTROL, list).await?;
            Ok((page.resource_request_status_summaries, page.next_token))
        };
        let Some(events) = all_pages(page).await.unless(&["AccessDeniedException"])? else {
            self.cx.warn("cannot tell if an earlier request is still running: ListResourceRequests is denied");
            return Ok(());
        };
        for event in events {
            if event.type_name() == Some(self.type_name) && event.identifier() == Some(identifier) {
                Request::new("finish", Some(event))?.follow(self.cx).await?;
            }
        }
        Ok(())
    }

    fn explain<T>(self, outcome: Result<T>) -> Result<T> {
        let advice = || format!("Check that Cloud Control offers this for {} in {}.", self.type_name, self.cx.region());
        outcome.advise_on(NO_SUCH_TYPE, advice)
    }
}

fn model(description: &ResourceDescription) -> Result<Object> {
    let text = description.properties().ok_or_else(|| Error::missing("Properties"))?;
    serde_json::from_str(text).map_err(|_| Error::refused("the properties in AWS's answer are not a JSON object"))
}

/// One for each request, and the same in each of its attempts. One that outlived the run would make AWS answer a later
/// create with the outcome of an earlier one.
fn client_token() -> String {
    format!("awsmux-{:032x}", fastrand::u128(..))
}
