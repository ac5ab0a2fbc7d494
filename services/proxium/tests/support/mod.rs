//! Real processes on a real Postgres. Only the model is scripted.
#![allow(dead_code, unused_imports, unused_macros, reason = "each test program uses its own part")]

mod app;
mod browser;
mod clouds;
mod deployment;
mod eager;
mod fleet;
mod hostile;
mod installed;
mod issuer;
mod network;
mod oauth;
mod postgres;
mod process;
mod pruning;
mod session;
mod warm;
mod webhook;

use std::time::{Duration, Instant};

pub(crate) use app::*;
pub(crate) use browser::*;
pub(crate) use clouds::*;
pub(crate) use deployment::*;
pub(crate) use eager::*;
pub(crate) use fleet::*;
pub(crate) use hostile::*;
pub(crate) use installed::InstalledRouter;
pub(crate) use issuer::*;
pub(crate) use network::*;
pub(crate) use oauth::*;
pub(crate) use postgres::*;
pub(crate) use process::*;
pub(crate) use proxium_simulator::examples::*;
pub(crate) use session::*;
pub(crate) use warm::*;
pub(crate) use webhook::*;

/// Waits for something that happens on its own. The deadline only keeps a failure from hanging.
pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let began = Instant::now();
    while !holds().await {
        let waited = began.elapsed();
        assert!(waited < Duration::from_secs(120), "never happened: {what}");
        // Asking is work too, so a long wait asks less often.
        tokio::time::sleep(
            (waited / 10).clamp(Duration::from_millis(25), Duration::from_millis(250)),
        )
        .await;
    }
}
