//! A bug in one resource's code fails that request alone, and loses nothing.

use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::{Json, Provider, Registry};
use awsmux_protocol::rpc::resource_provider_server::ResourceProvider;
use awsmux_protocol::{Properties, rpc};
use serde_json::json;
use tonic::Request;

const URN: &str = "urn:pulumi:stack::project::awsmux:test:Buggy::name";

/// Panics where it is told to, and makes no call.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Buggy {
    /// Where.
    bug: String,
}

impl Resource for Buggy {
    const TOKEN: &str = "awsmux:test:Buggy";
    type Outputs = NoOutputs;

    fn validate(&self, _: &mut Problems) {
        assert_ne!(self.bug, "check");
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        cx.created("made-before-the-panic");
        assert_ne!(self.bug, "create");
        Ok("finished".into())
    }

    async fn read(_: &Cx, _: &str, _: Option<&Self>) -> Result<Found<Self>> {
        Ok(None)
    }

    async fn update(&self, _: &Cx, _: &str, _: &Self) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, _: &Cx, _: &str) -> Result<()> {
        Ok(())
    }
}

async fn up(provider: &Provider, bug: &str) -> Result<String, tonic::Status> {
    let inputs = json!({"bug": bug, "session": "arn:aws:iam::111111111111:role/Any", "region": "eu-west-1"});
    let Json::Object(inputs) = inputs else { unreachable!() };
    let check =
        rpc::CheckRequest { urn: URN.into(), news: Some(Properties::plain(inputs).encode()), ..Default::default() };
    let properties = provider.check(Request::new(check)).await?.into_inner().inputs;
    let create = rpc::CreateRequest { urn: URN.into(), properties, ..Default::default() };
    Ok(provider.create(Request::new(create)).await?.into_inner().id)
}

#[tokio::test]
async fn a_panic_fails_only_its_request_and_keeps_what_was_created() {
    let mut registry = Registry::default();
    registry.resource::<Buggy>();
    let provider = Provider::new(registry, None);
    provider.configure(Request::new(rpc::ConfigureRequest::default())).await.unwrap();

    assert!(up(&provider, "check").await.unwrap_err().message().contains("panicked"));
    let partial = up(&provider, "create").await.unwrap_err();
    assert!(String::from_utf8_lossy(partial.details()).contains("made-before-the-panic"));
    assert_eq!(up(&provider, "none").await.unwrap(), "finished");
}
