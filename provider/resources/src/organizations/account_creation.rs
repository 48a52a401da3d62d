//! Creates an account exactly once, whatever happens to the reply or to the run.
//!
//! An account has no id until AWS has finished it, so a run that ends earlier has nothing to store. The request
//! therefore carries a tag that stands for the resource, by which the next run knows the account as its own.

use std::sync::OnceLock;

use aws_sdk_organizations::types::{CreateAccountState, CreateAccountStatus};
use awsmux_lifecycle::prelude::*;

use super::account::Account;
use super::{ORGANIZATIONS, tags, tree, write};

/// The tag's key. It is removed as soon as the account has an id.
pub const MARK: &str = "awsmux-creating";
const MOST_IN_PROGRESS: usize = 5;
/// Waiting for the rate does not count against the deadline, so that alone would bound nothing.
const MOST_UNANSWERED: u32 = 5;
const LONGEST_NAME: usize = 50;

/// The account that `occupant` found to be this resource's own.
#[derive(Default)]
struct Unrecorded(OnceLock<String>);

pub fn suits_a_name(c: char) -> bool {
    c == ' ' || c.is_ascii_graphic()
}

/// The default has no random suffix: a name is hard to change, and the next run must arrive at the same one.
fn name_of(cx: &Cx, account: &Account) -> String {
    let fitted =
        || cx.resource_name().chars().map(|c| if suits_a_name(c) { c } else { '-' }).take(LONGEST_NAME).collect();
    account.name.clone().unwrap_or_else(fitted)
}

async fn requests(cx: &Cx, state: &CreateAccountState) -> Result<Vec<CreateAccountStatus>> {
    list!(cx, create_account_statuses, |c| c.list_create_account_status().states(state.clone())).await
}

pub async fn paired_account(cx: &Cx, id: &str) -> Result<Option<String>> {
    let done = requests(cx, &CreateAccountState::Succeeded).await?;
    Ok(done
        .into_iter()
        .find(|request| request.account_id() == Some(id))
        .and_then(|request| request.gov_cloud_account_id))
}

/// The member that has this address, and whether this resource asked for it.
async fn holder(cx: &Cx, account: &Account) -> Result<Option<(String, bool)>> {
    // A request shows its account's name but not its address.
    let name = &name_of(cx, account);
    let settled = || async move {
        let running = requests(cx, &CreateAccountState::InProgress).await?;
        Ok(running.iter().all(|request| request.account_name() != Some(name)).then_some(()))
    };
    cx.wait_for("an earlier request for an account of this name", settled).await?;
    let mut members = tree::accounts(cx).await?.into_iter();
    let found = members.find(|found| found.email().is_some_and(|email| email.eq_ignore_ascii_case(&account.email)));
    let Some(found) = found else { return Ok(None) };
    let id = string(found.id()).ok_or_else(|| Error::missing("account id"))?;
    if tree::is_closed(&found) {
        return Err(Error::refused(format!("the closed account {id} still has this `email`; use another address")));
    }
    let is_ours = tags::read(cx, &id).await?.get(MARK) == Some(&cx.resource_digest());
    Ok(Some((id, is_ours)))
}

async fn own(cx: &Cx, account: &Account) -> Result<Option<String>> {
    Ok(holder(cx, account).await?.and_then(|(id, is_ours)| is_ours.then_some(id)))
}

pub async fn occupant(cx: &Cx, account: &Account) -> Result<Option<Occupant>> {
    let Some((id, is_ours)) = holder(cx, account).await? else { return Ok(None) };
    if is_ours {
        cx.scratch::<Unrecorded>().0.get_or_init(|| id);
        return Ok(None);
    }
    Ok(Some(Occupant::new(id)))
}

/// Returns the account's id. The account is in the root, and still has the [`MARK`].
pub async fn create(cx: &Cx, account: &Account) -> Result<String> {
    if let Some(id) = cx.scratch::<Unrecorded>().0.get() {
        return Ok(id.clone());
    }
    if let Some(parent) = &account.parent_id {
        // An account cannot be taken back, so a wrong parent must fail first.
        tree::units_in(cx, parent).await.map_err(|error| error.advise(format!("The `parentId` is {parent}.")))?;
    }
    let mut unanswered = 0;
    loop {
        let request = match submit(cx, account).await {
            Err(error) if error.aws().is_some_and(|error| error.api.starts_with("Create") && error.leaves_doubt()) => {
                unanswered += 1;
                cx.pause(Duration::from_secs(1)).await.map_err(|_| may_still_appear(error.clone()))?;
                match own(cx, account).await.map_err(may_still_appear)? {
                    Some(id) => return Ok(id),
                    None if unanswered < MOST_UNANSWERED => continue,
                    None => return Err(may_still_appear(error)),
                }
            }
            Err(error) if cx.operation().writes_in_doubt() > 0 => return Err(may_still_appear(error)),
            request => request?,
        };
        let status = outcome(cx, &request).await.map_err(may_still_appear)?;
        if status.state() == Some(&CreateAccountState::Succeeded) {
            return status.account_id.ok_or_else(|| Error::missing("account id"));
        }
        // A request that we had given up for lost may have taken the address.
        return own(cx, account).await.ok().flatten().ok_or_else(|| failure(&request, &status));
    }
}

/// Sends the request once AWS has room for it, and returns its id.
async fn submit(cx: &Cx, account: &Account) -> Result<String> {
    let _first_in_line = cx.exclusive("new accounts").await?;
    let room = || async move {
        Ok((requests(cx, &CreateAccountState::InProgress).await?.len() < MOST_IN_PROGRESS).then_some(()))
    };
    cx.wait_for("one of the five accounts that AWS is creating", room).await?;
    let mut marked = account.tags.clone();
    marked.insert(MARK.into(), cx.resource_digest());
    let (name, tags) = (name_of(cx, account), tags::to_sdk(&marked)?);
    // The two APIs take the same arguments through unrelated types.
    macro_rules! send {
        ($api:ident) => {{
            let call = cx.call(&ORGANIZATIONS, |c| {
                c.$api()
                    .account_name(&name)
                    .email(&account.email)
                    .set_role_name(sdk_value(&account.role_name))
                    .set_iam_user_access_to_billing(sdk_value(&account.iam_user_access_to_billing))
                    .set_tags(tags.clone())
                    .send()
            });
            write(cx, call.at_most_once()).await?.create_account_status
        }};
    }
    let status = if account.create_govcloud { send!(create_gov_cloud_account) } else { send!(create_account) };
    status.and_then(|status| status.id).ok_or_else(|| Error::missing("request id"))
}

async fn outcome(cx: &Cx, request: &str) -> Result<CreateAccountStatus> {
    let ended = || async move {
        let call =
            cx.call(&ORGANIZATIONS, |c| c.describe_create_account_status().create_account_request_id(request).send());
        let found = call.retry_on(&["CreateAccountStatusNotFoundException"], Duration::from_secs(60)).await?;
        Ok(found.create_account_status.filter(|status| status.state() != Some(&CreateAccountState::InProgress)))
    };
    cx.wait_for("AWS to create the account", ended).await
}

fn may_still_appear(error: Error) -> Error {
    error.advise("AWS may still create the account. Run `pulumi up` again with the same resource name and `email` to take it over.")
}

fn failure(request: &str, status: &CreateAccountStatus) -> Error {
    let reason = string(status.failure_reason()).unwrap_or_else(|| "no reason".into());
    let error = Error::refused(format!("the request {request} failed with {reason}"));
    match reason.as_str() {
        "EMAIL_ALREADY_EXISTS" => {
            error.advise("Another AWS account, open or closed, has this `email`. Use another address.")
        }
        "ACCOUNT_LIMIT_EXCEEDED" => error.advise("Ask AWS to raise the quota of accounts. Closed accounts count too."),
        "INTERNAL_FAILURE" | "CONCURRENT_ACCOUNT_MODIFICATION" => error.advise("Run again."),
        _ => error,
    }
}
