//! Proxium beside nginx, LiteLLM and TensorZero, in one run. `scripts/bench-peers.sh` starts it, on Linux.
//!
//! Arguments name the parts to run: `cost`, `autopilot`, `crowd`, `skip`, `streams` and `soak`. With none, all but
//! `soak` run. `WORKLOAD=TEXT` keeps to the workloads with that text in their names, and `ONLY_NGINX=1` to that peer.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a benchmark that cannot run should say so")]

#[path = "../../tests/support/mod.rs"]
mod support;

mod gateways;
mod load;
mod model;
mod shapes;

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use proxium_simulator::Api;
use serde_json::json;

use crate::gateways::{Peer, cpu, megabytes, tree};
use crate::load::{Agent, Target, Timing, Workload, drive};
use crate::model::Answer;
use crate::support::*;

const CONNECTIONS: usize = 16;
const ROUNDS: usize = 9;
const ROUND: Duration = Duration::from_secs(1);
/// How long one connection is timed.
const ALONE: Duration = Duration::from_secs(2);

const MESSAGES: Workload = Workload {
    name: "Messages, 400 KB",
    api: Api::Messages,
    tools: 20,
    results: 60,
    answer: Answer::Streamed,
    conversations: CONNECTIONS,
};
const PACED: Workload =
    Workload { name: "Messages, events 1 ms apart", answer: Answer::Paced, ..MESSAGES };
const WORKLOADS: [Workload; 6] = [
    MESSAGES,
    Workload { name: "Responses, 400 KB", api: Api::Responses, ..MESSAGES },
    Workload { name: "Chat, 400 KB", api: Api::Chat, ..MESSAGES },
    PACED,
    Workload {
        name: "Messages, 1 KB, not streamed",
        tools: 1,
        results: 2,
        answer: Answer::Whole,
        ..MESSAGES
    },
    LONG,
];
const LONG: Workload = Workload { name: "Messages, 4 MB", results: 625, ..MESSAGES };
/// On a pod of [`SMALL_POD_MB`], whose journal cache they do not fit into.
const CROWD: Workload =
    Workload { name: "Messages, 480 conversations", conversations: 480, ..MESSAGES };
const SMALL_POD_MB: &str = "256";

fn speaks(gateway: &str, api: Api) -> bool {
    match gateway {
        "LiteLLM" => api == Api::Messages,
        "LiteLLM, in Python" => api == Api::Responses,
        "TensorZero" => api == Api::Chat,
        _ => true,
    }
}

struct Bench {
    app: App,
    pod: Process,
    proxium: Target,
    /// Each with its name and process. The first is the model with nothing in between, and the second nginx.
    others: Vec<(&'static str, Target, u32)>,
}

#[tokio::main]
async fn main() {
    let parts: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let wants = |part: &str| {
        parts.iter().any(|asked| asked == part) || (parts.is_empty() && part != "soak")
    };
    let (dir, model) = (scratch(), model::start());
    let mut peers = vec![("nginx", gateways::nginx(dir.path(), &model).await)];
    if std::env::var_os("ONLY_NGINX").is_none() {
        let python = std::env::var("PEERS_PYTHON").unwrap();
        peers.push(("TensorZero", gateways::tensorzero(dir.path(), &model, &python)));
        peers.push(("LiteLLM", gateways::litellm(dir.path(), &model, &python).await));
    }
    let direct = Target {
        root: model.root(),
        certificate: std::fs::read(&model.certificate).ok(),
        ..Target::default()
    };

    for part in ["cost", "autopilot", "crowd", "skip", "streams", "soak"]
        .into_iter()
        .filter(|part| wants(part))
    {
        let app = App::within(Arc::new(Deployment::new())).await;
        app.set_mock(json!({"base_url": format!("{}/v1", model.root()), "api_key": "stored"}))
            .await;
        app.set_price().await;
        if part == "autopilot" {
            // No saver is paused, since that would make a call cheaper.
            app.op("set_autopilot", json!({"source": "*", "mode": "on", "max_loss_bp": 10_000}))
                .await;
        }
        app.set(json!({"mode": "shadow", "min_samples": 1_000_000})).await;
        let mut command = app.deployment().command(&["gateway", "--allow-private-upstreams"]);
        command
            .env("SSL_CERT_FILE", model.certificate.path())
            .env_remove("PROXIUM_LOG_LEVEL")
            .env_remove("PROXIUM_DATABASE_WAIT");
        if part == "crowd" {
            command.args(["--memory-mb", SMALL_POD_MB]);
        }
        let pod = Process::start(&mut command);
        let proxium = Target {
            root: pod.get("url"),
            key: app.key.clone(),
            model: "simulated",
            certificate: None,
        };
        let mut others = vec![("direct", direct.clone(), std::process::id())];
        for (name, Peer { target, process }) in &peers {
            others.push((name, target.clone(), process.id()));
            if *name == "LiteLLM" {
                let of_openai = Target { model: "of-openai", ..target.clone() };
                others.push(("LiteLLM, in Python", of_openai, process.id()));
            }
        }
        if part != "cost" {
            others.truncate(2);
        }
        println!("## {part}\n");
        let bench = Bench { app, pod, proxium, others };
        match part {
            "cost" => bench.cost(&WORKLOADS).await,
            "autopilot" => bench.cost(&[MESSAGES, LONG]).await,
            "crowd" => bench.cost(&[CROWD]).await,
            "skip" => bench.skip().await,
            "streams" => bench.streams().await,
            _ => bench.soak().await,
        }
    }
}

fn percentile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share) as usize]
}

/// In ms: the median and the 99th percentile to the last byte, and the median to the first.
fn latencies(timings: &[Timing]) -> [f64; 3] {
    let of = |part: fn(&Timing) -> Duration, share| {
        percentile(timings.iter().map(|timing| part(timing).as_secs_f64() * 1e3), share)
    };
    [
        of(|timing| timing.last_byte, 0.5),
        of(|timing| timing.last_byte, 0.99),
        of(|timing| timing.first_byte, 0.5),
    ]
}

fn agents(target: &Target, workload: Workload, count: usize) -> Vec<Agent> {
    (0..count).map(|_| Agent::new(target, workload)).collect()
}

/// Returns how many calls that took.
async fn grow(agents: &mut [Agent], workload: Workload) -> usize {
    let growing = futures_util::stream::iter(agents).map(|agent| agent.grow(workload));
    growing.buffer_unordered(CONNECTIONS).collect::<Vec<_>>().await.into_iter().sum()
}

fn unseen_among<'a>(timings: impl IntoIterator<Item = &'a Timing>) -> usize {
    timings.into_iter().filter(|timing| timing.was_unseen).count()
}

impl Bench {
    /// Returns the CPU ms for each request of the process and of Postgres, and the requests' timings.
    async fn round(&self, agents: &mut [Agent], process: u32) -> ([f64; 2], Vec<Timing>) {
        let postmaster = std::fs::read_to_string(
            self.app.deployment().dir.path().join("postgres/data/postmaster.pid"),
        )
        .unwrap();
        let groups = || [tree(process), tree(postmaster.lines().next().unwrap().parse().unwrap())];
        let before: std::collections::HashMap<u32, Duration> =
            groups().concat().into_iter().map(|id| (id, cpu(id))).collect();
        let timings = drive(agents, CONNECTIONS, ROUND).await;
        // What was left for later is paid for too.
        tokio::time::sleep(Duration::from_millis(300)).await;
        let used = |id: &u32| cpu(*id).saturating_sub(before.get(id).copied().unwrap_or_default());
        (
            groups().map(|group| {
                group.iter().map(used).sum::<Duration>().as_secs_f64() * 1e3 / timings.len() as f64
            }),
            timings,
        )
    }

    async fn cost(&self, workloads: &[Workload]) {
        let (mut requests, mut conversations) = (0, 0);
        println!(
            "| Workload | Gateway | CPU ms | × nginx | With Postgres | Added p50 ms | Added p99 ms | Added to first event | Peak MB | Requests a second |"
        );
        println!("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|");
        let only = std::env::var("WORKLOAD").unwrap_or_default();
        for workload in workloads.iter().copied().filter(|workload| workload.name.contains(&only)) {
            let all: Vec<_> = self
                .others
                .iter()
                .filter(|(name, ..)| speaks(name, workload.api))
                .cloned()
                .chain([("Proxium", self.proxium.clone(), self.pod.id())])
                .collect();
            let mut crowds: Vec<_> = all
                .iter()
                .map(|(_, target, _)| {
                    (agents(target, workload, workload.conversations), Vec::new())
                })
                .collect();
            requests += grow(&mut crowds.last_mut().unwrap().0, workload).await;
            // The gateways take turns, so that a slow moment of the machine falls on all of them.
            for _ in 0..ROUNDS {
                for ((.., process), (crowd, rounds)) in all.iter().zip(&mut crowds).skip(1) {
                    rounds.push(self.round(crowd, *process).await);
                }
            }
            let direct = latencies(&drive(&mut crowds[0].0[..1], 1, ALONE).await);
            let floor: Vec<f64> = crowds[1].1.iter().map(|([own, _], _)| *own).collect();
            for ((name, _, process), (crowd, rounds)) in all.iter().zip(&mut crowds).skip(1) {
                let (alone, under_load) = (
                    drive(&mut crowd[..1], 1, ALONE).await,
                    rounds.iter().map(|round| round.1.len()).sum::<usize>(),
                );
                let [p50, p99, first] =
                    std::array::from_fn(|at| latencies(&alone)[at] - direct[at]);
                let own = percentile(rounds.iter().map(|([own, _], _)| *own), 0.5);
                let ratios = || rounds.iter().zip(&floor).map(|(([own, _], _), floor)| own / floor);
                let [low, ratio, high] = [0.25, 0.5, 0.75].map(|share| percentile(ratios(), share));
                let mut with_postgres = String::new();
                if name.starts_with("Proxium") {
                    with_postgres = format!(
                        "{:.2}",
                        percentile(rounds.iter().map(|([own, postgres], _)| own + postgres), 0.5)
                    );
                    requests += alone.len() + under_load;
                    conversations += workload.conversations
                        + unseen_among(rounds.iter().flat_map(|round| &round.1).chain(&alone));
                }
                let (peak, rate) = (
                    megabytes(*process, "VmHWM"),
                    under_load as f64 / ROUND.as_secs_f64() / ROUNDS as f64,
                );
                println!(
                    "| {} | {name} | {own:.3} | {ratio:.2} ({low:.2} to {high:.2}) | {with_postgres} | {p50:.2} | {p99:.2} | {first:.2} | {peak:.0} | {rate:.0} |",
                    workload.name
                );
            }
        }
        self.check_books(requests, conversations).await;
    }

    /// Each request but a conversation's first is a sample.
    async fn check_books(&self, requests: usize, conversations: usize) {
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_has!(self.app.report().await, {"requests": requests, "samples": requests - conversations, "matches": requests - conversations});
        println!(
            "\nThe books have all {requests} requests, and all {} samples.\n",
            requests - conversations
        );
        let sizes = format!(
            "SELECT string_agg(relname || ' ' || pg_total_relation_size(relid) / {requests}, ', ' ORDER BY relname) FROM pg_stat_user_tables WHERE n_tup_ins > 1000"
        );
        println!(
            "Bytes on Postgres's disk, for each request: {}.\n",
            psql(&self.app.deployment().process.get("database_url"), &sizes)
        );
    }

    async fn skip(&self) {
        // The model repeats the skipped call, which would otherwise close the gate.
        self.app.set(json!({"mode": "skip", "min_samples": 1, "max_regret_bp": 10_000})).await;
        let (mut skips, mut proxied) = (Vec::new(), Vec::new());
        let (mut own, mut other) =
            (agents(&self.proxium, MESSAGES, 1), agents(&self.others[1].1, MESSAGES, 1));
        grow(&mut own, MESSAGES).await;
        for _ in 0..ROUNDS {
            skips.extend(
                drive(&mut own, 1, ROUND).await.into_iter().filter(|timing| timing.was_skipped),
            );
            proxied.extend(drive(&mut other, 1, ROUND).await);
        }
        let (skip, nginx) = (latencies(&skips)[0], latencies(&proxied)[0]);
        println!(
            "A skip at 400 KB: {skip:.2} ms, the median of {}. A round trip through nginx: {nginx:.2} ms.\n",
            skips.len()
        );
    }

    async fn streams(&self) {
        let agent = Agent::new(&self.proxium, Workload { answer: Answer::Endless, ..MESSAGES });
        let mut open = Vec::new();
        for _ in 0..2000 / CONNECTIONS {
            open.extend(
                futures_util::future::join_all((0..CONNECTIONS).map(|_| agent.send())).await,
            );
        }
        println!(
            "{} open streams of 400 KB: a peak of {:.0} MB.\n",
            open.len(),
            megabytes(self.pod.id(), "VmHWM")
        );
    }

    /// Ten minutes at the pace of 64 agents that never pause.
    async fn soak(&self) {
        let mut crowd = agents(&self.proxium, PACED, 64);
        let mut requests = grow(&mut crowd, PACED).await;
        let mut conversations = crowd.len();
        let url = self.app.deployment().process.get("database_url");
        for minute in 1..=10 {
            let timings = drive(&mut crowd, 64, Duration::from_secs(60)).await;
            requests += timings.len();
            conversations += unseen_among(&timings);
            let sizes = "SELECT string_agg(relname || ' ' || pg_total_relation_size(relid) / 1024 || ' KB', ', ' ORDER BY relname) \
                FROM pg_stat_user_tables WHERE n_tup_ins + n_tup_upd > 100";
            println!(
                "Minute {minute}: {requests} requests, {:.0} MB; {}",
                megabytes(self.pod.id(), "VmRSS"),
                psql(&url, sizes)
            );
        }
        self.check_books(requests, conversations).await;
    }
}
