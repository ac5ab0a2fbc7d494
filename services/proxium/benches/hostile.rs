//! What hostile input of full size does to a pod: how long it holds up another tenant's stream, and how much
//! memory it takes. Each case gets a new pod. `--bench hostile -- 7` runs only the case with that seed.
#![allow(clippy::unwrap_used, clippy::panic, reason = "it uses the tests' helpers")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use proxium_simulator::{Api, Provider, Raw};
use serde_json::json;
use tokio::sync::oneshot;

use crate::support::*;

const CASES: u64 = 120;
const PACE: Duration = Duration::from_millis(2);

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (attacker, bystander) = (App::new().await, App::new().await);
    attacker.set(json!({"mode": "shadow", "wide": true, "min_fill_bp": 0})).await;
    attacker.set_pruning(json!({"mode": "on"})).await;
    // The bystander has a thread of its own, so that only the pod can hold it up.
    let apart =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let ticking = |_: &_| {
        Raw { chunks: vec![(PACE, ": tick\n\n".into()); 100_000], ..Raw::events([""]) }.into()
    };
    let provider = apart.spawn(Provider::forgetful(ticking)).await.unwrap().unwrap();
    bystander.add_provider("mock", &provider, json!({})).await;

    let only: Option<u64> = std::env::args().find_map(|argument| argument.parse().ok());
    let mut worst: BTreeMap<(&str, u64), [(u64, u64); 2]> = BTreeMap::new();
    for seed in only.map_or(0..CASES, |seed| seed..seed + 1) {
        let (case, pod) = (Hostile::draw(seed, 1), attacker.deployment().pod());
        let request = client().post(pod.get("url") + Api::Chat.path()).bearer_auth(&bystander.key);
        let stream =
            apart.spawn(request.json(&bystander.agent(Api::Chat).body()).send()).await.unwrap();
        let (stop, stopped) = oneshot::channel();
        let watching = apart.spawn(longest_gap(stream.unwrap(), stopped));
        let before = pod.peak_mb();
        case.run(&attacker, &pod.get("url")).await;
        // The call's record is written a moment later.
        tokio::time::sleep(Duration::from_millis(150)).await;
        stop.send(()).unwrap();
        let [delay, memory] = worst.entry((case.kind, case.cap_mb)).or_default();
        *delay = (*delay).max((watching.await.unwrap().as_millis() as u64, seed));
        *memory = (*memory).max((pod.peak_mb() - before, seed));
    }
    for ((kind, cap_mb), [(delay_ms, slowest), (added_mb, largest)]) in worst {
        println!(
            "{kind}: {delay_ms} ms (seed {slowest}); {added_mb} MB (seed {largest}), for a cap of {cap_mb}"
        );
    }
    apart.shutdown_background();
}

async fn longest_gap(
    mut stream: reqwest::Response,
    mut stopped: oneshot::Receiver<()>,
) -> Duration {
    let mut longest = Duration::ZERO;
    while stopped.try_recv().is_err() {
        let waiting_since = Instant::now();
        stream.chunk().await.unwrap().unwrap();
        longest = longest.max(waiting_since.elapsed());
    }
    longest
}
