//! The lifecycle of a resource that is one AWS object.

mod read;
mod write;

use std::sync::Arc;

use async_trait::async_trait;
use awsmux_protocol::{Json, Object, Path, Properties, UNKNOWN, unknown};
use futures::FutureExt;
pub(crate) use write::{create_object, occupied, update_object};

use crate::autoname::{Naming, RANDOM_NAME};
use crate::check::{all_inputs, check_shape};
use crate::diff::{all_outputs, echo, region_change, session_change, split_tag_changes};
use crate::guard::{Claim, ObjectKey, Verdict};
use crate::kind::{Diff, Failure, Kind, Stored};
use crate::place::{Place, REGION, Target};
use crate::request::Request;
use crate::shape::{Change, Record, Shape};
use crate::work::Action;
use crate::{Descriptor, Error, Handler, Problems, Result};

/// A hidden output: the last create or update failed. The engine's own note of that is lost in a refresh.
const UNFINISHED: &str = "__unfinished";

pub(crate) struct Single {
    handler: Arc<dyn Handler>,
    inputs: Record,
}

impl Single {
    pub(crate) fn new(handler: Arc<dyn Handler>) -> Self {
        Self { inputs: all_inputs(handler.descriptor()), handler }
    }

    fn key(&self, target: &Target, id: &str) -> ObjectKey {
        ObjectKey::of(&*self.handler, target, id)
    }

    fn view(&self, request: &Request, values: &Object) -> Object {
        request.run.handler_view(self.descriptor(), values)
    }

    /// Whether the state may be wrong about the object, so that it has to be read before it is written.
    fn is_in_doubt(&self, request: &Request, old: &Stored, target: &Target) -> bool {
        old.outputs.contains_key(UNFINISHED) || request.run.guard.is_unsettled(&self.descriptor().token, target)
    }

    fn collides(&self, request: &Request, old: &Stored, news: &Object) -> bool {
        let same_id = |id: String| id == old.id || id.contains(UNKNOWN) || Some(id) == self.handler.id_of(&old.outputs);
        let new = self.view(request, news);
        let clash = || self.handler.id_of(&new).is_some_and(same_id) || self.handler.collides_with(&new, &old.outputs);
        self.descriptor().traits.delete_first || (!news.contains_key(RANDOM_NAME) && clash())
    }
}

#[async_trait]
impl Kind for Single {
    fn descriptor(&self) -> &Descriptor {
        self.handler.descriptor()
    }

    fn handler(&self) -> Option<Arc<dyn Handler>> {
        Some(self.handler.clone())
    }

    fn inputs(&self) -> &Record {
        &self.inputs
    }

    fn outputs(&self) -> Record {
        all_outputs(self.descriptor(), &self.inputs, !self.descriptor().traits.global)
    }

    async fn check(&self, request: &Request, naming: &Naming<'_>, olds: &Object, news: &mut Properties) -> Problems {
        let (descriptor, news) = (self.descriptor(), &mut news.values);
        let mut problems = check_shape(descriptor, &self.inputs, news);
        if !problems.is_empty() {
            return problems;
        }
        request.run.complete(descriptor, naming, olds, news, &mut problems);
        let (view, mut found) = (self.view(request, news), Problems::default());
        self.handler.validate(&view, &mut found);
        problems.extend_known(found, news);
        if self.handler.id_of(&view).is_some_and(|id| request.secrets.appear_in(&id)) {
            request.warn("a secret input is part of this resource's id, and Pulumi stores ids in plain text");
        }
        request.run.pin(olds, news, !descriptor.traits.global, &mut problems).await;
        if let Some(caveat) = Target::pinned(news).and_then(|target| self.handler.caveat(&view, &target.region)) {
            problems.warn(Path::of(REGION), caveat);
        }
        problems
    }

    fn diff(&self, request: &Request, old: &Stored, news: &Object, follows_check: bool) -> Result<Diff> {
        let place = Place::of_state(&old.outputs)?;
        let (guard, target) = (&request.run.guard, place.target());
        let mut changes = self.handler.changes(&self.view(request, &old.outputs), &self.view(request, news));
        split_tag_changes(self.descriptor(), &old.outputs, news, &mut changes);
        let moves: Vec<_> =
            session_change(request, &place, news).into_iter().chain(region_change(&place, news)).collect();
        let stays = !moves.iter().any(|change| change.replaces);
        changes.extend(moves);
        if self.is_in_doubt(request, old, &target) {
            changes.push(Change::update(Path::of(UNFINISHED)));
        }
        let diff = Diff { changes, delete_first: stays && self.collides(request, old, news) };
        if diff.replaces() && stays {
            guard.note_replacing(&request.urn);
        } else if !diff.replaces() && follows_check {
            guard.claim(self.key(&target, &old.id), Claim::Kept, &request.urn);
        }
        Ok(diff)
    }

    fn preview(&self, old: Option<&Stored>, news: &Object) -> (String, Object) {
        let descriptor = self.descriptor();
        let mut outputs = echo(descriptor, news);
        let settled = old.filter(|old| !old.outputs.contains_key(UNFINISHED));
        for field in &descriptor.inputs.fields {
            if let (Shape::Record(record), Some(Json::Object(given))) = (&field.shape, outputs.get_mut(&field.name)) {
                match settled.and_then(|old| old.outputs.get(&field.name)?.as_object()) {
                    Some(chosen) => record.fill_computed(given, chosen),
                    None => record.fill_unknown(given),
                }
            }
        }
        let computed =
            descriptor.inputs.fields.iter().filter(|field| field.computed && !news.contains_key(&field.name));
        for field in descriptor.outputs.fields.iter().chain(computed) {
            let value = match settled.filter(|_| !field.volatile) {
                Some(old) => old.outputs.get(&field.name).cloned(),
                None => Some(unknown()),
            };
            outputs.extend(value.map(|value| (field.name.clone(), value)));
        }
        (String::new(), outputs)
    }

    async fn create(&self, request: &Arc<Request>, inputs: &Object) -> Result<(String, Object), Failure> {
        self.create_new(request, inputs).await
    }

    async fn read(&self, request: &Arc<Request>, stored: Stored) -> Result<Option<Stored>> {
        // `get` sends the properties that the program gave it, but never inputs.
        if stored.inputs.contains_key(crate::place::TARGET) {
            self.refresh(request, stored).await
        } else {
            self.look_up(request, stored).await
        }
    }

    async fn update(&self, request: &Arc<Request>, old: &Stored, news: &Object) -> Result<Object, Failure> {
        self.update_existing(request, old, news).await
    }

    async fn delete(&self, request: &Arc<Request>, stored: &Stored) -> Result<()> {
        let place = Place::of_state(&stored.outputs)?;
        if request.skips_forgotten(&place, "removed from the state") {
            return Ok(());
        }
        if self.descriptor().traits.irreplaceable && request.run.guard.awaits_successor(&request.urn) {
            return Err(Error::refused(format!(
                "the {} {:?} is not deleted to make way for a replacement, because it could not be made again. To \
                 delete it, take it out of the program",
                self.descriptor().name(),
                stored.id
            )));
        }
        let (key, view) = (self.key(&place.target(), &stored.id), self.view(request, &stored.outputs));
        let deleted =
            request.job(Action::Delete, self.descriptor()).in_group_of(&stored.outputs).finish_in(&place, |cx| {
                async move {
                    let _lock = cx.lock(key).await?;
                    if stored.outputs.contains_key(UNFINISHED) {
                        self.handler.settle(&cx, &stored.id).await?;
                    }
                    match request.run.guard.verdict(key, &request.urn) {
                        Verdict::Delete => return self.handler.delete(&cx, &stored.id, Some(&view)).await,
                        Verdict::Leave(reason) => cx.warn(&format!("{:?} is {reason}", stored.id)),
                        Verdict::Refuse(reason) => return Err(Error::refused(format!("{:?} is {reason}", stored.id))),
                    }
                    Ok(())
                }
                .boxed()
            });
        deleted.await.map_err(|setback| setback.error)
    }
}
