//! Refuses inputs far beyond real use, before any work is spent on them.

use prost::Message;
use prost_types::value::Kind;
use prost_types::{Struct, Value};
use tonic::Status;

use crate::Properties;

const MAX_MIB: usize = 16;
/// The protobuf decoder gives up at about 32. The rest is room for the wrappers of secrets in stored values.
const MAX_LEVELS: usize = 28;

impl Properties {
    /// Decodes what a program has written. Stored values are never refused, so that every stack opens.
    pub fn admit(inputs: Option<Struct>) -> Result<Self, Status> {
        inputs.as_ref().map(within_limits).transpose()?;
        Ok(Self::decode(inputs))
    }
}

fn within_limits(inputs: &Struct) -> Result<(), Status> {
    if inputs.encoded_len() > MAX_MIB << 20 {
        return Err(Status::invalid_argument(format!("the inputs are larger than the limit of {MAX_MIB} MiB")));
    }
    match inputs.fields.iter().find(|(_, value)| levels(value) > MAX_LEVELS) {
        Some((name, _)) => Err(Status::invalid_argument(format!("`{name}` is nested deeper than {MAX_LEVELS} levels"))),
        None => Ok(()),
    }
}

fn levels(value: &Value) -> usize {
    match &value.kind {
        Some(Kind::StructValue(object)) => 1 + object.fields.values().map(levels).max().unwrap_or_default(),
        Some(Kind::ListValue(list)) => 1 + list.values.iter().map(levels).max().unwrap_or_default(),
        _ => 0,
    }
}
