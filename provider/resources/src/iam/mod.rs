//! AWS Identity and Access Management.

mod service_role;

use awsmux_sessions::{Service, ServiceInfo};
pub use service_role::ensure_service_role;

static IAM: Service<aws_sdk_iam::Client> =
    Service { info: ServiceInfo { global: true, ..ServiceInfo::regional(&["iam"]) }, build: aws_sdk_iam::Client::new };

const NOT_FOUND: &[&str] = &["NoSuchEntity"];
