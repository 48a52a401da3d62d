//! Everything that happens to a resource between the engine and AWS, written once for all types.
//!
//! A resource's file implements [`Resource`] and sees plain, valid values. Previews, unknowns,
//! secrets, `session`, `region`, tags, names, diffs, imports and partial state are handled here.

mod autoname;
mod batch;
mod catalog;
mod check;
pub mod component;
mod concurrency;
mod config;
mod context;
mod diff;
mod dispatch;
pub mod fan_out;
mod function;
mod gate;
mod grpc;
mod guard;
mod handler;
mod ignore;
mod import_id;
mod kind;
mod place;
mod problems;
mod registry;
mod request;
mod resource;
mod run;
mod schema;
mod sdk;
mod secrets;
mod session;
pub mod shape;
mod single;
mod stall;
mod tags;
mod work;

pub use autoname::Autoname;
pub use awsmux_protocol::{Json, Object, Path, UNKNOWN};
pub use awsmux_sessions::{Error, Result, ResultExt};
pub use batch::{BatchLimits, Batched};
pub use catalog::Catalog;
pub use context::Cx;
pub use function::Function;
pub use gate::{Health, InstanceCheck};
pub use grpc::Provider;
pub use handler::{Descriptor, Handler, ObjectName, Observed, Occupant, Traits};
pub use problems::Problems;
pub use registry::Registry;
pub use resource::{Found, NoOutputs, Resource};
pub use tags::{TagChanges, Tags};

/// What a resource's file needs.
pub mod prelude {
    pub use std::collections::{BTreeMap, BTreeSet};
    pub use std::time::Duration;

    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};

    pub use crate::sdk::{all_pages, non_empty, sdk_list, sdk_value, string, strings};
    pub use crate::shape::Policy;
    pub use crate::{Autoname, Cx, Error, Found, Function, NoOutputs, Occupant, Path, Problems, Resource, Result};
    pub use crate::{ResultExt, TagChanges, Tags, Traits};
}

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
