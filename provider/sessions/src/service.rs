//! Describes an AWS service to the code that builds its clients and paces its calls.

use aws_types::SdkConfig;
use awsmux_scheduler::Rate;

pub struct ServiceInfo {
    /// Its keys in the provider's `endpoints`. The first names it in errors and metrics.
    pub names: &'static [&'static str],
    /// A global service has one endpoint, and one set of rates, for all regions.
    pub global: bool,
    /// AWS's published rate for an API, per account and region.
    pub rate: fn(api: &str) -> Option<Rate>,
}

impl ServiceInfo {
    /// A regional service that publishes no rates.
    pub const fn regional(names: &'static [&'static str]) -> Self {
        Self { names, global: false, rate: |_| None }
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }
}

pub struct Service<C> {
    pub info: ServiceInfo,
    pub build: fn(&SdkConfig) -> C,
}

pub static STS: Service<aws_sdk_sts::Client> = Service {
    info: ServiceInfo { rate: |_| Some(Rate::new(600.0, 600)), ..ServiceInfo::regional(&["sts"]) },
    build: aws_sdk_sts::Client::new,
};

/// The API that fails with `E`. The SDK names each operation's error type after it.
pub(crate) fn api_of<E>() -> &'static str {
    let name = std::any::type_name::<E>().rsplit("::").next().unwrap_or_default();
    name.strip_suffix("Error").unwrap_or(name)
}

pub(crate) fn only_reads(api: &str) -> bool {
    ["AssumeRole", "Describe", "Get", "Head", "List"].iter().any(|verb| api.starts_with(verb))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_api_is_named_by_its_error_type() {
        assert_eq!(
            api_of::<aws_sdk_sts::operation::get_caller_identity::GetCallerIdentityError>(),
            "GetCallerIdentity"
        );
    }
}
