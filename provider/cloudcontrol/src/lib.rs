//! Every resource type of AWS's Cloud Control API, from the registry's schemas.
//!
//! A type costs nothing until it is used. Then its schema is inflated from the `catalog` and becomes a `model`, which
//! does all the work on values. `typed` and `untyped` join a model and the calls in `api` into a handler.

mod api;
mod autoname;
mod catalog;
mod functions;
mod model;
mod names;
mod pattern;
#[cfg(test)]
mod sweep;
mod twins;
mod typed;
mod untyped;

use std::sync::Arc;

use awsmux_lifecycle::{Catalog, Handler, Registry};

use crate::catalog::Entry;

pub fn register(registry: &mut Registry) {
    registry
        .catalog(CloudControl)
        .untyped::<untyped::Untyped>(untyped::TOKEN)
        .function::<functions::GetResource>()
        .function::<functions::ListResources>();
}

struct CloudControl;

impl Catalog for CloudControl {
    fn tokens(&self) -> Vec<String> {
        Entry::all().map(|entry| names::token(entry.type_name())).collect()
    }

    fn handler(&self, token: &str) -> Option<Arc<dyn Handler>> {
        let entry = Entry::find(&names::type_name(token)?).filter(|entry| names::token(entry.type_name()) == token)?;
        Some(Arc::new(typed::Typed::new(entry)))
    }
}
