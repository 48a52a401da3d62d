//! `organizations.Account`. No property replaces it: a new account is no substitute for the old one.

use std::sync::OnceLock;

use awsmux_lifecycle::prelude::*;
use awsmux_sessions::is_account_id;

use super::description::Membership;
use super::{account_creation, account_removal, names, tags, tree};

/// A member account. Deleting it removes it from the organisation, or with `closeOnDeletion` closes it.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    /// The address of its root user, which no other AWS account may have. To change it, change it in AWS first.
    #[schemars(length(min = 6, max = 64))]
    pub email: String,
    /// Its name. Defaults to the resource's name. To change it, change it in AWS first.
    #[schemars(length(min = 1, max = 50), extend("computed" = true))]
    pub name: Option<String>,
    /// The root or unit that holds it. If left out, a new account is in the root and an existing one stays where it is.
    #[schemars(extend("computed" = true))]
    pub parent_id: Option<String>,
    /// Close the account when this resource is deleted. It counts once a `pulumi up` has stored it.
    #[serde(default)]
    #[schemars(extend("local" = true))]
    close_on_deletion: bool,
    /// Create a paired account in GovCloud too, which is never closed or removed. Used only at creation.
    #[serde(default)]
    #[schemars(extend("writeOnly" = true))]
    pub create_govcloud: bool,
    /// Whether its users and roles can be given access to its bills; AWS's default is `ALLOW`. Used only at creation.
    #[schemars(extend("enum" = ["ALLOW", "DENY"], "writeOnly" = true))]
    pub iam_user_access_to_billing: Option<String>,
    /// The administrator role that the management account can assume in it; AWS's default is
    /// `OrganizationAccountAccessRole`. Used only at creation.
    #[schemars(extend("format" = "role-name", "writeOnly" = true))]
    pub role_name: Option<String>,
    /// Its tags.
    #[serde(default)]
    pub tags: Tags,
    /// The output of this name, from the state.
    #[serde(default, skip_serializing)]
    #[schemars(skip)]
    govcloud_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The id of the paired account, with `createGovcloud`.
    govcloud_id: Option<String>,
    #[serde(flatten)]
    membership: Membership,
}

/// Carries the paired account's id from the old state to the new. AWS tells it for only 90 days.
#[derive(Default)]
struct KnownPair(OnceLock<String>);

impl Account {
    fn known_pair(&self, cx: &Cx) -> Option<String> {
        let known = cx.scratch::<KnownPair>();
        self.govcloud_id.as_ref().map(|id| known.0.get_or_init(|| id.clone())).or(known.0.get()).cloned()
    }

    /// Organizations cannot change these, so they must be what AWS has.
    async fn require_same_identity(&self, cx: &Cx, id: &str) -> Result<()> {
        let found = tree::account(cx, id).await?.ok_or_else(|| Error::refused("it has left the organisation"))?;
        let (name, email) = (found.name.unwrap_or_default(), found.email.unwrap_or_default());
        let (property, actual) = match &self.name {
            _ if !self.email.eq_ignore_ascii_case(&email) => ("email", email),
            Some(wanted) if *wanted != name => ("name", name),
            _ => return Ok(()),
        };
        Err(Error::refused(format!(
            "the `{property}` of {id} is {actual:?}, and an account is never replaced to change it"
        ))
        .advise("Change it in AWS Account Management and run again, or put the old value back."))
    }

    fn warn_of_late_changes(&self, cx: &Cx, old: &Self) {
        let changes = [
            ("roleName", self.role_name != old.role_name),
            ("iamUserAccessToBilling", self.iam_user_access_to_billing != old.iam_user_access_to_billing),
            ("createGovcloud", self.create_govcloud != old.create_govcloud),
        ];
        for (property, _) in changes.iter().filter(|(_, changed)| *changed) {
            cx.warn(&format!(
                "`{property}` is used only when an account is created, so its change does nothing in AWS"
            ));
        }
    }
}

impl Resource for Account {
    const TOKEN: &str = "awsmux:organizations:Account";
    const TRAITS: Traits = Traits::GLOBAL.irreplaceable().timing_out_after(30);
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        names::check_email(problems, &self.email);
        self.parent_id.iter().for_each(|id| names::check_parent(problems, id));
        let is_plain = self.name.as_ref().is_none_or(|name| name.chars().all(account_creation::suits_a_name));
        problems.add_if(!is_plain, "name", "AWS allows only printable ASCII characters");
        problems.add_if(
            self.role_name.as_ref().is_some_and(|name| name.contains('/')),
            "roleName",
            "cannot have a path",
        );
    }

    fn normalize(&mut self) {
        self.email.make_ascii_lowercase();
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        account_creation::occupant(cx, self).await
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let id = account_creation::create(cx, self).await?;
        cx.created(&id);
        cx.wait_for("the account to be listed", || tree::account(cx, &id)).await?;
        // An account that an earlier run started has that run's tags, and any account has the mark.
        let mut found = tags::read(cx, &id).await?;
        found.retain(|key, _| key == account_creation::MARK || !cx.ignores_tag(key));
        tags::update(cx, &id, &found, &self.tags).await?;
        if let Some(parent) = &self.parent_id {
            tree::move_account(cx, &id, parent).await?;
        }
        self.require_same_identity(cx, &id).await?;
        Ok(id)
    }

    /// A closed account is not gone: its address stays taken, so it could not be created again.
    async fn read(cx: &Cx, id: &str, stored: Option<&Self>) -> Result<Found<Self>> {
        if !is_account_id(id) {
            return Err(Error::refused("the id is the account's 12 digits alone"));
        }
        let Some(found) = tree::account(cx, id).await? else { return Ok(None) };
        let (parent, tags) = futures::future::try_join(tree::parent_of(cx, id), tags::read(cx, id)).await?;
        let mut govcloud_id = stored.and_then(|stored| stored.known_pair(cx));
        if govcloud_id.is_none() && stored.is_some_and(|stored| stored.create_govcloud) {
            govcloud_id = account_creation::paired_account(cx, id).await?;
        }
        let outputs = Outputs { govcloud_id, membership: Membership::of(&found)? };
        let email = found.email.ok_or_else(|| Error::missing("email address"))?;
        Ok(Some((Self { email, name: found.name, parent_id: Some(parent), tags, ..Self::default() }, outputs)))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        old.known_pair(cx);
        self.require_same_identity(cx, id).await?;
        self.warn_of_late_changes(cx, old);
        if let Some(parent) = self.parent_id.as_ref().filter(|_| self.parent_id != old.parent_id) {
            tree::move_account(cx, id, parent).await?;
        }
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        match tree::account(cx, id).await? {
            None => Ok(()),
            Some(found) if tree::is_closed(&found) => {
                cx.warn(&format!("{id} is closed already, and AWS will remove it from the organisation"));
                Ok(())
            }
            Some(_) if id == cx.account() => Err(Error::refused("an account cannot remove or close itself")
                .advise("To stop managing it, set the option `retainOnDelete`.")),
            Some(_) if self.close_on_deletion => account_removal::close(cx, id).await,
            Some(_) => account_removal::remove(cx, id).await,
        }
    }
}
