//! Pulumi's plugin protocol: gRPC stubs, property values and the engine's log. Knows no AWS.

mod codec;
mod engine;
mod limits;
mod partial;
mod path;
mod properties;
mod server;
mod urn;

pub use engine::Engine;
pub use partial::partial_failure;
pub use path::{Path, Segment};
pub use properties::{Json, Object, Properties, UNKNOWN, has_unknown, is_unknown, unknown};
pub use server::{MAX_MESSAGE_BYTES, serve};
pub use urn::Urn;

/// Generated messages and services.
#[allow(clippy::all, clippy::unwrap_used, deprecated)]
pub mod rpc {
    tonic::include_proto!("pulumirpc");
}
