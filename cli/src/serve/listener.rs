//! HTTP/1.1 connections, from accepting them to letting them finish.

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::{TcpListener, TcpSocket};
use waitpoint_http::{Code, Problem};

use super::service::Service;

/// Longer than the idle time of the usual load balancers, so that they close a connection first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
/// A long poll takes at most 25 seconds; this ends a request whose body has stalled.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);
const HEAD_BYTES: usize = 64 * 1024;
const BACKLOG: u32 = 4096;

pub async fn bind(address: &str) -> io::Result<TcpListener> {
    let address =
        tokio::net::lookup_host(address).await?.min().ok_or(io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub async fn serve(listener: TcpListener, service: Arc<Service>, stop: impl Future<Output = ()>) {
    let (connections, mut stop) = (GracefulShutdown::new(), pin!(stop));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(HEAD_BYTES);
    loop {
        let stream = tokio::select! {
            () = &mut stop => break,
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => stream,
                Err(error) => {
                    tracing::error!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            },
        };
        stream.set_nodelay(true).ok();
        let service = service.clone();
        let answer = service_fn(move |request| {
            let router = service.router();
            async move {
                let late = |_| {
                    Problem::new(
                        Code::RequestTimeout,
                        "the request took too long to arrive; send it again",
                    )
                    .response("")
                };
                let response = tokio::time::timeout(REQUEST_TIMEOUT, router.answer(request))
                    .await
                    .unwrap_or_else(late);
                Ok::<_, Infallible>(response.map(Full::new))
            }
        });
        tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(stream), answer)));
    }
    drop(listener);
    service.router().engine().dismiss_long_polls();
    tokio::time::timeout(SHUTDOWN_GRACE, connections.shutdown()).await.ok();
}
