//! `organizations.OrganizationalUnit`.

use awsmux_lifecycle::prelude::*;

use super::description::OrganizationAccount;
use super::{NOT_IN_USE, ORGANIZATIONS, is_own_echo, names, tags, tree, write};

const NOT_FOUND: &[&str] = &["OrganizationalUnitNotFoundException", NOT_IN_USE];
const NOT_EMPTY: &[&str] = &["OrganizationalUnitNotEmptyException"];

/// A group of accounts that policies can be attached to.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OrganizationalUnit {
    /// The root or unit that holds it. AWS cannot move a unit.
    #[schemars(extend("replaces" = true))]
    parent_id: String,
    /// Its name. Defaults to the resource's name with a random suffix.
    #[serde(default)]
    #[schemars(length(min = 1, max = 128))]
    name: String,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The unit's ARN.
    arn: String,
    /// The accounts directly in it when it was last read, ordered by id.
    accounts: Vec<OrganizationAccount>,
}

async fn delete_if_empty(cx: &Cx, id: &str) -> Result<()> {
    let delete = cx.call(&ORGANIZATIONS, |c| c.delete_organizational_unit().organizational_unit_id(id).send());
    write(cx, delete).await.unless(NOT_FOUND).map(drop)
}

impl OrganizationalUnit {
    async fn namesake(&self, cx: &Cx) -> Result<Option<String>> {
        let siblings = tree::units_in(cx, &self.parent_id).await?;
        Ok(siblings.into_iter().find(|unit| unit.name() == Some(&self.name)).and_then(|unit| unit.id))
    }
}

impl Resource for OrganizationalUnit {
    const TOKEN: &str = "awsmux:organizations:OrganizationalUnit";
    const TRAITS: Traits = Traits::GLOBAL.autonamed(Autoname::name(128));
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        names::check_parent(problems, &self.parent_id);
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        Ok(self.namesake(cx).await?.map(Occupant::new))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let tags = tags::to_sdk(&self.tags)?;
        let create = cx.call(&ORGANIZATIONS, |c| {
            c.create_organizational_unit().parent_id(&self.parent_id).name(&self.name).set_tags(tags.clone()).send()
        });
        match write(cx, create).await {
            Err(error) if is_own_echo(cx, &error, "DuplicateOrganizationalUnitException") => {
                self.namesake(cx).await?.ok_or(error)
            }
            created => created?.organizational_unit.and_then(|unit| unit.id).ok_or_else(|| Error::missing("id")),
        }
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let found = cx.call(&ORGANIZATIONS, |c| c.describe_organizational_unit().organizational_unit_id(id).send());
        let Some(found) = found.await.unless(NOT_FOUND)? else { return Ok(None) };
        let found = found.organizational_unit.ok_or_else(|| Error::missing("unit"))?;
        let (parent_id, tags, accounts) =
            futures::future::try_join3(tree::parent_of(cx, id), tags::read(cx, id), tree::accounts_in(cx, id)).await?;
        let outputs = Outputs { arn: found.arn.unwrap_or_default(), accounts: OrganizationAccount::list(accounts)? };
        Ok(Some((Self { parent_id, name: found.name.unwrap_or_default(), tags }, outputs)))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        if self.name != old.name {
            let rename = cx.call(&ORGANIZATIONS, |c| {
                c.update_organizational_unit().organizational_unit_id(id).name(&self.name).send()
            });
            write(cx, rename).await?;
        }
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let refusal = match delete_if_empty(cx, id).await {
            Err(error) if error.is(NOT_EMPTY) => error,
            outcome => return outcome,
        };
        let (units, accounts) = futures::future::try_join(tree::units_in(cx, id), tree::accounts_in(cx, id)).await?;
        let (closed, open): (Vec<_>, Vec<_>) = accounts.into_iter().partition(tree::is_closed);
        let living: Vec<_> =
            units.iter().filter_map(|unit| unit.id()).chain(open.iter().filter_map(|open| open.id())).collect();
        if !living.is_empty() {
            return Err(refusal.advise(format!("Move or delete what it holds: {}.", living.join(", "))));
        }
        // Closed accounts would keep the unit alive for 90 days.
        for account in closed {
            let account = account.id.ok_or_else(|| Error::missing("account id"))?;
            tree::move_account(cx, &account, &self.parent_id).await?;
            cx.warn(&format!("the closed account {account} was moved up to {}", self.parent_id));
        }
        delete_if_empty(cx, id).await
    }
}
