//! The hand-written resources and functions: a folder for each service, a file for each type.

mod cfg;
mod get_caller_identity;
mod iam;
mod organizations;
mod s3;
pub mod survey;

use awsmux_lifecycle::Registry;

pub fn register(registry: &mut Registry) {
    registry.function::<get_caller_identity::GetCallerIdentity>();
    cfg::register(registry);
    iam::register(registry);
    organizations::register(registry);
    s3::register(registry);
}
