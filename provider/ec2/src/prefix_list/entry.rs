//! `ec2.ManagedPrefixListEntry`. Entries of one list share their reads and their writes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use aws_sdk_ec2::types::ManagedPrefixList;
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::shape::canonical_cidr;
use awsmux_lifecycle::{BatchLimits, Batched};

use super::{Entries, PER_CALL, await_change, entries, find_settled, modify, wrong_family};

/// One entry of a prefix list that has no `entries` of its own. Changes to one list are merged into few calls.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManagedPrefixListEntry {
    /// The list.
    #[schemars(extend("replaces" = true))]
    prefix_list_id: String,
    /// The CIDR block.
    #[schemars(extend("format" = "cidr", "replaces" = true))]
    cidr: String,
    /// What it is for.
    #[schemars(length(max = 255), extend("replaces" = true))]
    description: Option<String>,
}

struct Listing;

impl Batched for Listing {
    type Answer = Option<Arc<Entries>>;
    const LIMITS: BatchLimits =
        BatchLimits { most: usize::MAX, quiet: Duration::from_millis(30), longest_wait: Duration::from_millis(250) };

    async fn serve(cx: &Cx, list: &str, requests: &[Arc<Self>]) -> Result<Vec<Result<Self::Answer>>> {
        Ok(vec![Ok(entries(cx, list).await?.map(Arc::new)); requests.len()])
    }
}

struct Edit {
    cidr: String,
    /// The description to add it with, or `None` to remove it.
    add: Option<String>,
    /// A call with this edit may have taken effect.
    sent: AtomicBool,
    /// Its resource has stopped waiting, so the state would not learn of a call with this edit.
    ///
    /// The resource sets this and then reads `sent`, and the batch does the reverse, so one sees the other.
    withdrawn: AtomicBool,
}

impl Edit {
    fn new(cidr: &str, add: Option<String>) -> Arc<Self> {
        Arc::new(Self { cidr: canonical_cidr(cidr), add, sent: false.into(), withdrawn: false.into() })
    }

    async fn submit(self: &Arc<Self>, cx: &Cx, list: &str) -> Result<()> {
        let outcome = cx.batched(list, self.clone()).await;
        self.withdrawn.store(true, Ordering::SeqCst);
        outcome
    }

    fn is_withdrawn(&self) -> bool {
        self.withdrawn.load(Ordering::SeqCst)
    }

    /// The answer, if it is clear without a call.
    fn outcome(&self, list: &ManagedPrefixList, actual: &Entries) -> Option<Result<()>> {
        let refused = |reason: String| Some(Err(Error::refused(reason)));
        match (&self.add, actual.contains_key(&self.cidr)) {
            _ if self.is_withdrawn() => refused("the change was withdrawn".into()),
            (None, present) => (!present).then_some(Ok(())),
            (Some(_), true) if self.sent.load(Ordering::SeqCst) => Some(Ok(())),
            (Some(_), true) => refused(format!("{} already exists in the list", self.cidr)),
            (Some(_), false) => wrong_family(&self.cidr, list.address_family().unwrap_or_default()).and_then(refused),
        }
    }
}

impl Batched for Edit {
    type Answer = ();
    // A change keeps the list busy for a while, so waiting a little for more saves time.
    const LIMITS: BatchLimits =
        BatchLimits { most: PER_CALL, quiet: Duration::from_millis(400), longest_wait: Duration::from_secs(3) };

    async fn serve(cx: &Cx, id: &str, edits: &[Arc<Self>]) -> Result<Vec<Result<()>>> {
        let _turn = cx.exclusive(id).await?;
        let mut answers = vec![None; edits.len()];
        let mut chunks = vec![Vec::from_iter(0..edits.len())];
        while let Some(mut chunk) = chunks.pop() {
            match apply(cx, id, edits, &chunk, &mut answers).await {
                Ok(()) => {}
                // AWS refuses a whole call for one bad entry. Halving finds it, and lets the others through.
                Err(error) if blames_an_entry(&error) && chunk.len() > 1 => {
                    chunks.push(chunk.split_off(chunk.len() / 2));
                    chunks.push(chunk);
                }
                Err(error) => {
                    chunk.iter().for_each(|at| answers[*at] = answers[*at].take().or(Some(Err(error.clone()))))
                }
            }
        }
        Ok(answers.into_iter().flatten().collect())
    }
}

fn blames_an_entry(error: &Error) -> bool {
    error.aws().is_some_and(|error| error.code.starts_with("Invalid") || error.code == "PrefixListMaxEntriesExceeded")
}

/// Answers every edit of `chunk`, unless a call fails.
async fn apply(
    cx: &Cx,
    id: &str,
    edits: &[Arc<Edit>],
    chunk: &[usize],
    answers: &mut [Option<Result<()>>],
) -> Result<()> {
    while chunk.iter().any(|at| answers[*at].is_none()) {
        let (Some(list), Some(actual)) = (find_settled(cx, id).await?, entries(cx, id).await?) else {
            let outcome = |edit: &Edit| {
                edit.add.as_ref().map_or(Ok(()), |_| Err(Error::refused(format!("there is no prefix list {id}"))))
            };
            chunk.iter().for_each(|at| answers[*at] = Some(outcome(&edits[*at])));
            break;
        };
        let (mut add, mut remove, mut included) = (Entries::new(), Vec::new(), Vec::new());
        let room = (list.max_entries.unwrap_or_default() as usize).saturating_sub(actual.len());
        for &at in chunk {
            let edit = &edits[at];
            answers[at] = answers[at].take().or_else(|| edit.outcome(&list, &actual));
            // A second edit of one CIDR waits for the next round, and then sees the first one's result.
            if answers[at].is_some() || add.contains_key(&edit.cidr) || remove.contains(&edit.cidr) {
                continue;
            }
            match &edit.add {
                None => remove.push(edit.cidr.clone()),
                Some(description) if add.len() < room + remove.len() => {
                    drop(add.insert(edit.cidr.clone(), description.clone()))
                }
                Some(_) => continue,
            }
            included.push(at);
        }
        if included.is_empty() {
            let full = Error::refused(format!("{id} is full; raise its `maxEntries`"));
            chunk.iter().for_each(|at| answers[*at] = answers[*at].take().or(Some(Err(full.clone()))));
            break;
        }
        let doubts = cx.operation().writes_in_doubt();
        let before: Vec<_> = included.iter().map(|at| edits[*at].sent.swap(true, Ordering::SeqCst)).collect();
        let outcome = match included.iter().any(|at| edits[*at].is_withdrawn()) {
            true => Ok(false),
            false => modify(cx, &list, &add, &remove).await,
        };
        if matches!(outcome, Ok(true)) {
            await_change(cx, id).await?;
            included.iter().for_each(|at| answers[*at] = Some(Ok(())));
        } else if cx.operation().writes_in_doubt() == doubts {
            included.iter().zip(before).for_each(|(at, sent)| edits[*at].sent.store(sent, Ordering::SeqCst));
        }
        outcome?;
    }
    Ok(())
}

fn split(id: &str) -> Result<(&str, &str)> {
    id.split_once(',').ok_or_else(|| Error::refused("the id is <prefix list id>,<CIDR>"))
}

impl Resource for ManagedPrefixListEntry {
    const TOKEN: &str = "awsmux:ec2:ManagedPrefixListEntry";
    const TRAITS: Traits = Traits::REGIONAL.timing_out_after(15);
    type Outputs = NoOutputs;

    fn id(&self) -> Option<String> {
        Some(format!("{},{}", self.prefix_list_id, canonical_cidr(&self.cidr)))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let (id, edit) =
            (self.id().unwrap_or_default(), Edit::new(&self.cidr, Some(self.description.clone().unwrap_or_default())));
        let outcome = edit.submit(cx, &self.prefix_list_id).await;
        if edit.sent.load(Ordering::SeqCst) {
            cx.created(&id);
        }
        outcome.map(|()| id)
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let (list, cidr) = split(id)?;
        let description =
            cx.batched(list, Arc::new(Listing)).await?.and_then(|entries| entries.get(&canonical_cidr(cidr)).cloned());
        Ok(description.map(|text| {
            (Self { prefix_list_id: list.into(), cidr: cidr.into(), description: Some(text) }, NoOutputs {})
        }))
    }

    /// Every input replaces, so this is reached only for an entry that was left half made.
    async fn update(&self, cx: &Cx, id: &str, _: &Self) -> Result<()> {
        self.delete(cx, id).await?;
        self.create(cx).await.map(drop)
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let (list, cidr) = split(id)?;
        Edit::new(cidr, None).submit(cx, list).await
    }
}
