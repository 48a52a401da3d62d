//! Reads one object, for a refresh, an import or a `get`.

use std::sync::Arc;

use awsmux_protocol::Object;
use futures::FutureExt;

use super::Single;
use crate::diff::echo;
use crate::import_id::ImportId;
use crate::kind::{Kind, Stored};
use crate::place::{Place, REGION, SESSION, TARGET, text};
use crate::request::Request;
use crate::tags::TAGS;
use crate::work::Action;
use crate::{Observed, Result};

impl Single {
    pub(super) async fn refresh(&self, request: &Arc<Request>, mut stored: Stored) -> Result<Option<Stored>> {
        let place = Place::of_state(&stored.outputs)?;
        if request.skips_forgotten(&place, "kept as it is") {
            return Ok(Some(stored));
        }
        let view = self.view(request, &stored.outputs);
        let Some(found) = self.observe(request, &place, &stored.id, Some(&view)).await? else { return Ok(None) };
        // Drift goes to both, since the engine applies `ignoreChanges` to inputs and we diff outputs.
        self.absorb(request, &mut stored.inputs, &found.inputs);
        self.absorb(request, &mut stored.outputs, &found.inputs);
        self.add_reported(&mut stored.outputs, found);
        Ok(Some(stored))
    }

    pub(super) async fn look_up(&self, request: &Arc<Request>, given: Stored) -> Result<Option<Stored>> {
        let (descriptor, import) = (self.descriptor(), ImportId::parse(&given.id));
        let session = import.session.as_deref().or(text(&given.outputs, SESSION));
        let region = import.region.as_deref().or(text(&given.outputs, REGION));
        let place = request.run.locate_or_fail(session, region, !descriptor.traits.global).await;
        let form =
            || format!("The id {:?} was read as <id>[@<region>[@<session>]]; write an @ in the id as %40.", given.id);
        let place = place.map_err(|error| error.advise(form()))?;
        let Some(found) = self.observe(request, &place, &import.id, None).await? else { return Ok(None) };
        request.run.guard.note_look_up(&request.urn, self.key(&place.target(), &import.id));

        let mut inputs = self.handler.normalize(&found.inputs);
        descriptor.inputs.prune(&mut inputs);
        if descriptor.is_tagged() {
            inputs.remove(TAGS);
            request.run.config.tags.absorb(&mut inputs, found.inputs.get(TAGS));
        }
        inputs.extend(session.map(|session| (SESSION.to_owned(), session.into())));
        inputs.extend(region.map(|region| (REGION.to_owned(), region.into())));
        inputs.insert(TARGET.into(), place.target().to_json());
        let mut outputs = echo(descriptor, &inputs);
        self.add_reported(&mut outputs, found);
        Ok(Some(Stored { id: import.id, inputs, outputs }))
    }

    async fn observe(
        &self,
        request: &Arc<Request>,
        place: &Place,
        id: &str,
        stored: Option<&Object>,
    ) -> Result<Option<Observed>> {
        let job = request.job(Action::Read, self.descriptor());
        let found = job.finish_in(place, |cx| async move { self.handler.read(&cx, id, stored).await }.boxed()).await;
        found.map_err(|setback| setback.error)
    }

    fn absorb(&self, request: &Request, values: &mut Object, found: &Object) {
        let (descriptor, mut actual) = (self.descriptor(), found.clone());
        descriptor.inputs.fill_unreported(&mut actual, values);
        let changes = self.handler.changes(&actual, values);
        descriptor.inputs.prune(&mut actual);
        for field in descriptor.inputs.fields.iter().filter(|field| changes.iter().any(|c| c.path.root() == field.name))
        {
            if !(field.name == TAGS && descriptor.is_tagged()) {
                field.absorb(values, &actual);
            }
        }
        if descriptor.is_tagged() {
            request.run.config.tags.absorb(values, found.get(TAGS));
        }
    }

    fn add_reported(&self, outputs: &mut Object, mut found: Observed) {
        let descriptor = self.descriptor();
        descriptor.inputs.prune(&mut found.inputs);
        descriptor.inputs.fill_computed(outputs, &found.inputs);
        for field in &descriptor.inputs.fields {
            if let Some(default) = &field.default {
                outputs.entry(&field.name).or_insert_with(|| default.clone());
            }
        }
        outputs.retain(|name, _| descriptor.outputs.field(name).is_none());
        outputs.extend(found.outputs);
    }
}
