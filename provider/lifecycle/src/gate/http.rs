//! A HealthGate's HTTP check.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error as StdError;

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore};
use aws_smithy_runtime_api::client::http::HttpConnector;
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::byte_stream::ByteStream;
use awsmux_protocol::Path;
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use schemars::JsonSchema;
use serde::Deserialize;
use tonic::transport::Uri;

use super::Health;
use crate::{Error, Problems, Result, VERSION};

/// No more of a body is read, so an endless one cannot fill the memory.
const BODY_LIMIT: usize = 1 << 20;

/// A check of a web server's answer. Redirects are not followed.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct HealthGateHttp {
    /// The `http://` or `https://` URL to get.
    #[schemars(extend("format" = "url"))]
    url: String,
    /// The status codes that pass. By default, 200 to 299 do.
    #[schemars(length(min = 1), inner(range(min = 200, max = 599)))]
    statuses: Option<BTreeSet<u16>>,
    /// Text that must be in the first MiB of the body.
    body_contains: Option<String>,
    /// Headers to send, such as `Authorization` or `Host`.
    #[serde(default)]
    headers: BTreeMap<String, Option<String>>,
    /// Certificates in PEM form to trust in place of the system's.
    ca_certificates: Option<String>,
}

impl HealthGateHttp {
    pub(super) fn validate(&self, problems: &mut Problems) {
        let failures = [
            ("url", check_authority(&self.url).err()),
            ("headers", self.add_headers(&mut HttpRequest::empty()).err()),
            ("caCertificates", self.trust_store().err()),
        ];
        for (property, failure) in failures {
            failure.into_iter().for_each(|error| problems.add(Path::of("http").key(property), error.to_string()));
        }
    }

    /// Keeps no connection open: an old one would say nothing about whether the server takes new ones.
    pub(super) fn connector(&self) -> Result<Connector> {
        let builder = Connector::builder().pool_max_idle_per_host(0).proxy_config(ProxyConfig::from_env());
        if self.url.parse::<Uri>().is_ok_and(|url| url.scheme_str() == Some("http")) {
            return Ok(builder.build_http());
        }
        let tls = TlsContext::builder().with_trust_store(self.trust_store()?).build();
        let tls = tls.map_err(|cause| Error::refused(cause.to_string()))?;
        Ok(builder.tls_provider(Provider::Rustls(CryptoMode::Ring)).tls_context(tls).build())
    }

    pub(super) async fn check(&self, connector: &Connector) -> Result<Health> {
        let mut request = HttpRequest::get(&self.url).map_err(|_| Error::refused("`http.url` is not a URL"))?;
        self.add_headers(&mut request)?;
        let response = match connector.call(request).await {
            Ok(response) => response,
            Err(error) => return Ok(Health::failing(format!("{} gave no answer: {}", self.url, root_cause(&error)))),
        };
        let status = response.status().as_u16();
        if !self.statuses.as_ref().map_or(response.status().is_success(), |passing| passing.contains(&status)) {
            return Ok(Health::failing(format!("{} answered with status {status}", self.url)));
        }
        let Some(wanted) = &self.body_contains else { return Ok(Health::Passing) };
        let (mut stream, mut body) = (ByteStream::new(response.into_body()), Vec::new());
        while body.len() < BODY_LIMIT {
            match stream.try_next().await {
                Ok(Some(chunk)) => body.extend_from_slice(&chunk),
                Ok(None) => break,
                Err(error) => return Ok(Health::failing(format!("{} broke off: {}", self.url, root_cause(&error)))),
            }
        }
        let body = String::from_utf8_lossy(&body[..body.len().min(BODY_LIMIT)]);
        Ok(match body.contains(wanted) {
            true => Health::Passing,
            false => Health::Failing {
                reason: format!("{} answered without the text of `bodyContains`", self.url),
                output: body.into_owned(),
            },
        })
    }

    fn add_headers(&self, request: &mut HttpRequest) -> Result<()> {
        request.headers_mut().insert("user-agent", format!("awsmux/{VERSION}"));
        for (name, value) in self.headers.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))) {
            // The cause would repeat the value, which may be secret.
            let malformed = |_| Error::refused(format!("the name or the value of {name:?} is not allowed in HTTP"));
            request.headers_mut().try_insert(name.clone(), value.clone()).map_err(malformed)?;
        }
        Ok(())
    }

    fn trust_store(&self) -> Result<TrustStore> {
        let Some(pem) = &self.ca_certificates else { return Ok(TrustStore::default()) };
        // The connector would panic on a certificate that rustls refuses.
        let mut roots = rustls::RootCertStore::empty();
        let all_usable = CertificateDer::pem_slice_iter(pem.as_bytes())
            .all(|certificate| certificate.is_ok_and(|certificate| roots.add(certificate).is_ok()));
        if !all_usable || roots.is_empty() {
            return Err(Error::refused("not certificates in PEM form; give the file's contents, not its path"));
        }
        Ok(TrustStore::empty().with_pem_certificate(pem.as_bytes()))
    }
}

/// Refuses what the client would silently drop.
fn check_authority(url: &str) -> Result<()> {
    let Some(authority) = url.parse::<Uri>().ok().and_then(|url| url.authority().cloned()) else { return Ok(()) };
    if authority.as_str().contains('@') {
        Err(Error::refused("a user and password in the URL are not sent; set `Authorization` in `headers`"))
    } else if authority.host().is_empty() {
        Err(Error::refused("has no host; an instance without a public address gives an empty one"))
    } else if authority.as_str() != authority.host() && authority.port_u16().is_none_or(|port| port == 0) {
        Err(Error::refused("its port is not a number from 1 to 65535"))
    } else {
        Ok(())
    }
}

fn root_cause(error: &(dyn StdError + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
