//! Serves a provider the way the engine expects of a plugin.

use std::io::Write;
use std::net::Ipv4Addr;

use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use crate::rpc::resource_provider_server::{ResourceProvider, ResourceProviderServer};

/// The engine's own limit. tonic's default of 4 MiB is smaller than some states.
pub const MAX_MESSAGE_BYTES: usize = 400 * 1024 * 1024;

/// Listens on loopback, prints the port as the first line of output, and serves until dropped.
pub async fn serve(provider: impl ResourceProvider) -> std::io::Result<()> {
    let incoming = TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into())?.with_nodelay(Some(true));
    writeln!(std::io::stdout(), "{}", incoming.local_addr()?.port())?;
    let service = ResourceProviderServer::new(provider).max_decoding_message_size(MAX_MESSAGE_BYTES);
    // hyper's default of 200 streams would cap `--parallel`.
    let server = Server::builder().max_concurrent_streams(u32::MAX >> 1).serve_with_incoming(service, incoming);
    server.await.map_err(std::io::Error::other)
}
