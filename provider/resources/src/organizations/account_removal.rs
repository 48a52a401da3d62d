//! The two ways in which an account leaves a stack.

use aws_sdk_organizations::operation::close_account::CloseAccountError;
use aws_sdk_organizations::types::ConstraintViolationExceptionReason::CloseAccountRequestsLimitExceeded;
use awsmux_lifecycle::prelude::*;

use super::tree::{self, NO_ACCOUNT};
use super::{ORGANIZATIONS, write};

pub async fn remove(cx: &Cx, id: &str) -> Result<()> {
    let remove = cx.call(&ORGANIZATIONS, |c| c.remove_account_from_organization().account_id(id).send());
    let advice = || {
        "To leave, an account needs its own payment method and contact details, and must not be a delegated \
         administrator. To close it instead, set `closeOnDeletion` and run `pulumi up` first. To keep it in the \
         organisation, set the option `retainOnDelete`."
            .into()
    };
    write(cx, remove).await.advise_on(&["ConstraintViolationException"], advice).unless(NO_ACCOUNT).map(drop)
}

/// Only the reason tells this limit, which passes, from the monthly quota.
fn too_many_at_once(error: &CloseAccountError) -> bool {
    matches!(error, CloseAccountError::ConstraintViolationException(violation)
        if violation.reason() == Some(&CloseAccountRequestsLimitExceeded))
}

pub async fn close(cx: &Cx, id: &str) -> Result<()> {
    let accepted = || async move {
        let close = cx.call(&ORGANIZATIONS, |c| {
            let closing = c.close_account().account_id(id).send();
            async move {
                match closing.await {
                    Err(error) if error.as_service_error().is_some_and(too_many_at_once) => Ok(None),
                    outcome => outcome.map(|_| Some(())),
                }
            }
        });
        Ok(write(cx, close).await.unless(&["AccountAlreadyClosedException"])?.unwrap_or(Some(())))
    };
    cx.wait_for("other accounts to finish closing", accepted).await?;
    let closing =
        || async move { Ok(tree::account(cx, id).await?.is_none_or(|found| tree::is_closed(&found)).then_some(())) };
    cx.wait_for("the account to start closing", closing).await
}
