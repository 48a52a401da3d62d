//! The one HTTP client that every SDK client shares.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore};
use aws_smithy_http_client::{Connector, ConnectorBuilder};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use crate::{AwsSettings, Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Under the 20 s after which some AWS endpoints close a connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);
const IDLE_PER_HOST: usize = 16;

/// A connection pool for each scheme, since each can have its own proxy.
#[derive(Debug)]
struct Pools {
    plain: Connector,
    https_proxy: ProxyConfig,
    tls: TlsContext,
    /// Built on first use: loading the system's certificates would slow start-up.
    https: OnceLock<Connector>,
}

#[derive(Debug)]
struct SharedPools(Arc<Pools>);

impl HttpConnector for SharedPools {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let pools = &self.0;
        if request.uri().starts_with("http://") {
            return pools.plain.call(request);
        }
        let build = || {
            let builder = connector(pools.https_proxy.clone()).tls_provider(Provider::Rustls(CryptoMode::Ring));
            builder.tls_context(pools.tls.clone()).build()
        };
        pools.https.get_or_init(build).call(request)
    }
}

pub(crate) fn client(settings: &AwsSettings) -> Result<SharedHttpClient> {
    let no_proxy = settings.no_proxy.clone().or_else(|| variable("NO_PROXY")).unwrap_or_default();
    let proxy = |name: &str, url: Option<&String>| match url {
        None => Ok(ProxyConfig::from_env()),
        // The cause would repeat the URL, which may hold a password.
        Some(url) => ProxyConfig::all(url.as_str())
            .map(|proxy| proxy.no_proxy(&no_proxy))
            .map_err(|_| Error::refused(format!("`{name}` must be a URL such as http://proxy.example:3128"))),
    };
    let pools = Pools {
        plain: connector(proxy("httpProxy", settings.http_proxy.as_ref())?).build_http(),
        // As in pulumi-aws, `httpProxy` alone serves both schemes.
        https_proxy: proxy("httpsProxy", settings.https_proxy.as_ref().or(settings.http_proxy.as_ref()))?,
        tls: tls_context(settings.custom_ca_bundle.clone().or_else(|| variable("AWS_CA_BUNDLE")))?,
        https: OnceLock::new(),
    };
    let shared = SharedHttpConnector::new(SharedPools(Arc::new(pools)));
    Ok(http_client_fn(move |_, _| shared.clone()))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).or_else(|_| std::env::var(name.to_lowercase())).ok().filter(|value| !value.is_empty())
}

fn connector(proxy: ProxyConfig) -> ConnectorBuilder {
    Connector::builder()
        .sleep_impl(TokioSleep::new())
        .connector_settings(HttpConnectorSettings::builder().connect_timeout(CONNECT_TIMEOUT).build())
        .enable_tcp_nodelay(true)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(IDLE_PER_HOST)
        .proxy_config(proxy)
}

fn tls_context(bundle: Option<String>) -> Result<TlsContext> {
    let mut trusted = TrustStore::default();
    if let Some(path) = bundle {
        let unusable = |cause: String| Error::refused(format!("cannot use the CA bundle {path}: {cause}"));
        let pem = crate::base::read_text(&path).map_err(unusable)?;
        // The SDK would panic on a bad bundle, at the first call.
        let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
        if certificates.map_err(|cause| unusable(cause.to_string()))?.is_empty() {
            return Err(unusable("it holds no PEM certificate".into()));
        }
        trusted.add_pem_certificate(pem);
    }
    TlsContext::builder().with_trust_store(trusted).build().map_err(|cause| Error::refused(cause.to_string()))
}
