//! Turns a handle into AWS calls: credentials, lazily built clients, pacing and retries.

mod arn;
mod assume;
mod attempts;
mod base;
mod call;
mod clients;
mod credentials;
mod error;
mod handle;
mod http;
mod leases;
mod overrides;
mod profiles;
mod region;
mod retry;
mod service;
mod sessions;
mod settings;
mod transport;

pub use arn::{Arn, is_account_id};
pub use call::{Aws, Call};
pub use error::{AwsError, Error, Result, ResultExt};
pub use handle::{Base, Handle, HandleError, Hop, HopTarget, RoleOptions, SessionRef};
pub use leases::{LeaseTable, Leases};
pub use overrides::Overrides;
pub use region::{Partition, check_region, similar_region};
pub use service::{STS, Service, ServiceInfo};
pub use sessions::{Identity, Sessions};
pub use settings::{AwsSettings, parse_duration};
