//! What one tenant feels while another, with 500 projects and 1,000 people, does its heaviest work.
#![allow(clippy::unwrap_used, clippy::panic, reason = "it uses the tests' helpers")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::*;

/// Each call costs $1.
const BUDGET: usize = 20;
const AT_ONCE: usize = 4;

#[tokio::main]
async fn main() {
    let fleet = Fleet::new(2, &[]);
    let (large, other) = (fleet.app().await, fleet.app().await);
    let doomed = seed(&fleet, &large).await;
    fleet.settle().await;
    let (session, before) = (large.owner_session().await, fleet.control.peak_mb());

    let (started, bytes) = (Instant::now(), export_a_year(session.clone()).await);
    let peak = fleet.control.peak_mb();
    println!(
        "A year's export for 130 people: {} MB of CSV in {:.1?}. The control plane's peak: {before} MB, then {peak} MB.",
        bytes >> 20,
        started.elapsed()
    );

    let is_over = Cell::new(false);
    let rest = async {
        tokio::time::sleep(Duration::from_secs(5)).await;
        is_over.set(true);
    };
    let (idle, ()) = tokio::join!(watch(&fleet, &other, &is_over), rest);
    println!("With the large tenant idle: {idle}");

    is_over.set(false);
    let work = async {
        let exports = join_all((0..8).map(|_| export_a_year(session.clone())));
        let delete = async {
            large.op("delete_project", json!({"project": doomed, "confirm": "doomed"})).await;
            let mut purge = tokio::process::Command::from(fleet.database.command(&[
                "worker",
                "--once",
                "retention",
            ]));
            assert!(purge.output().await.unwrap().status.success());
        };
        let budgets = async {
            for change in 0..20 {
                let person =
                    if change % 4 == 0 { "*".to_owned() } else { format!("{change}@example.com") };
                large
                    .op(
                        "set_budget",
                        json!({"scope": "person", "person": person, "usd": 100 + change}),
                    )
                    .await;
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        };
        tokio::join!(exports, delete, budgets);
        is_over.set(true);
    };
    let (busy, ()) = tokio::join!(watch(&fleet, &other, &is_over), work);
    println!(
        "While it deletes 500,000 requests, exports a year 8 times and changes 20 budgets: {busy}"
    );
    println!(
        "The control plane's peak: {} MB. A pod's: {} MB.",
        fleet.control.peak_mb(),
        fleet.pods[0].peak_mb()
    );
}

/// Returns the project that has 500,000 requests.
async fn seed(fleet: &Fleet, large: &App) -> Value {
    let (org, first) = (&large.organisation, large.project_id().await);
    let doomed = large.op("create_project", json!({"name": "doomed"})).await;
    fleet.database.sql(&format!(
        "INSERT INTO projects (id, org_id, name, instruction)
         SELECT gen_random_uuid(), org_id, 'p' || n, instruction FROM projects, generate_series(1, 498) n WHERE id = '{first}';
         INSERT INTO members (id, org_id, email, role)
         SELECT gen_random_uuid(), '{org}', n || '@example.com', 'member' FROM generate_series(1, 1000) n;
         INSERT INTO gateway_keys (id, project_id, name, hash, hint, member_id)
         SELECT gen_random_uuid(), p.id, email, sha256((m.id::text || p.id)::bytea), 'seed', m.id
         FROM members m JOIN projects p USING (org_id) WHERE email IS NOT NULL AND hashtext(email || p.name) % 100 = 0;
         INSERT INTO requests
         SELECT '{}', gen_random_uuid(), now(), gen_random_uuid(), 'codex', '/responses', 'mock', 'simulated', 200, false,
                900, 50000, 200, 1000, 4000, NULL
         FROM generate_series(1, 500000);
         ANALYZE",
        text_of(&doomed, "id"),
    ));
    fleet.database.sql(&year_of_spend(&first, 130, 4));
    doomed["id"].clone()
}

/// Returns its size.
async fn export_a_year(mut session: Session) -> usize {
    let today = chrono::Utc::now().date_naive();
    let page = session
        .get(&format!("/spend.csv?from={}&to={today}", today - chrono::Days::new(364)))
        .await;
    assert_eq!(page.text.lines().count(), 130 * 4 * 365 + 2);
    page.text.len()
}

/// Spends a key's budget on both pods, and then revokes the key, again and again.
async fn watch(fleet: &Fleet, app: &App, is_over: &Cell<bool>) -> String {
    let model = app.dear_model().await;
    fleet.settle().await;
    let (mut delays, mut most_calls) = (Vec::new(), 0);
    while !is_over.get() {
        let key = app.op("create_key", json!({"name": "k", "monthly_budget_usd": BUDGET})).await;
        let status = async |pod: usize| {
            app.status_at(&fleet.pods[pod % 2].get("url"), text_of(&key, "key")).await
        };
        let before = model.seen().len();
        join_all((0..AT_ONCE).map(async |pod| while status(pod).await == 200 {})).await;
        most_calls = most_calls.max(model.seen().len() - before);

        let started = Instant::now();
        app.op("revoke_key", json!({"id": key["id"]})).await;
        join_all((0..2).map(async |pod| while status(pod).await != 401 {})).await;
        delays.push(started.elapsed());
    }
    delays.sort();
    format!(
        "{} revocations reached both pods in a median of {:.0?}, and at most {:.0?}. \
         With {AT_ONCE} calls under way, a budget of {BUDGET} calls let at most {most_calls} through.",
        delays.len(),
        delays[delays.len() / 2],
        delays[delays.len() - 1],
    )
}
