//! The all-in figures, against the true difference in the simulator's bill.

use proxium_simulator::Api;
use serde_json::{Value, json};

use crate::support::*;

fn usd(figure: &Value) -> f64 {
    figure.as_f64().unwrap()
}

#[tokio::test]
async fn the_overview_adds_prunings_net_to_plan_reuses() {
    let app = App::pruning().await;
    app.set_price().await;
    app.set(json!({"mode": "shadow"})).await;
    app.go_on(&mut app.pruned(Api::Chat).await).await;
    let total = app.op("read_overview", json!({})).await["total"].take();
    let parts =
        [usd(&app.report().await["net_all_in"]["usd"]), usd(&app.ledger().await["net_all_in_usd"])];
    assert!(
        parts.iter().all(|part| *part != 0.0)
            && (usd(&total["net_all_in_usd"]) - parts[0] - parts[1]).abs() < 1e-9
    );
}
