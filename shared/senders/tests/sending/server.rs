//! An HTTP server that records requests and answers as it is told.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpListener;

pub struct Server {
    pub port: u16,
    log: Arc<Mutex<Log>>,
}

#[derive(Default)]
struct Log {
    connections: usize,
    requests: Vec<Request<Bytes>>,
    answers: VecDeque<Response<Full<Bytes>>>,
}

impl Server {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), log: Arc::default() };
        let log = server.log.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                log.lock().connections += 1;
                let log = log.clone();
                let service = service_fn(move |request| record(log.clone(), request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Queues one answer. With none queued, the answer is 200 `{}`.
    pub fn answer(&self, status: u16, headers: &[(&str, &str)], body: impl ToString) {
        let builder = Response::builder().status(status);
        let builder =
            headers.iter().fold(builder, |builder, &(name, text)| builder.header(name, text));
        self.log.lock().answers.push_back(builder.body(body.to_string().into()).unwrap());
    }

    pub fn connections(&self) -> usize {
        self.log.lock().connections
    }

    /// The requests since the last call, which must be exactly `N`.
    #[track_caller]
    pub fn take<const N: usize>(&self) -> [Request<Bytes>; N] {
        std::mem::take(&mut self.log.lock().requests).try_into().unwrap()
    }
}

async fn record(
    log: Arc<Mutex<Log>>,
    request: Request<Incoming>,
) -> hyper::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let request = Request::from_parts(head, body.collect().await?.to_bytes());
    let mut log = log.lock();
    log.requests.push(request);
    Ok(log.answers.pop_front().unwrap_or_else(|| Response::new("{}".into())))
}
