//! Managed prefix lists, and the calls that the list and its entries share.

pub mod entry;
pub mod list;

use aws_sdk_ec2::types::{AddPrefixListEntry, ManagedPrefixList, RemovePrefixListEntry};
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::canonical_cidr;

use crate::EC2;

const NOT_FOUND: &[&str] = &["InvalidPrefixListID.NotFound", "InvalidPrefixListId.NotFound"];
/// The list changed, or began to change, since it was read.
const STALE: &[&str] = &["PrefixListVersionMismatch", "IncorrectState"];
/// The most additions in one call, and the most removals.
const PER_CALL: usize = 100;

/// Descriptions by canonical CIDR. No description is an empty one.
type Entries = BTreeMap<String, String>;

fn state(list: &ManagedPrefixList) -> &str {
    list.state().map_or("", |state| state.as_str())
}

async fn find(cx: &Cx, id: &str) -> Result<Option<ManagedPrefixList>> {
    let found =
        cx.call(&EC2, |ec2| ec2.describe_managed_prefix_lists().prefix_list_ids(id).send()).await.unless(NOT_FOUND)?;
    Ok(found.and_then(|found| found.prefix_lists?.pop()).filter(|list| state(list) != "delete-complete"))
}

/// The list, once no change to it is in progress.
async fn find_settled(cx: &Cx, id: &str) -> Result<Option<ManagedPrefixList>> {
    let is_busy = |list: &ManagedPrefixList| state(list).ends_with("in-progress");
    cx.wait_for(&format!("a change to {id}"), || async {
        Ok(Some(find(cx, id).await?).filter(|list| !list.as_ref().is_some_and(is_busy)))
    })
    .await
}

/// Waits for our own change, which AWS can accept and then fail.
async fn await_change(cx: &Cx, id: &str) -> Result<()> {
    match find_settled(cx, id).await? {
        Some(list) if state(&list).ends_with("failed") => Err(Error::refused(format!(
            "{id} is in the state {}: {}",
            state(&list),
            list.state_message().unwrap_or("AWS gave no reason")
        ))),
        _ => Ok(()),
    }
}

/// `None` if the list is gone.
async fn entries(cx: &Cx, id: &str) -> Result<Option<Entries>> {
    let entries = all_pages(|token| async move {
        let page = cx
            .call(&EC2, |ec2| {
                ec2.get_managed_prefix_list_entries().prefix_list_id(id).set_next_token(token.clone()).send()
            })
            .await?;
        Ok((page.entries, page.next_token))
    });
    let pair = |entry: aws_sdk_ec2::types::PrefixListEntry| {
        Some((canonical_cidr(&entry.cidr?), entry.description.unwrap_or_default()))
    };
    Ok(entries.await.unless(NOT_FOUND)?.map(|entries| entries.into_iter().filter_map(pair).collect()))
}

fn additions<'a>(entries: impl IntoIterator<Item = (&'a String, &'a String)>) -> Option<Vec<AddPrefixListEntry>> {
    let addition = |(cidr, description): (&String, &String)| {
        AddPrefixListEntry::builder()
            .cidr(cidr)
            .set_description(Some(description.clone()).filter(|text| !text.is_empty()))
            .build()
    };
    non_empty(entries.into_iter().map(addition))
}

/// Changes entries of the version in `list`. Returns false if that version is out of date.
///
/// The version makes a repeated attempt harmless: it fails, and the caller reads the list again.
async fn modify(cx: &Cx, list: &ManagedPrefixList, add: &Entries, remove: &[String]) -> Result<bool> {
    let add = additions(add);
    let remove = non_empty(remove.iter().map(|cidr| RemovePrefixListEntry::builder().cidr(cidr).build()));
    let modified = cx.call(&EC2, |ec2| {
        ec2.modify_managed_prefix_list()
            .set_prefix_list_id(list.prefix_list_id.clone())
            .set_current_version(list.version)
            .set_add_entries(add.clone())
            .set_remove_entries(remove.clone())
            .send()
    });
    let applied = modified.await.unless(STALE)?.is_some();
    if !applied {
        cx.pause(Duration::from_millis(200)).await?;
    }
    Ok(applied)
}

/// Why a CIDR cannot go into a list of this address family, if it cannot.
fn wrong_family(cidr: &str, family: &str) -> Option<String> {
    (cidr.contains(':') != (family == "IPv6")).then(|| format!("{cidr} is not of the list's address family, {family}"))
}
