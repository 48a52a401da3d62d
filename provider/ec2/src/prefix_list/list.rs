//! `ec2.ManagedPrefixList`.

use aws_sdk_ec2::types::ResourceType;
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::canonical_cidr;

use super::{
    Entries, NOT_FOUND, PER_CALL, STALE, additions, await_change, entries, find, find_settled, modify, wrong_family,
};
use crate::{EC2, VISIBLE_WITHIN, client_token, tags};

/// A named set of CIDR blocks, for use in security group rules and routes.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManagedPrefixList {
    /// Its name. Defaults to the resource's name with a random suffix.
    #[serde(default)]
    #[schemars(length(min = 1, max = 255))]
    name: String,
    /// The kind of addresses that it holds.
    #[schemars(extend("enum" = ["IPv4", "IPv6"], "replaces" = true))]
    address_family: String,
    /// Room for this many entries. It counts in full against the quotas of whatever refers to the list.
    #[schemars(range(min = 1))]
    max_entries: i32,
    /// All of its entries. Leave this out to manage them as ManagedPrefixListEntry resources; an empty list removes all.
    #[schemars(extend("computed" = true, "unordered" = true))]
    entries: Option<Vec<Entry>>,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ManagedPrefixListEntry")]
struct Entry {
    /// The CIDR block.
    #[schemars(extend("format" = "cidr"))]
    cidr: String,
    /// What it is for.
    #[schemars(length(max = 255))]
    description: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The list's ARN.
    arn: String,
    /// The account that owns it.
    owner_id: String,
    /// Its version when it was last read or written here.
    #[schemars(extend("volatile" = true))]
    version: i64,
}

impl ManagedPrefixList {
    fn wanted(&self) -> Option<Entries> {
        let pair = |entry: &Entry| (canonical_cidr(&entry.cidr), entry.description.clone().unwrap_or_default());
        self.entries.as_ref().map(|entries| entries.iter().map(pair).collect())
    }

    /// Changes the entries a call at a time, from what is there now, until they are as wanted.
    async fn sync_entries(&self, cx: &Cx, id: &str) -> Result<()> {
        let Some(wanted) = self.wanted() else { return Ok(()) };
        let gone = || Error::refused(format!("{id} is gone; run `pulumi up --refresh`"));
        loop {
            let list = find_settled(cx, id).await?.ok_or_else(gone)?;
            let actual = entries(cx, id).await?.ok_or_else(gone)?;
            // AWS refuses a CIDR among both additions and removals, so a new description takes two calls.
            let outdated = actual.iter().filter(|(cidr, description)| wanted.get(*cidr) != Some(description));
            let remove: Vec<_> = outdated.take(PER_CALL).map(|(cidr, _)| cidr.clone()).collect();
            let room = (list.max_entries.unwrap_or_default() as usize + remove.len()).saturating_sub(actual.len());
            let missing = wanted.iter().filter(|(cidr, _)| !actual.contains_key(*cidr));
            let add: Entries =
                missing.take(room.min(PER_CALL)).map(|(cidr, text)| (cidr.clone(), text.clone())).collect();
            if actual == wanted {
                return Ok(());
            } else if add.is_empty() && remove.is_empty() {
                return Err(Error::refused(format!("{id} has no room for all entries; run `pulumi up --refresh`")));
            } else if modify(cx, &list, &add, &remove).await? {
                await_change(cx, id).await?;
            }
        }
    }

    async fn resize(&self, cx: &Cx, id: &str) -> Result<()> {
        let resized = cx
            .call(&EC2, |ec2| ec2.modify_managed_prefix_list().prefix_list_id(id).max_entries(self.max_entries).send());
        resized.retry_on(STALE, Duration::MAX).await?;
        await_change(cx, id).await
    }
}

impl Resource for ManagedPrefixList {
    const TOKEN: &str = "awsmux:ec2:ManagedPrefixList";
    const TRAITS: Traits = Traits::REGIONAL.autonamed(Autoname::name(255)).timing_out_after(15);
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        problems.add_if(
            self.name.starts_with("com.amazonaws"),
            "name",
            "names that start with com.amazonaws are AWS's",
        );
        let mut seen = BTreeSet::new();
        for (at, entry) in self.entries.iter().flatten().enumerate() {
            let repeated = (!seen.insert(canonical_cidr(&entry.cidr))).then(|| "is in the list twice".to_owned());
            if let Some(reason) = wrong_family(&entry.cidr, &self.address_family).or(repeated) {
                problems.add(
                    Path::of("entries").index(at).key("cidr"),
                    format!("{reason}; see `addressFamily` and the other `entries`"),
                );
            }
        }
        problems.add_if(seen.len() > self.max_entries as usize, "maxEntries", "is less than the number of `entries`");
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let (token, first) = (client_token(), additions(self.wanted().unwrap_or_default().iter().take(PER_CALL)));
        let created = cx.call(&EC2, |ec2| {
            ec2.create_managed_prefix_list()
                .client_token(&token)
                .prefix_list_name(&self.name)
                .address_family(&self.address_family)
                .max_entries(self.max_entries)
                .set_entries(first.clone())
                .set_tag_specifications(tags::on_create(ResourceType::PrefixList, &self.tags))
                .send()
        });
        let created = created.traced_by(format!("it is named {:?}", self.name)).await?;
        let id = created.prefix_list.and_then(|list| list.prefix_list_id).ok_or_else(|| Error::missing("id"))?;
        cx.created(&id);
        cx.call(&EC2, |ec2| ec2.describe_managed_prefix_lists().prefix_list_ids(&id).send())
            .retry_on(NOT_FOUND, VISIBLE_WITHIN)
            .await?;
        await_change(cx, &id).await?;
        self.sync_entries(cx, &id).await?;
        Ok(id)
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx, id).await? else { return Ok(None) };
        let Some(entries) = entries(cx, id).await? else { return Ok(None) };
        let list = Self {
            tags: tags::from_sdk(found.tags()),
            name: found.prefix_list_name.unwrap_or_default(),
            address_family: found.address_family.unwrap_or_default(),
            max_entries: found.max_entries.unwrap_or_default(),
            entries: Some(entries.into_iter().map(|(cidr, text)| Entry { cidr, description: Some(text) }).collect()),
        };
        let (arn, owner_id) = (found.prefix_list_arn.unwrap_or_default(), found.owner_id.unwrap_or_default());
        Ok(Some((list, Outputs { arn, owner_id, version: found.version.unwrap_or_default() })))
    }

    /// A resize cannot share a call with entries: it grows first and shrinks last.
    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        let _turn = cx.exclusive(id).await?;
        if self.max_entries > old.max_entries {
            self.resize(cx, id).await?;
        }
        self.sync_entries(cx, id).await?;
        if self.max_entries < old.max_entries {
            self.resize(cx, id).await?;
        }
        if self.name != old.name {
            let renamed = cx.call(&EC2, |ec2| {
                ec2.modify_managed_prefix_list().prefix_list_id(id).prefix_list_name(&self.name).send()
            });
            renamed.retry_on(STALE, Duration::MAX).await?;
            await_change(cx, id).await?;
        }
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        if find_settled(cx, id).await?.is_some() {
            let deleted = cx.call(&EC2, |ec2| ec2.delete_managed_prefix_list().prefix_list_id(id).send());
            deleted.retry_on(STALE, VISIBLE_WITHIN).await.unless(NOT_FOUND)?;
        }
        await_change(cx, id).await
    }
}
