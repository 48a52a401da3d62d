//! Creates and updates one object, so that whatever exists afterwards is in the state.

use std::sync::Arc;
use std::time::Duration;

use awsmux_protocol::Object;
use futures::FutureExt;
use tokio::time::Instant;

use super::{Single, UNFINISHED};
use crate::diff::echo;
use crate::guard::{Claim, ObjectKey};
use crate::import_id::ImportId;
use crate::kind::{Failure, Kind, Stored};
use crate::place::Place;
use crate::request::Request;
use crate::work::Action;
use crate::{Cx, Error, Handler, Observed, Occupant, Result};

/// How long AWS may deny that an object exists after it has said that it made it.
const VISIBLE_WITHIN: Duration = Duration::from_secs(120);

/// Creates an object whose place is known to be free, and claims it.
pub(crate) async fn create_object(handler: &dyn Handler, cx: &Cx, inputs: &Object) -> Result<String> {
    let (descriptor, guard) = (handler.descriptor(), &cx.request.run.guard);
    let doubts = cx.operation().writes_in_doubt();
    let outcome = handler.create(cx, inputs).await;
    // The place was free, so if an unanswered write took effect, the object is ours.
    let is_in_doubt = cx.operation().writes_in_doubt() > doubts && cx.occupant().is_none();
    let possible = || is_in_doubt.then(|| handler.id_of(inputs)).flatten();
    if let Some(id) = outcome.clone().ok().or_else(|| cx.take_created()).or_else(possible) {
        cx.created(&id);
        guard.claim(ObjectKey::of(handler, &cx.target(), &id), Claim::Written, &cx.request.urn);
        descriptor.traits.unsettles.iter().for_each(|token| guard.unsettle(token, &cx.target()));
    }
    outcome
}

/// Reads an object and updates it if it differs. Returns false if it is gone.
pub(crate) async fn update_object(
    handler: &dyn Handler,
    cx: &Cx,
    id: &str,
    stored: Option<&Object>,
    wanted: &Object,
) -> Result<bool> {
    let descriptor = handler.descriptor();
    let Some(found) = handler.read(cx, id, stored.or(Some(wanted))).await? else { return Ok(false) };
    let mut actual = cx.request.run.handler_view(descriptor, &found.inputs);
    if let Some(stored) = stored {
        descriptor.inputs.fill_unreported(&mut actual, stored);
    }
    if handler.changes(&actual, wanted).iter().any(|change| !change.local) {
        handler.update(cx, id, &actual, wanted).await?;
    }
    Ok(true)
}

/// Refuses to overwrite `occupant`, and keeps this run from deleting it under another name.
pub(crate) fn occupied(handler: &dyn Handler, cx: &Cx, occupant: &Occupant) -> Error {
    let descriptor = handler.descriptor();
    let object = ObjectKey::of(handler, &cx.target(), &occupant.id);
    cx.request.run.guard.claim(object, Claim::ReliedOn, &cx.request.urn);
    let owned = occupant.owner.map(|owner| format!(", and {owner} owns it")).unwrap_or_default();
    Error::refused(format!("the {} {:?} already exists{owned}", descriptor.name(), occupant.id))
}

impl Single {
    pub(super) async fn create_new(
        &self,
        request: &Arc<Request>,
        inputs: &Object,
    ) -> Result<(String, Object), Failure> {
        let (place, view) = (Place::of_known_inputs(inputs)?, &self.view(request, inputs));
        let created = request.job(Action::Create, self.descriptor()).in_group_of(inputs).finish_in(&place, |cx| {
            async move {
                let _lock = match self.handler.id_of(view) {
                    Some(id) => Some(cx.lock(self.key(&cx.target(), &id)).await?),
                    None => None,
                };
                let id = self.create_if_free(&cx, view).await?;
                Ok((self.outputs_after_write(&cx, &id, inputs).await?, id))
            }
            .boxed()
        });
        match created.await {
            Ok((outputs, id)) => Ok((id, outputs)),
            Err(setback) => {
                let partial = setback.created.map(|id| (id, unfinished(echo(self.descriptor(), inputs))));
                Err(Failure { error: setback.error, partial })
            }
        }
    }

    async fn create_if_free(&self, cx: &Cx, view: &Object) -> Result<String> {
        let occupant = match self.handler.occupant(cx, view).await? {
            Some(occupant) => occupant,
            None => match (create_object(&*self.handler, cx, view).await, cx.occupant()) {
                (Err(_), Some(id)) => Occupant::new(id),
                (outcome, _) => return outcome,
            },
        };
        let error = occupied(&*self.handler, cx, &occupant);
        if let Some(owner) = occupant.owner {
            return Err(
                error.advise(format!("Leave it to {owner}. What builds on it, such as rules, can still be added."))
            );
        }
        let region = Some(cx.place.region.clone()).filter(|region| !region.is_empty());
        let import = ImportId { id: occupant.id, region, session: Some(cx.place.handle.to_string()) };
        let replace =
            if self.descriptor().traits.irreplaceable { "" } else { " To replace it, set `deleteBeforeReplace`." };
        Err(error.advise(format!(
            "To manage it, import it with the id {import}\nIf this resource was only renamed, add `aliases`.{replace}"
        )))
    }

    pub(super) async fn update_existing(
        &self,
        request: &Arc<Request>,
        old: &Stored,
        news: &Object,
    ) -> Result<Object, Failure> {
        let place = Place::of_known_inputs(news)?;
        let target = Place::of_state(&old.outputs)?.target();
        if place.target() != target {
            return Err(
                Error::refused(format!("it is in {target}, and no update can move it to {}", place.target())).into()
            );
        }
        let key = self.key(&target, &old.id);
        request.run.guard.claim(key, Claim::Written, &request.urn);
        let (stored, wanted) = (&self.view(request, &old.outputs), &self.view(request, news));
        let in_doubt = self.is_in_doubt(request, old, &target);
        if !in_doubt && self.handler.changes(stored, wanted).iter().all(|change| change.local) {
            return Ok(self.outputs_from(news, &old.outputs, &old.outputs));
        }
        let updated = request.job(Action::Update, self.descriptor()).in_group_of(news).finish_in(&place, |cx| {
            async move {
                let _lock = cx.lock(key).await?;
                match in_doubt {
                    true => self.finish(&cx, &old.id, stored, wanted).await?,
                    false => self.handler.update(&cx, &old.id, stored, wanted).await?,
                }
                self.outputs_after_write(&cx, &old.id, news).await
            }
            .boxed()
        });
        updated.await.map_err(|setback| {
            let mut outputs = unfinished(old.outputs.clone());
            place.write_to(&mut outputs);
            Failure { error: setback.error, partial: Some((old.id.clone(), outputs)) }
        })
    }

    /// Completes an object that an earlier run left half made, or may never have made.
    async fn finish(&self, cx: &Cx, id: &str, stored: &Object, wanted: &Object) -> Result<()> {
        self.handler.settle(cx, id).await?;
        if update_object(&*self.handler, cx, id, Some(stored), wanted).await? {
            Ok(())
        } else if self.handler.id_of(wanted).is_some_and(|wanted| wanted == id) {
            self.create_if_free(cx, wanted).await.map(drop)
        } else {
            Err(Error::refused(format!("{id:?} does not exist"))
                .advise("Run `pulumi up --refresh` to create it again."))
        }
    }

    async fn outputs_after_write(&self, cx: &Cx, id: &str, inputs: &Object) -> Result<Object> {
        let descriptor = self.descriptor();
        if descriptor.outputs.fields.is_empty() && !descriptor.inputs.fields.iter().any(|field| field.computed) {
            return Ok(echo(descriptor, inputs));
        }
        let (view, start) = (&self.view(&cx.request, inputs), Instant::now());
        let visible = || async move {
            match self.handler.read(cx, id, Some(view)).await? {
                None if start.elapsed() > VISIBLE_WITHIN => {
                    Err(Error::refused(format!("{id:?} is gone right after being written")))
                }
                found => Ok(found),
            }
        };
        let Observed { inputs: mut actual, outputs } = cx.wait_for("it to be visible", visible).await?;
        descriptor.inputs.prune(&mut actual);
        Ok(self.outputs_from(inputs, &actual, &outputs))
    }

    /// The inputs, with what AWS chose for those left out, and the type's own outputs.
    fn outputs_from(&self, inputs: &Object, chosen: &Object, reported: &Object) -> Object {
        let descriptor = self.descriptor();
        let mut outputs = echo(descriptor, inputs);
        descriptor.inputs.fill_computed(&mut outputs, chosen);
        let own = reported.iter().filter(|(name, _)| descriptor.outputs.field(name).is_some());
        outputs.extend(own.map(|(name, value)| (name.clone(), value.clone())));
        outputs
    }
}

fn unfinished(mut outputs: Object) -> Object {
    outputs.insert(UNFINISHED.into(), true.into());
    outputs
}
