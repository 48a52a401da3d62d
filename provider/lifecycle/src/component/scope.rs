//! What a component is given: a way to register children and to call functions.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use awsmux_protocol::rpc::resource_monitor_client::ResourceMonitorClient;
use awsmux_protocol::rpc::{self, construct_response, register_resource_request};
use awsmux_protocol::{Json, MAX_MESSAGE_BYTES, Object, Path, Properties, UNKNOWN};
use awsmux_scheduler::locked;
use tonic::transport::Channel;

use crate::concurrency::group_of;
use crate::request::Request;
use crate::{Error, Result, VERSION, session};

const PACKAGE: &str = "awsmux";

pub struct Child {
    token: &'static str,
    name: String,
    inputs: Object,
    after: BTreeSet<String>,
    retained: bool,
}

impl Child {
    /// `inputs` is a JSON object. Its nulls are left out.
    pub fn new(token: &'static str, name: impl Into<String>, inputs: Json) -> Self {
        let Json::Object(mut inputs) = inputs else { panic!("a child's inputs are an object") };
        inputs.retain(|_, value| !value.is_null());
        Self { token, name: name.into(), inputs, after: BTreeSet::new(), retained: false }
    }

    /// It is created after these URNs, and deleted before them.
    pub fn after<'a>(mut self, urns: impl IntoIterator<Item = &'a String>) -> Self {
        self.after.extend(urns.into_iter().cloned());
        self
    }

    /// Deleting it only removes it from the state.
    pub fn retained_if(self, retained: bool) -> Self {
        Self { retained, ..self }
    }
}

pub struct Registered {
    pub urn: String,
    outputs: Object,
}

impl Registered {
    /// A text output, which a preview may not know.
    pub fn text(&self, name: &str) -> String {
        self.outputs.get(name).and_then(Json::as_str).unwrap_or(UNKNOWN).to_owned()
    }
}

pub struct Scope {
    request: Arc<Request>,
    call: rpc::ConstructRequest,
    monitor: ResourceMonitorClient<Channel>,
    urn: String,
    /// The URNs that the component's inputs come from.
    sources: Vec<(Path, Vec<String>)>,
    children: Mutex<Vec<String>>,
}

fn engine_error(status: tonic::Status) -> Error {
    Error::refused(format!("the engine stopped: {}", status.message()))
}

impl Scope {
    /// Registers the component itself.
    pub(super) async fn open(request: Arc<Request>, call: rpc::ConstructRequest, inputs: &Properties) -> Result<Self> {
        let monitor = ResourceMonitorClient::connect(format!("http://{}", call.monitor_endpoint)).await;
        let monitor = monitor.map_err(|error| Error::refused(format!("cannot reach the engine: {error}")))?;
        let mut monitor = monitor.max_decoding_message_size(MAX_MESSAGE_BYTES);
        let own = rpc::RegisterResourceRequest {
            r#type: call.r#type.clone(),
            name: call.name.clone(),
            parent: call.parent.clone(),
            dependencies: call.dependencies.clone(),
            providers: call.providers.clone(),
            protect: call.protect,
            aliases: call.aliases.clone(),
            alias_specs: true,
            hooks: call.resource_hooks.clone().map(|hooks| register_resource_request::ResourceHooksBinding {
                before_create: hooks.before_create,
                after_create: hooks.after_create,
                before_update: hooks.before_update,
                after_update: hooks.after_update,
                before_delete: hooks.before_delete,
                after_delete: hooks.after_delete,
                on_error: hooks.on_error,
            }),
            ..Default::default()
        };
        let urn = monitor.register_resource(own).await.map_err(engine_error)?.into_inner().urn;
        let mut sources = Vec::from_iter(inputs.dependencies.clone());
        // Engines and languages that send no dependencies inside values give them for each top-level input.
        let coarse = call
            .input_dependencies
            .iter()
            .filter(|(name, _)| !inputs.dependencies.keys().any(|path| path.root() == *name));
        sources.extend(coarse.map(|(name, from)| (Path::of(name), from.urns.clone())));
        Ok(Self { request, call, monitor, urn, sources, children: Mutex::default() })
    }

    pub fn name(&self) -> &str {
        &self.call.name
    }

    pub fn is_preview(&self) -> bool {
        self.call.dry_run
    }

    pub fn warn(&self, message: &str) {
        self.request.run.engine.warn(&self.urn, self.request.redact(message));
    }

    /// The resources that the input at `path` comes from.
    pub fn sources(&self, path: &Path) -> Vec<String> {
        let related = self.sources.iter().filter(|(source, _)| source.starts_with(path) || path.starts_with(source));
        related.flat_map(|(_, urns)| urns.clone()).collect()
    }

    /// Calls one of the provider's functions. The result is empty if an argument is unknown.
    pub async fn invoke(&self, token: &str, arguments: Json) -> Result<Json> {
        let arguments = Child::new("", "", arguments).inputs;
        Ok(self.request.run.registry.function_type(token)?.invoke(&self.request, &arguments).await?.into())
    }

    /// For the rest of this run, deletes in a closed account succeed without a call.
    pub fn forget_account(&self, account: &str) {
        self.request.run.sessions.forget(account);
    }

    /// Counts a failure against the group in these inputs, for a child that could not even be registered.
    pub fn count_failure(&self, inputs: &Json) {
        inputs.as_object().and_then(group_of).inspect(|group| self.request.run.groups.count_failure(group));
    }

    /// Resolves once the engine has dealt with the child. `None` if that failed, which the engine has reported.
    pub async fn register(&self, child: Child) -> Result<Option<Registered>> {
        let (call, is_session) = (&self.call, child.token == session::TOKEN);
        let timeouts = call.custom_timeouts.clone().map(
            |rpc::construct_request::CustomTimeouts { create, update, delete, read }| {
                register_resource_request::CustomTimeouts { create, update, delete, read }
            },
        );
        let registration = rpc::RegisterResourceRequest {
            r#type: child.token.into(),
            name: child.name,
            parent: self.urn.clone(),
            custom: true,
            provider: call
                .providers
                .get(PACKAGE)
                .or(self.request.run.own_reference.as_ref())
                .cloned()
                .unwrap_or_default(),
            version: VERSION.into(),
            dependencies: child.after.into_iter().chain(call.dependencies.iter().cloned()).collect(),
            // Without these the engine takes every input to come from every dependency, and a delete-first
            // replacement of one would take the child with it.
            property_dependencies: child.inputs.keys().map(|name| (name.clone(), Default::default())).collect(),
            object: Some(self.request.secrets.protect_texts(child.inputs).encode()),
            // Any change replaces a Session, so it must never be protected.
            protect: if is_session { Some(false) } else { call.protect },
            retain_on_delete: if child.retained { Some(true) } else { call.retain_on_delete },
            custom_timeouts: timeouts,
            accept_secrets: true,
            supports_partial_values: true,
            supports_result_reporting: true,
            ..Default::default()
        };
        let answer = self.monitor.clone().register_resource(registration).await.map_err(engine_error)?.into_inner();
        if answer.result() != rpc::Result::Success {
            return Ok(None);
        }
        locked(&self.children).push(answer.urn.clone());
        Ok(Some(Registered { urn: answer.urn, outputs: Properties::decode(answer.object).values }))
    }

    /// Registers a child that the rest cannot do without.
    pub async fn require(&self, child: Child) -> Result<Registered> {
        let failed = Error::refused(format!("stopped, because {} {:?} failed", child.token, child.name));
        self.register(child).await?.ok_or(failed)
    }

    pub(super) async fn close(mut self, outputs: Object) -> Result<rpc::ConstructResponse> {
        let children = construct_response::PropertyDependencies { urns: locked(&self.children).clone() };
        let state_dependencies: HashMap<_, _> = outputs.keys().map(|name| (name.clone(), children.clone())).collect();
        let state = Some(self.request.secrets.protect_texts(outputs).encode());
        let registration = rpc::RegisterResourceOutputsRequest { urn: self.urn.clone(), outputs: state.clone() };
        self.monitor.register_resource_outputs(registration).await.map_err(engine_error)?;
        Ok(rpc::ConstructResponse { urn: self.urn, state, state_dependencies })
    }
}
