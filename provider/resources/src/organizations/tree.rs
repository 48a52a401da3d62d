//! Finds accounts and units in the organisation's tree, and moves accounts in it.

use aws_sdk_organizations::types::{Account, OrganizationalUnit, Root};
use awsmux_lifecycle::prelude::*;
use awsmux_sessions::Aws;

use super::{NOT_IN_USE, ORGANIZATIONS, write};

pub const NO_ACCOUNT: &[&str] = &["AccountNotFoundException", NOT_IN_USE];

pub async fn roots(cx: &Cx) -> Result<Vec<Root>> {
    list!(cx, roots, |c| c.list_roots()).await
}

pub async fn accounts(aws: &Aws) -> Result<Vec<Account>> {
    list!(aws, accounts, |c| c.list_accounts()).await
}

pub async fn accounts_in(cx: &Cx, parent: &str) -> Result<Vec<Account>> {
    list!(cx, accounts, |c| c.list_accounts_for_parent().parent_id(parent)).await
}

pub async fn units_in(cx: &Cx, parent: &str) -> Result<Vec<OrganizationalUnit>> {
    list!(cx, organizational_units, |c| c.list_organizational_units_for_parent().parent_id(parent)).await
}

pub async fn account(cx: &Cx, id: &str) -> Result<Option<Account>> {
    let found = cx.call(&ORGANIZATIONS, |c| c.describe_account().account_id(id).send()).await.unless(NO_ACCOUNT)?;
    found.map(|found| found.account.ok_or_else(|| Error::missing("account"))).transpose()
}

pub async fn parent_of(cx: &Cx, child: &str) -> Result<String> {
    let parents = list!(cx, parents, |c| c.list_parents().child_id(child)).await?;
    parents.into_iter().find_map(|parent| parent.id).ok_or_else(|| Error::missing("parent"))
}

/// Moves an account from wherever it is now.
pub async fn move_account(cx: &Cx, id: &str, to: &str) -> Result<()> {
    let from = &parent_of(cx, id).await?;
    if from == to {
        return Ok(());
    }
    let call = cx.call(&ORGANIZATIONS, |c| {
        c.move_account().account_id(id).source_parent_id(from).destination_parent_id(to).send()
    });
    match write(cx, call).await {
        // After a lost reply, the second attempt finds that the account has left.
        Err(error) if cx.operation().writes_in_doubt() == 0 || parent_of(cx, id).await? != to => Err(error),
        _ => Ok(()),
    }
}

/// Taking a missing state for "not active" would drop every account from a rollout.
pub fn state_of(account: &Account) -> Result<String> {
    string(account.state()).or(string(account.status())).ok_or_else(|| Error::missing("account state"))
}

/// A closed account stays in the organisation for 90 days. A suspended one is not closed: AWS has restricted it.
pub fn is_closed(account: &Account) -> bool {
    state_of(account).is_ok_and(|state| state == "CLOSED" || state == "PENDING_CLOSURE")
}
