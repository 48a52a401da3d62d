//! `organizations.getAccounts`.

use aws_sdk_organizations::types::Account;
use awsmux_lifecycle::prelude::*;
use futures::{StreamExt, TryStreamExt, stream};

use super::{description, tags, tree};

const ACTIVE: &str = "ACTIVE";
const CONCURRENT_TAG_READS: usize = 8;

/// Lists the organisation's accounts. It needs the management account or a delegated administrator.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GetAccounts {
    /// Only accounts under these organisational units or roots, at any depth.
    #[schemars(length(min = 1))]
    pub parent_ids: Option<BTreeSet<String>>,
    /// Only accounts that have all of these tags.
    pub tags: Tags,
    /// Only accounts in these states. Defaults to `ACTIVE` alone.
    #[schemars(length(min = 1), extend("enum" = [ACTIVE, "PENDING_ACTIVATION", "SUSPENDED", "PENDING_CLOSURE", "CLOSED"]))]
    pub states: Option<BTreeSet<String>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Accounts {
    /// The accounts, ordered by id.
    accounts: Vec<GetAccountsAccount>,
    /// Their ids.
    ids: Vec<String>,
    /// The id of the management account, whether or not it is among them.
    management_account_id: String,
}

/// One account of an organisation.
#[derive(Serialize, JsonSchema)]
struct GetAccountsAccount {
    /// Its id.
    id: String,
    /// Its ARN in the organisation.
    arn: String,
    /// Its name.
    name: String,
    /// Its root user's address.
    email: String,
    /// Its state, such as `ACTIVE`.
    state: String,
}

async fn list_under(cx: &Cx, parents: &BTreeSet<String>) -> Result<Vec<Account>> {
    let (mut accounts, mut pending) = (Vec::new(), Vec::from_iter(parents.iter().cloned()));
    while let Some(parent) = &pending.pop() {
        let (own, units) = futures::future::try_join(tree::accounts_in(cx, parent), tree::units_in(cx, parent))
            .await
            .map_err(|error| error.advise(format!("The parent was {parent:?}.")))?;
        accounts.extend(own);
        pending.extend(units.into_iter().filter_map(|unit| unit.id));
    }
    Ok(accounts)
}

impl GetAccounts {
    /// The account, if it passes the filters.
    async fn select(&self, cx: &Cx, account: Account) -> Result<Option<GetAccountsAccount>> {
        let state = tree::state_of(&account)?;
        let id = account.id.ok_or_else(|| Error::missing("account id"))?;
        if !self.states.as_ref().map_or(state == ACTIVE, |states| states.contains(&state)) {
            return Ok(None);
        }
        if !self.tags.is_empty() {
            let own = tags::read(cx, &id).await?;
            if self.tags.iter().any(|(key, value)| own.get(key) != Some(value)) {
                return Ok(None);
            }
        }
        let [arn, name, email] = [account.arn, account.name, account.email].map(Option::unwrap_or_default);
        Ok(Some(GetAccountsAccount { id, arn, name, email, state }))
    }
}

impl Function for GetAccounts {
    const TOKEN: &str = "awsmux:organizations:getAccounts";
    const TRAITS: Traits = Traits::GLOBAL;
    type Output = Accounts;

    async fn invoke(&self, cx: &Cx) -> Result<Accounts> {
        let management_account_id =
            description::describe(cx).await?.master_account_id.ok_or_else(|| Error::missing("management account"))?;
        let mut listed = match &self.parent_ids {
            Some(parents) => list_under(cx, parents).await?,
            None => tree::accounts(cx).await?,
        };
        listed.sort_by(|a, b| a.id.cmp(&b.id));
        listed.dedup_by(|a, b| a.id == b.id);
        let selected = stream::iter(listed).map(|account| self.select(cx, account)).buffered(CONCURRENT_TAG_READS);
        let accounts: Vec<_> = selected.try_collect::<Vec<_>>().await?.into_iter().flatten().collect();
        Ok(Accounts {
            ids: accounts.iter().map(|account| account.id.clone()).collect(),
            accounts,
            management_account_id,
        })
    }
}
