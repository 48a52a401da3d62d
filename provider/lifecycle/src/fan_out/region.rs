//! Brings one region of a fan-out to its plan, or reads it.
//!
//! The parts are updated before and after every write, so they are true wherever the work stops.

use std::sync::Arc;

use super::{Entry, Existing, FanOut, OnDelete, Origin, Parts, Status};
use crate::guard::{Claim, ObjectKey, Verdict};
use crate::place::Target;
use crate::run::Run;
use crate::single::{create_object, occupied, update_object};
use crate::{Cx, Error, Handler, Result};

/// A key's place in the order of creation, and its type.
fn kind_of<F: FanOut>(key: &str) -> (usize, &'static str) {
    let kind = key.split('/').next().unwrap_or_default();
    F::PARTS
        .iter()
        .enumerate()
        .find(|(_, (known, _))| *known == kind)
        .map_or((0, ""), |(rank, (_, token))| (rank, token))
}

pub(super) fn handler<F: FanOut>(run: &Run, key: &str) -> Result<Arc<dyn Handler>> {
    run.registry.handler(kind_of::<F>(key).1)
}

/// The same key as the single resource has, so that an object can pass between the two.
pub(super) fn object<F: FanOut>(run: &Run, key: &str, target: &Target, entry: &Entry) -> Result<ObjectKey> {
    Ok(ObjectKey::of(&*handler::<F>(run, key)?, target, &entry.id))
}

/// Whether a planned part of ours has to give way to one with another id.
pub(super) fn is_renamed<F: FanOut>(plan: &F, run: &Run, key: &str, target: &Target, parts: &Parts) -> Result<bool> {
    let Some(entry) = parts.get(key).filter(|entry| entry.is_ours()) else { return Ok(false) };
    Ok(handler::<F>(run, key)?.id_of(&plan.part(key, target, parts).inputs).is_some_and(|id| id != entry.id))
}

pub(super) struct Region<'a, F> {
    pub plan: &'a F,
    pub cx: &'a Cx,
    /// The parts that the region should have: none if it is being dropped.
    pub keys: Vec<String>,
    pub parts: &'a mut Parts,
}

impl<F: FanOut> Region<'_, F> {
    pub(super) async fn apply(&mut self) -> Result<()> {
        // One lock for the region, or two fan-outs that hand it over could each get half of it.
        let _lock = self.cx.lock(ObjectKey::new(F::TOKEN, &self.cx.target(), "")).await?;
        self.remove_leavers().await?;
        self.keys.sort_by_key(|key| kind_of::<F>(key).0);
        let is_settled = |entry: &Entry| entry.is_ours() && entry.status == Status::Ready;
        let open: Vec<_> =
            self.keys.iter().filter(|key| !self.parts.get(*key).is_some_and(is_settled)).cloned().collect();
        self.plan.survey(self.cx, &open).await?;
        for key in self.keys.clone() {
            if !self.parts.get(&key).is_some_and(is_settled) {
                self.ensure(&key).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn refresh(&mut self) -> Result<Vec<String>> {
        let (cx, mut drift) = (self.cx, Vec::new());
        self.plan.survey(cx, &self.parts.keys().cloned().collect::<Vec<_>>()).await?;
        for (key, mut entry) in self.parts.clone() {
            let (handler, planned) = (self.handler(&key)?, self.keys.contains(&key));
            let part = planned.then(|| self.plan.part(&key, &cx.target(), self.parts));
            let follows_skipped =
                entry.origin == Origin::Skipped && part.as_ref().is_none_or(|part| part.origin.is_some());
            if entry.origin == Origin::Gone || follows_skipped {
                continue;
            }
            let name = format!("{} {:?}", handler.descriptor().name(), entry.id);
            match (handler.read(cx, &entry.id, part.as_ref().map(|part| &part.inputs)).await?, part) {
                (None, _) => {
                    drift.push(format!("{name} is gone"));
                    entry = Entry { origin: Origin::Gone, status: entry.status.max(Status::Drifted), ..entry };
                }
                (Some(found), Some(part)) if entry.is_ours() && entry.status != Status::Unfinished => {
                    let actual = cx.request.run.handler_view(handler.descriptor(), &found.inputs);
                    let changed: Vec<_> =
                        handler.changes(&actual, &part.inputs).iter().map(|c| c.path.to_string()).collect();
                    entry.status = if changed.is_empty() { Status::Ready } else { Status::Drifted };
                    drift.extend((!changed.is_empty()).then(|| format!("{name} differs in {}", changed.join(", "))));
                }
                _ => {}
            }
            self.parts.insert(key, entry);
        }
        Ok(drift)
    }

    fn handler(&self, key: &str) -> Result<Arc<dyn Handler>> {
        handler::<F>(&self.cx.request.run, key)
    }

    fn object(&self, key: &str, entry: &Entry) -> Result<ObjectKey> {
        object::<F>(&self.cx.request.run, key, &self.cx.target(), entry)
    }

    /// Removes the parts that are no longer planned, and those that are planned under another name.
    async fn remove_leavers(&mut self) -> Result<()> {
        let (cx, target) = (self.cx, self.cx.target());
        let mut leavers = Vec::new();
        for (key, entry) in self.parts.iter() {
            let renamed = self.keys.contains(key) && is_renamed(self.plan, &cx.request.run, key, &target, self.parts)?;
            if renamed || !self.keys.contains(key) {
                let doomed = match (entry.origin, self.plan.on_delete()) {
                    (Origin::Created, OnDelete::Created) | (Origin::Created | Origin::Adopted, OnDelete::All) => true,
                    _ => renamed,
                };
                leavers.push((key.clone(), entry.clone(), doomed, renamed));
            }
        }
        leavers.sort_by_key(|(key, ..)| std::cmp::Reverse(kind_of::<F>(key).0));
        // A refusal must come before the first delete: a recorder that stays must not be stopped.
        for (key, entry, ..) in leavers.iter().filter(|(_, _, doomed, _)| *doomed) {
            self.may_delete(key, entry)?;
        }
        let mut left = Vec::new();
        for (key, entry, doomed, renamed) in leavers {
            if doomed {
                let _lock = cx.lock(self.object(&key, &entry)?).await?;
                match self.may_delete(&key, &entry)? {
                    None => self.delete(&key, &entry, renamed).await?,
                    Some(reason) => left.push((key.clone(), reason)),
                }
            }
            self.parts.remove(&key);
        }
        if let Some((_, reason)) = left.last() {
            cx.warn(&format!("{}: {reason}", left.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>().join(", ")));
        }
        Ok(())
    }

    /// `Some` says why the part stays.
    fn may_delete(&self, key: &str, entry: &Entry) -> Result<Option<String>> {
        let request = &self.cx.request;
        match request.run.guard.verdict(self.object(key, entry)?, &request.urn) {
            Verdict::Delete => Ok(None),
            Verdict::Leave(reason) => Ok(Some(reason)),
            Verdict::Refuse(reason) => Err(Error::refused(format!("the {key} {:?} is {reason}", entry.id))),
        }
    }

    async fn delete(&mut self, key: &str, entry: &Entry, renamed: bool) -> Result<()> {
        let handler = self.handler(key)?;
        self.record(key, &entry.id, entry.origin, Status::Unfinished);
        self.unsettle(&*handler);
        self.cx.set_replacing(renamed);
        handler.delete(self.cx, &entry.id, None).await
    }

    async fn ensure(&mut self, key: &str) -> Result<()> {
        let (cx, handler) = (self.cx, self.handler(key)?);
        if self.parts.get(key).is_some_and(Entry::is_ours) && self.update(key, &*handler).await? {
            return Ok(());
        }
        let part = self.plan.part(key, &cx.target(), self.parts);
        let planned_id = handler.id_of(&part.inputs).unwrap_or_default();
        let (id, origin) = match (handler.occupant(cx, &part.inputs).await?, part.origin) {
            (found, Some(origin @ (Origin::Skipped | Origin::Adopted))) => {
                (found.map_or(planned_id, |found| found.id), origin)
            }
            (None, _) => return self.create(key, &*handler).await,
            (Some(found), _) => match (self.plan.existing(), found.owner) {
                (Existing::Fail, owner) => {
                    let choices = if owner.is_some() { "`skip`" } else { "`adopt` to take it over, or to `skip`" };
                    let advice = format!(
                        "Set `existing` to {choices} to leave it and add the rest. If this resource was only renamed, add `aliases`."
                    );
                    return Err(occupied(&*handler, cx, &found).advise(advice));
                }
                (Existing::Adopt, None) => (found.id, Origin::Adopted),
                (Existing::Adopt, Some(owner)) => {
                    cx.warn(&format!("the {key} {:?} is skipped and not adopted, because {owner} owns it", found.id));
                    (found.id, Origin::Skipped)
                }
                (Existing::Skip, _) => (found.id, Origin::Skipped),
            },
        };
        if origin == Origin::Skipped {
            self.record(key, &id, origin, Status::Ready);
            self.claim(key, Claim::ReliedOn)?;
            return self.plan.skipped(cx, key, &id).await;
        }
        self.record(key, &id, origin, Status::Unfinished);
        if self.update(key, &*handler).await? { Ok(()) } else { self.create(key, &*handler).await }
    }

    /// Returns false if the part turns out to be gone.
    async fn update(&mut self, key: &str, handler: &dyn Handler) -> Result<bool> {
        let (cx, entry) = (self.cx, self.parts[key].clone());
        let part = self.plan.part(key, &cx.target(), self.parts);
        if part.origin == Some(Origin::Skipped) {
            return Ok(false);
        }
        let _lock = cx.lock(self.object(key, &entry)?).await?;
        self.claim(key, Claim::Written)?;
        self.plan.prepare(cx, key).await?;
        let exists = update_object(handler, cx, &entry.id, None, &part.inputs).await?;
        match exists {
            true => self.record(key, &entry.id, part.origin.unwrap_or(entry.origin), Status::Ready),
            false => self.record(key, &entry.id, Origin::Gone, Status::Unfinished),
        }
        Ok(exists)
    }

    async fn create(&mut self, key: &str, handler: &dyn Handler) -> Result<()> {
        let cx = self.cx;
        self.parts.remove(key);
        let part = self.plan.part(key, &cx.target(), self.parts);
        self.plan.prepare(cx, key).await?;
        self.unsettle(handler);
        let outcome = create_object(handler, cx, &part.inputs).await;
        if let Some(id) = cx.take_created() {
            self.record(key, &id, Origin::Created, if outcome.is_ok() { Status::Ready } else { Status::Unfinished });
        }
        outcome.map(drop)
    }

    fn unsettle(&mut self, handler: &dyn Handler) {
        let unsettles = handler.descriptor().traits.unsettles;
        for (_, entry) in self.parts.iter_mut().filter(|(key, _)| unsettles.contains(&kind_of::<F>(key).1)) {
            entry.status = Status::Unfinished;
        }
    }

    fn record(&mut self, key: &str, id: &str, origin: Origin, status: Status) {
        self.parts.insert(key.to_owned(), Entry { id: id.to_owned(), origin, status });
    }

    fn claim(&self, key: &str, claim: Claim) -> Result<()> {
        let request = &self.cx.request;
        request.run.guard.claim(self.object(key, &self.parts[key])?, claim, &request.urn);
        Ok(())
    }
}
