//! What both of Waitpoint's hosts give the engine: clock, randomness, settings and logs.

mod clock;
pub mod settings;

use waitpoint_engine::ports::Entropy;

pub use clock::SystemClock;

/// The thread's cryptographic generator, which the kernel seeds.
pub struct SystemEntropy;

impl Entropy for SystemEntropy {
    fn random(&self) -> u128 {
        rand::random()
    }
}

/// One JSON object a line, on standard error. JSON keeps users' text from forging a line.
pub fn init_logs() -> anyhow::Result<()> {
    use tracing_subscriber::filter::{LevelFilter, Targets};
    use tracing_subscriber::prelude::*;

    let level = settings::variable("WAITPOINT_LOG", str::parse)?.unwrap_or(LevelFilter::INFO);
    // Libraries log URLs and request bodies at their lower levels, so only ours is adjustable.
    let targets = Targets::new().with_target("waitpoint", level).with_default(LevelFilter::ERROR);
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_writer(std::io::stderr);
    Ok(tracing_subscriber::registry().with(lines.with_filter(targets)).try_init()?)
}
