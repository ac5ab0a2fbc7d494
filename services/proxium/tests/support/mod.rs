//! Real processes on a real Postgres. Only the model is scripted.
#![allow(dead_code, unused_imports, unused_macros, reason = "each test program uses its own part")]

mod app;
mod browser;
mod clouds;
mod eager;
mod fleet;
mod hostile;
mod network;
mod process;
mod pruning;
mod session;
mod warm;

use std::time::{Duration, Instant};

pub(crate) use app::*;
pub(crate) use browser::*;
pub(crate) use clouds::*;
pub(crate) use eager::*;
pub(crate) use fleet::*;
pub(crate) use hostile::*;
pub(crate) use network::*;
pub(crate) use process::*;
pub(crate) use proxium_simulator::examples::*;
pub(crate) use session::*;
pub(crate) use warm::*;

/// Waits for something that happens on its own. The deadline only keeps a failure from hanging.
pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds().await {
        assert!(Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}
