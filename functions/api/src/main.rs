//! Serves every route that has no function of its own, and state machines that wait.

use waitpoint_aws::{Host, handlers, serve};
use waitpoint_http::{Router, routes};

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let router = Router::new(Host::from_env()?.engine(), routes::all());
    serve(async |invocation| handlers::api(&router, invocation).await).await
}
