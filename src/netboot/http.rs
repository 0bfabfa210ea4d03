//! What iPXE fetches: a node's script, then the files that it names.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::Path,
};

use axum::{
    Router,
    extract::{self, ConnectInfo},
    http::StatusCode,
    routing::get,
    serve::ListenerExt,
};
use tokio::net::TcpListener;
use tower_http::services::ServeFile;
use url::Url;

use super::files::OVER_HTTP;
use crate::model::MacAddress;

pub const HTTP_PORT: u16 = 7461;
const READ_SIZE: usize = 1 << 20;

/// Answers only to the node's own address.
pub fn script_url(server: Ipv4Addr, mac: MacAddress) -> Url {
    file_url(server, &format!("script/{mac}"))
}

pub(super) fn file_url(server: Ipv4Addr, path: &str) -> Url {
    Url::parse(&format!("http://{server}:{HTTP_PORT}/{path}")).expect("an address and a path make a URL")
}

/// `script_for` is given the MAC address in the URL and the address that asks. `None` refuses.
pub async fn serve<Script: Future<Output = Option<String>> + Send>(
    listener: TcpListener,
    environment: &Path,
    script_for: impl Fn(MacAddress, IpAddr) -> Script + Clone + Send + Sync + 'static,
) -> io::Result<()> {
    let script = async move |extract::Path(mac), ConnectInfo(peer): ConnectInfo<SocketAddr>| {
        let refusal = (StatusCode::FORBIDDEN, "no adopted node has both this MAC address and your address\n");
        script_for(mac, peer.ip()).await.ok_or(refusal)
    };
    let mut routes = Router::new().route("/script/{mac}", get(script));
    for name in OVER_HTTP {
        let file = ServeFile::new(environment.join(name)).with_buf_chunk_size(READ_SIZE);
        routes = routes.route_service(&format!("/{name}"), file);
    }
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()).await
}
