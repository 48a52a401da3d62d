//! Changes to one group's rules, merged into few calls.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use aws_sdk_ec2::types::{ResourceType, SecurityGroupRule, SecurityGroupRuleUpdate};
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::{BatchLimits, Batched};

use super::permission::{Permission, Rule, ids_by_permission};
use super::{GROUP_NOT_FOUND, RULE_NOT_FOUND, rules_of};
use crate::network::gone;
use crate::once::{LAG, is_not_found};
use crate::{EC2, tags};

const PER_CALL: usize = 100;
const DUPLICATE: &[&str] = &["InvalidPermission.Duplicate"];

pub enum Change {
    Remove { id: String, egress: bool },
    Modify { id: String, rule: Rule },
    Add { rule: Rule, tags: Tags },
}

/// Changes of one kind can share a call. Removals come first, to make room.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind<'a> {
    Remove { egress: bool },
    Modify,
    // A call gives all of its rules the same tags.
    Add { egress: bool, tags: &'a Tags },
}

pub struct Edit {
    change: Change,
    /// A call with this edit may have taken effect.
    sent: AtomicBool,
    /// Its resource has stopped waiting, so the state would not learn of a call with this edit.
    ///
    /// The resource sets this and then reads `sent`, and the batch does the reverse, so one sees the other.
    withdrawn: AtomicBool,
    /// Set once it has been applied, to the rule's id.
    done: OnceLock<String>,
}

impl Edit {
    pub fn new(change: Change) -> Arc<Self> {
        Arc::new(Self { change, sent: false.into(), withdrawn: false.into(), done: OnceLock::new() })
    }

    /// Has the change made with those of other resources, and returns the rule's id.
    pub async fn submit(cx: &Cx, group: &str, change: Change) -> Result<String> {
        let edit = Self::new(change);
        let outcome = cx.batched(group, edit.clone()).await;
        edit.withdrawn.store(true, Ordering::SeqCst);
        match (edit.done.get(), outcome) {
            (Some(id), _) => Ok(id.clone()),
            (None, Err(error)) if edit.was_sent() && edit.adds().is_some() => {
                Err(error.advise("The rule may exist all the same. If so, the next `pulumi up` gives its import id."))
            }
            (None, outcome) => outcome.and(Err(Error::missing("rule id"))),
        }
    }

    fn kind(&self) -> Kind<'_> {
        match &self.change {
            Change::Remove { egress, .. } => Kind::Remove { egress: *egress },
            Change::Modify { .. } => Kind::Modify,
            Change::Add { rule, tags } => Kind::Add { egress: rule.permission.egress, tags },
        }
    }

    fn adds(&self) -> Option<&Rule> {
        if let Change::Add { rule, .. } = &self.change { Some(rule) } else { None }
    }

    fn existing_id(&self) -> Option<&String> {
        if let Change::Remove { id, .. } | Change::Modify { id, .. } = &self.change { Some(id) } else { None }
    }

    fn was_sent(&self) -> bool {
        self.sent.load(Ordering::SeqCst)
    }

    fn is_withdrawn(&self) -> bool {
        self.withdrawn.load(Ordering::SeqCst)
    }

    fn finish(&self, id: &str) -> Option<Result<()>> {
        self.done.get_or_init(|| id.to_owned());
        Some(Ok(()))
    }

    /// The answer, if it is clear without a call.
    fn outcome(&self, actual: &[SecurityGroupRule], ids: &BTreeMap<Permission, String>) -> Option<Result<()>> {
        let exists = |id: &str| actual.iter().any(|rule| rule.security_group_rule_id() == Some(id));
        match &self.change {
            _ if self.done.get().is_some() => Some(Ok(())),
            _ if self.is_withdrawn() => Some(Err(Error::refused("the change was withdrawn"))),
            Change::Remove { id, .. } if !exists(id) => self.finish(id),
            Change::Modify { id, .. } if !exists(id) => Some(Err(gone(id))),
            Change::Add { rule, .. } => match ids.get(&rule.permission)? {
                id if self.was_sent() => self.finish(id),
                id => Some(Err(Error::refused(format!("the same rule already exists, as {id}")))),
            },
            _ => None,
        }
    }
}

impl Batched for Edit {
    type Answer = ();
    const LIMITS: BatchLimits =
        BatchLimits { most: PER_CALL, quiet: Duration::from_millis(200), longest_wait: Duration::from_secs(2) };

    async fn serve(cx: &Cx, group: &str, edits: &[Arc<Self>]) -> Result<Vec<Result<()>>> {
        let _turn = cx.exclusive(group).await?;
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for (at, edit) in edits.iter().enumerate() {
            kinds.entry(edit.kind()).or_default().push(at);
        }
        let mut chunks: Vec<_> = kinds.values().flat_map(|all| all.chunks(PER_CALL)).rev().collect();
        let mut batch = Batch { cx, group, edits, answers: vec![None; edits.len()] };
        if edits.iter().any(|edit| edit.adds().is_some()) {
            // Once, for all: afterwards a group that is not found is one that a single rule refers to.
            let found = cx.call(&EC2, |ec2| ec2.describe_security_groups().group_ids(group).send());
            if let Err(error) = found.retry_on(GROUP_NOT_FOUND, LAG).await {
                batch.fail(&Vec::from_iter((0..edits.len()).filter(|at| edits[*at].adds().is_some())), &error);
            }
        }
        while let Some(chunk) = chunks.pop() {
            match batch.apply(chunk).await {
                Ok(()) => {}
                // AWS refuses a whole call for one bad rule. Halving finds it, and lets the others through.
                Err(error) if blames_a_rule(&error) && chunk.len() > 1 => {
                    let (first, second) = chunk.split_at(chunk.len() / 2);
                    chunks.extend([second, first]);
                }
                Err(error) => batch.fail(chunk, &error),
            }
        }
        Ok(batch.answers.into_iter().flatten().collect())
    }
}

fn blames_a_rule(error: &Error) -> bool {
    let code = error.aws().map_or("", |error| &error.code);
    code.starts_with("Invalid") || code == "RulesPerSecurityGroupLimitExceeded"
}

struct Batch<'a> {
    cx: &'a Cx,
    group: &'a str,
    edits: &'a [Arc<Edit>],
    answers: Vec<Option<Result<()>>>,
}

impl Batch<'_> {
    fn fail(&mut self, chunk: &[usize], error: &Error) {
        for &at in chunk {
            self.answers[at].get_or_insert_with(|| Err(error.clone()));
        }
    }

    /// Answers every edit of `chunk`, which are of one kind, unless a call fails.
    async fn apply(&mut self, chunk: &[usize]) -> Result<()> {
        let (cx, edits) = (self.cx, self.edits);
        while chunk.iter().any(|at| self.answers[*at].is_none()) {
            let actual = rules_of(cx, self.group).await?;
            let (ids, mut seen, mut included) = (ids_by_permission(&actual), BTreeSet::new(), Vec::new());
            for &at in chunk {
                let edit = &*edits[at];
                self.answers[at] = self.answers[at].take().or_else(|| edit.outcome(&actual, &ids));
                // A second edit of one rule waits for the next round, and then sees the first one's result.
                if self.answers[at].is_none() && seen.insert((edit.existing_id(), edit.adds().map(|r| &r.permission))) {
                    included.push(edit);
                }
            }
            let doubts = cx.operation().writes_in_doubt();
            let before: Vec<_> = included.iter().map(|edit| edit.sent.swap(true, Ordering::SeqCst)).collect();
            let outcome = match included.is_empty() || included.iter().any(|edit| edit.is_withdrawn()) {
                true => Ok(false),
                false => self.send(&included).await.map(|()| true),
            };
            if !matches!(outcome, Ok(true)) && cx.operation().writes_in_doubt() == doubts {
                included.iter().zip(before).for_each(|(edit, sent)| edit.sent.store(sent, Ordering::SeqCst));
            }
            if let Err(error) = outcome {
                // The listing is behind, perhaps of an unanswered call of ours. A later one will tell.
                let made_by_us = error.is(DUPLICATE) && included.iter().any(|e| e.adds().is_some() && e.was_sent());
                let removed = error.is(RULE_NOT_FOUND) || error.is(&["InvalidPermission.NotFound"]);
                if !made_by_us && !removed {
                    return Err(error);
                }
                cx.pause(Duration::from_millis(500)).await?;
            }
            for &at in chunk.iter().filter(|at| edits[**at].done.get().is_some()) {
                self.answers[at] = Some(Ok(()));
            }
        }
        Ok(())
    }

    async fn send(&self, edits: &[&Edit]) -> Result<()> {
        let (cx, group) = (self.cx, self.group);
        let ids = non_empty(edits.iter().filter_map(|edit| edit.existing_id().cloned()));
        match edits[0].kind() {
            Kind::Add { egress, tags } => return self.authorize(edits, egress, tags).await,
            Kind::Remove { egress: false } => {
                cx.call(&EC2, |ec2| {
                    ec2.revoke_security_group_ingress().group_id(group).set_security_group_rule_ids(ids.clone()).send()
                })
                .await?;
            }
            Kind::Remove { egress: true } => {
                cx.call(&EC2, |ec2| {
                    ec2.revoke_security_group_egress().group_id(group).set_security_group_rule_ids(ids.clone()).send()
                })
                .await?;
            }
            Kind::Modify => {
                let updates = non_empty(edits.iter().filter_map(|edit| {
                    let Change::Modify { id, rule } = &edit.change else { return None };
                    let update = SecurityGroupRuleUpdate::builder().security_group_rule_id(id);
                    Some(update.security_group_rule(rule.to_modify()).build())
                }));
                cx.call(&EC2, |ec2| {
                    ec2.modify_security_group_rules().group_id(group).set_security_group_rules(updates.clone()).send()
                })
                .await?;
            }
        }
        for edit in edits {
            edit.existing_id().and_then(|id| edit.finish(id));
        }
        Ok(())
    }

    async fn authorize(&self, edits: &[&Edit], egress: bool, tags: &Tags) -> Result<()> {
        let (cx, group) = (self.cx, self.group);
        let permissions = non_empty(edits.iter().filter_map(|edit| edit.adds().map(Rule::to_authorize)));
        let tags = tags::on_create(ResourceType::SecurityGroupRule, tags);
        // Waiting for a new peer to show at each halving would hold up the other rules.
        let patience = if edits.len() == 1 { LAG } else { Duration::ZERO };
        let made = if egress {
            let made = cx.call(&EC2, |ec2| {
                let call = ec2.authorize_security_group_egress().group_id(group);
                call.set_ip_permissions(permissions.clone()).set_tag_specifications(tags.clone()).send()
            });
            made.retry_if(is_not_found, patience).await?.security_group_rules
        } else {
            let made = cx.call(&EC2, |ec2| {
                let call = ec2.authorize_security_group_ingress().group_id(group);
                call.set_ip_permissions(permissions.clone()).set_tag_specifications(tags.clone()).send()
            });
            made.retry_if(is_not_found, patience).await?.security_group_rules
        };
        let ids = ids_by_permission(&made.unwrap_or_default());
        for edit in edits {
            edit.adds().and_then(|rule| edit.finish(ids.get(&rule.permission)?));
        }
        Ok(())
    }
}
