//! Really runs three shapes of program under each schedule, with a simulated planner and simulated tools.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a benchmark that cannot run should say so")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use proxium_simulator::Provider;
use proxium_simulator::planner::{example_toolbox, written_slowly};

use crate::support::*;

const LINE_MS: u64 = 300;
const ROUNDS: usize = 3;

/// Each line, with the time that its calls take and the earlier lines that they need.
type Shape = (&'static str, &'static [(&'static str, u64, &'static [usize])]);

const SHAPES: [Shape; 3] = [
    (
        "A read and a search, then four slow calls",
        &[
            ("const guide = await tools.read({path: 'guide.md', ms: MS});", 400, &[]),
            ("const found = await tools.search({text: 'TODO', ms: MS});", 600, &[]),
            ("const notes = [];", 0, &[]),
            (
                "for (const path of found.files) { notes.push(await tools.review({path, guide, ms: MS})); }",
                1500,
                &[0, 1],
            ),
            ("return notes;", 0, &[3]),
        ],
    ),
    (
        "Four independent calls",
        &[
            ("const a = await tools.review({path: 'a.rs', ms: MS});", 1000, &[]),
            ("const b = await tools.review({path: 'b.rs', ms: MS});", 1000, &[]),
            ("const c = await tools.review({path: 'c.rs', ms: MS});", 1000, &[]),
            ("const d = await tools.review({path: 'd.rs', ms: MS});", 1000, &[]),
            ("return [a, b, c, d];", 0, &[0, 1, 2, 3]),
        ],
    ),
    (
        "A chain of three",
        &[
            ("const guide = await tools.read({path: 'guide.md', ms: MS});", 700, &[]),
            ("const found = await tools.search({text: guide, ms: MS});", 700, &[0]),
            ("const note = await tools.review({path: found.files[0], ms: MS});", 700, &[1]),
            ("return note;", 0, &[2]),
        ],
    ),
];

#[tokio::main]
async fn main() {
    let planner = Provider::forgetful(|seen| {
        written_slowly(goal_in(seen), Duration::from_millis(LINE_MS)).into()
    });
    let planner = planner.await.unwrap();
    let config =
        planner_at(&planner.base_url(), "chat") + served(&example_toolbox()).await.as_str();
    println!(
        "A line every {LINE_MS} ms; the median of {ROUNDS} runs, timed by the MCP client, in ms.\n"
    );
    println!(
        "| Shape | Serial | Parallel | Eager | Critical path | Concurrency gain | Early-start gain |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for (name, lines) in SHAPES {
        let program: Vec<String> =
            lines.iter().map(|(code, ms, _)| code.replace("MS", &ms.to_string())).collect();
        let mut ends: Vec<u64> = Vec::new();
        for (line, (_, ms, needs)) in (1..).zip(lines) {
            ends.push(needs.iter().map(|need| ends[*need]).fold(line * LINE_MS, u64::max) + ms);
        }
        let path = ends.into_iter().max().unwrap() as f64;

        let mut medians = Vec::new();
        for schedule in ["serial", "parallel", "eager"] {
            let (client, mut times) =
                (EagerClient::start(&config, "none", schedule).await, Vec::new());
            for _ in 0..ROUNDS {
                let began = Instant::now();
                client.plan(&program.join("\n")).await;
                times.push(began.elapsed());
            }
            times.sort();
            medians.push(times[ROUNDS / 2].as_secs_f64() * 1e3);
        }
        let [serial, parallel, eager] = medians[..] else { panic!() };
        let over = (eager / path - 1.0) * 100.0;
        println!(
            "| {name} | {serial:.0} | {parallel:.0} | {eager:.0} | {path:.0} ({over:+.1}%) | {:.2}× | {:.2}× |",
            serial / parallel,
            parallel / eager
        );
    }
}
