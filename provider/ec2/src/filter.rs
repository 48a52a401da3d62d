//! The filters that EC2's look-ups take.

use awsmux_lifecycle::prelude::*;

/// A filter of the EC2 API. An object must pass all filters.
#[derive(Deserialize, JsonSchema)]
pub struct Filter {
    /// The attribute, as the EC2 API names it.
    name: String,
    /// The values that pass. They may hold the wildcards `*` and `?`.
    #[schemars(length(min = 1))]
    values: Vec<String>,
}

impl Filter {
    pub fn to_sdk(&self) -> aws_sdk_ec2::types::Filter {
        aws_sdk_ec2::types::Filter::builder().name(&self.name).set_values(Some(self.values.clone())).build()
    }
}

/// A filter of the provider's own.
pub fn named(name: &str, value: &str) -> aws_sdk_ec2::types::Filter {
    aws_sdk_ec2::types::Filter::builder().name(name).values(value).build()
}
