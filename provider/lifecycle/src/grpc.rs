//! The gRPC service: the plugin's life from handshake to cancel.

use std::sync::{Arc, Mutex};

use awsmux_protocol::rpc::resource_provider_server::ResourceProvider;
use awsmux_protocol::{Engine, Path, Properties, rpc};
use awsmux_scheduler::{CancellationToken, locked};
use tokio_util::task::TaskTracker;
use tonic::{Request, Response, Status};

use crate::config::{self, Parsed};
use crate::dispatch::failures;
use crate::kind::Diff;
use crate::run::Run;
use crate::secrets::Secrets;
use crate::shape::Change;
use crate::work::PANICKED;
use crate::{Registry, VERSION};

type Answer<T> = Result<Response<T>, Status>;

#[derive(Clone)]
pub struct Provider {
    registry: Arc<Registry>,
    link: Arc<Mutex<Link>>,
    requests: TaskTracker,
    warnings: Vec<String>,
    on_cancel: fn(),
}

/// What belongs to one engine. An attached provider outlives it and serves the next.
#[derive(Default)]
struct Link {
    engine: Engine,
    cancel: CancellationToken,
    run: Option<Arc<Run>>,
}

impl Provider {
    pub fn new(registry: Registry, engine_address: Option<&str>) -> Self {
        let link = Link { engine: engine_address.map(Engine::connect).unwrap_or_default(), ..Link::default() };
        Self {
            registry: Arc::new(registry),
            link: Arc::new(Mutex::new(link)),
            requests: TaskTracker::new(),
            warnings: Vec::new(),
            on_cancel: || (),
        }
    }

    /// Shows these once the provider is configured. The engine hides a plugin's own output.
    pub fn warning_of(self, warnings: Vec<String>) -> Self {
        Self { warnings, ..self }
    }

    /// For what must happen before the end: some engines kill the plugin right after Cancel.
    pub fn on_cancel(self, on_cancel: fn()) -> Self {
        Self { on_cancel, ..self }
    }

    /// Cancels all work, and resolves once every request has its answer.
    pub async fn wind_down(&self) {
        locked(&self.link).cancel.cancel();
        self.requests.close();
        self.requests.wait().await;
    }

    /// A task of its own contains a panic, and is not dropped halfway through a write if the engine hangs up.
    async fn isolate<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Status>> + Send + 'static,
    ) -> Answer<T> {
        self.requests.spawn(work).await.map_err(|_| Status::internal(PANICKED))?.map(Response::new)
    }

    fn run(&self) -> Result<Arc<Run>, Status> {
        locked(&self.link)
            .run
            .clone()
            .ok_or_else(|| Status::failed_precondition("the provider has not been configured"))
    }
}

#[tonic::async_trait]
impl ResourceProvider for Provider {
    async fn handshake(&self, _: Request<rpc::ProviderHandshakeRequest>) -> Answer<rpc::ProviderHandshakeResponse> {
        Ok(Response::new(rpc::ProviderHandshakeResponse {
            accept_secrets: true,
            accept_resources: true,
            accept_outputs: true,
            supports_autonaming_configuration: true,
            ..Default::default()
        }))
    }

    async fn attach(&self, request: Request<rpc::PluginAttach>) -> Answer<()> {
        *locked(&self.link) = Link { engine: Engine::connect(&request.get_ref().address), ..Link::default() };
        Ok(Response::new(()))
    }

    async fn get_plugin_info(&self, _: Request<()>) -> Answer<rpc::PluginInfo> {
        Ok(Response::new(rpc::PluginInfo { version: VERSION.into() }))
    }

    async fn get_schema(&self, request: Request<rpc::GetSchemaRequest>) -> Answer<rpc::GetSchemaResponse> {
        if request.get_ref().version > 1 {
            return Err(Status::invalid_argument("that version of the schema format is unknown"));
        }
        let registry = self.registry.clone();
        // Always every type: the CLI keeps one schema for each version, and `pulumi import` needs the imported type
        // in it. A program in a language with an SDK never asks.
        self.isolate(async move {
            let schema =
                registry.schema(&[crate::catalog::ALL]).map_err(|error| Status::internal(error.to_string()))?;
            Ok(rpc::GetSchemaResponse { schema: schema.to_string() })
        })
        .await
    }

    async fn check_config(&self, request: Request<rpc::CheckRequest>) -> Answer<rpc::CheckResponse> {
        let registry = self.registry.clone();
        self.isolate(async move {
            let mut inputs = Properties::admit(request.into_inner().news)?;
            let Parsed { properties, problems } = Parsed::new(inputs.clone(), &registry);
            // A key inside JSON text can only be hidden with the whole text.
            inputs.secrets.extend(properties.secrets.iter().map(|path| Path::of(path.root())));
            let secrets = Secrets::of([&properties]);
            Ok(rpc::CheckResponse {
                inputs: Some(inputs.encode()),
                failures: failures(problems, &inputs, |reason| secrets.redact(reason)),
            })
        })
        .await
    }

    /// Never a replacement: each resource's own target says whether it has moved.
    async fn diff_config(&self, request: Request<rpc::DiffRequest>) -> Answer<rpc::DiffResponse> {
        let request = request.into_inner();
        let (olds, news) =
            (Properties::decode(request.old_inputs.or(request.olds)).values, Properties::decode(request.news).values);
        let names = olds.keys().chain(news.keys()).filter(|name| *name == "version" || !config::is_engine_key(name));
        let changes =
            names.filter(|name| olds.get(*name) != news.get(*name)).map(|name| Change::update(Path::of(name)));
        Ok(Response::new(Diff { changes: changes.collect(), delete_first: false }.into()))
    }

    async fn configure(&self, request: Request<rpc::ConfigureRequest>) -> Answer<rpc::ConfigureResponse> {
        let provider = self.clone();
        self.isolate(async move {
            let (request, cancel) = (request.into_inner(), CancellationToken::new());
            let engine = locked(&provider.link).engine.clone();
            let run =
                Run::new(provider.registry, Properties::decode(request.args), engine.clone(), cancel.clone()).await;
            let run = run.map_err(|error| {
                Status::invalid_argument(format!("the awsmux provider cannot be configured: {error}"))
            })?;
            provider.warnings.into_iter().for_each(|warning| engine.warn("", warning));
            let own_reference = request.urn.zip(request.id).map(|(urn, id)| format!("{urn}::{id}"));
            let run = Arc::new(Run { own_reference, ..run });
            tokio::spawn(crate::stall::watch(Arc::downgrade(&run)));
            *locked(&provider.link) = Link { engine, cancel, run: Some(run) };
            Ok(rpc::ConfigureResponse {
                accept_secrets: true,
                supports_preview: true,
                accept_resources: true,
                accept_outputs: true,
                supports_autonaming_configuration: true,
            })
        })
        .await
    }

    async fn check(&self, request: Request<rpc::CheckRequest>) -> Answer<rpc::CheckResponse> {
        self.isolate(self.run()?.check(request.into_inner())).await
    }

    async fn diff(&self, request: Request<rpc::DiffRequest>) -> Answer<rpc::DiffResponse> {
        self.isolate(self.run()?.diff(request.into_inner())).await
    }

    async fn create(&self, request: Request<rpc::CreateRequest>) -> Answer<rpc::CreateResponse> {
        self.isolate(self.run()?.create(request.into_inner())).await
    }

    async fn read(&self, request: Request<rpc::ReadRequest>) -> Answer<rpc::ReadResponse> {
        self.isolate(self.run()?.read(request.into_inner())).await
    }

    async fn update(&self, request: Request<rpc::UpdateRequest>) -> Answer<rpc::UpdateResponse> {
        self.isolate(self.run()?.update(request.into_inner())).await
    }

    async fn delete(&self, request: Request<rpc::DeleteRequest>) -> Answer<()> {
        self.isolate(self.run()?.delete(request.into_inner())).await
    }

    async fn invoke(&self, request: Request<rpc::InvokeRequest>) -> Answer<rpc::InvokeResponse> {
        self.isolate(self.run()?.invoke(request.into_inner())).await
    }

    async fn construct(&self, request: Request<rpc::ConstructRequest>) -> Answer<rpc::ConstructResponse> {
        self.isolate(self.run()?.construct(request.into_inner())).await
    }

    async fn cancel(&self, _: Request<()>) -> Answer<()> {
        locked(&self.link).cancel.cancel();
        (self.on_cancel)();
        Ok(Response::new(()))
    }
}
