//! The error that tells the engine to keep a half-made resource in state.

use prost::Message;
use prost_types::Any;
use tonic::{Code, Status};

use crate::{Properties, rpc};

/// `google.rpc.Status`, the envelope of gRPC error details.
#[derive(Message)]
struct Details {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
    #[prost(message, repeated, tag = "3")]
    details: Vec<Any>,
}

pub fn partial_failure(id: String, inputs: &Properties, outputs: &Properties, reason: String) -> Status {
    let failure = rpc::ErrorResourceInitFailed {
        id,
        properties: Some(outputs.encode()),
        inputs: Some(inputs.encode()),
        reasons: vec![reason],
        ..Default::default()
    };
    let detail = Any {
        type_url: "type.googleapis.com/pulumirpc.ErrorResourceInitFailed".into(),
        value: failure.encode_to_vec(),
    };
    // The engine shows `reasons`, so the reason need not travel three times in the trailers.
    let summary = "the resource is not finished";
    let details = Details { code: Code::Unknown as i32, message: summary.into(), details: vec![detail] };
    Status::with_details(Code::Unknown, summary, details.encode_to_vec().into())
}
