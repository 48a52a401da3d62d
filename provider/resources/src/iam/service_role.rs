//! Service-linked roles that other resources need and that nobody's state owns.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use awsmux_lifecycle::prelude::*;
use awsmux_scheduler::locked;
use tokio::sync::OnceCell;

use super::service_linked_role::is_taken;
use super::{IAM, role};

/// By account and service. A failure is kept too, so that 16 regions do not repeat it one after another.
#[derive(Default)]
struct Ensured(Mutex<HashMap<(String, &'static str), Arc<Outcome>>>);

type Outcome = OnceCell<Result<()>>;

/// Creates the role unless it exists, once for each account in a run.
pub async fn ensure_service_role(cx: &Cx, service: &'static str, name: &str) -> Result<()> {
    let once = locked(&cx.shared::<Ensured>().0).entry((cx.account().to_owned(), service)).or_default().clone();
    let ensure = || async {
        if role::find(cx, name).await?.is_some() {
            return Ok(());
        }
        match cx.call(&IAM, |iam| iam.create_service_linked_role().aws_service_name(service).send()).await {
            Err(error) if is_taken(&error) => Ok(()),
            outcome => outcome.map(drop),
        }
    };
    once.get_or_init(ensure).await.clone()
}
