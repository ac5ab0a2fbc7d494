//! The forms of the savers and the holdout.

use serde_json::{Value, json};

use super::Tour;
use crate::support::*;

impl Tour {
    pub(super) async fn plan_reuse(&self) {
        self.app.open_gate().await;
        self.browser.visit("/plan-reuse").await;
        self.act("reset_pair: reset_plan_gates", "read|contains", "Reset", true).await;
        assert_has!(self.app.report().await["pairs"], [{"samples": 0}]);
        self.app.sample(true).await;
        self.act("plan_apps: reset_plan_gates", "default", "Reset gates", true).await;
        assert_has!(self.app.report().await["pairs"], [{"samples": 0}]);

        self.act("switch: set_plan_reuse", "default", "Shadow", false).await;
        let typed = json!({"min_samples": "11", "min_precision_percent": "95", "regret_window": "13", "max_regret_percent": "0.14",
            "fill_window": "15", "min_fill_percent": "0.16", "fill_retry": "17", "wide": "", "keep_plans": ""});
        self.fill("plan_apps: set_plan_reuse", "thresholds-default", typed.clone()).await;
        self.reopens_with("thresholds-default", typed).await;
        self.browser.open("thresholds-default").await;
        self.browser.enter(&json!({"wide": "true", "keep_plans": "true"})).await;
        let agree = async || {
            self.browser.submit().await;
            assert!(self.browser.answer(true).await.contains("resets the gates"));
        };
        self.browser.until_saved(agree).await;
        assert_has!(self.app.report().await["settings"][1], {"source": "default", "mode": "shadow", "min_samples": 11,
            "min_precision_bp": 9500, "regret_window": 13, "max_regret_bp": 14, "fill_window": 15, "min_fill_bp": 16,
            "fill_retry": 17, "wide": true, "keep_plans": true});
        self.act("switch: set_plan_reuse", "default", "Follow all apps", true).await;
        assert_has!(self.app.report().await["settings"], [{"source": "*"}]);
    }

    pub(super) async fn pruning(&self) {
        self.browser.visit("/pruning").await;
        self.act("switch: set_pruning", "default", "On", false).await;
        let typed = json!({"min_output_chars": "500", "drop_thinking": "true"});
        self.fill("prune_apps: set_pruning", "pruning-settings-default", typed.clone()).await;
        self.reopens_with("pruning-settings-default", typed).await;
        assert_has!(self.app.ledger().await["settings"], [{"mode": "on", "min_output_chars": 500, "drop_thinking": true}]);
        self.act("switch: set_pruning", "default", "Follow all apps", true).await;
        assert_has!(self.app.ledger().await, {"settings": []});
    }

    pub(super) async fn caching(&self) {
        self.browser.visit("/caching").await;
        self.act("switch: set_caching", "default", "On", false).await;
        for (typed, stored) in [("4", json!(4)), ("", Value::Null), ("2", json!(2))] {
            self.fill(
                "caching: set_caching",
                "caching-settings-default",
                json!({"pings": typed, "lifetime": "1h"}),
            )
            .await;
            self.reopens_with(
                "caching-settings-default",
                json!({"pings": typed, "lifetime": "1h"}),
            )
            .await;
            assert_has!(self.app.caching().await["settings"], [{"mode": "on", "pings": stored, "lifetime": "1h"}]);
        }
        self.act("switch: set_caching", "default", "Follow all apps", true).await;
        assert_has!(self.app.caching().await, {"settings": []});

        self.browser.visit("/window").await;
        self.fill("window: set_window", "window-default", json!({"tokens": "300000"})).await;
        assert_has!(self.stored("read_window").await["settings"], [{"source": "default", "tokens": 300_000}]);
        self.act("window: set_window 2", "default", "Follow all apps", true).await;
    }

    pub(super) async fn cheaper_calls(&self) {
        self.browser.visit("/cheaper-calls").await;
        for (effort, model, stored) in
            [("low", "small", json!(["low", "small"])), ("", "", json!([null, null]))]
        {
            let typed = json!({"max_effort": effort, "subagent_model": model});
            self.fill("cheaper_calls: set_cheaper_calls", "cheaper-default", typed.clone()).await;
            self.reopens_with("cheaper-default", typed).await;
            assert_has!(self.stored("read_cheaper_calls").await["settings"], [{"max_effort": stored[0], "subagent_model": stored[1]}]);
        }
        self.act("cheaper_calls: set_cheaper_calls 2", "default", "Follow all apps", false).await;
        self.act("cheaper_calls: set_holdout", "default", "Hold out half", false).await;
        assert_has!(self.stored("read_proof").await["settings"][1], {"source": "default", "share_bp": 5000});
    }

    pub(super) async fn instruction(&self) {
        let own = format!("org_id = '{}'", self.app.organisation);
        self.app.sql(&format!(
            r#"UPDATE projects SET instruction = instruction || '{{"max_entries": 3}}' WHERE {own}"#
        ));
        self.browser.visit("/instruction").await;
        let undo = async || {
            self.browser.press("Undo the promotions").await;
            self.browser.answer(true).await;
        };
        self.browser.until_saved(undo).await;
        assert_has!(self.stored("read_instruction").await["instruction"], {"max_entries": 4});
        self.note("instruction: reset_instruction");
    }

    pub(super) async fn autopilot_and_holdout(&self) {
        self.browser.visit("/savings").await;
        self.act("savings: set_autopilot", "default", "Turn the autopilot on", false).await;
        self.fill(
            "savings: set_autopilot 2",
            "cap-default",
            json!({"max_loss_percent": ".5", "allowance_usd": "2"}),
        )
        .await;
        self.reopens_with("cap-default", json!({"max_loss_percent": "0.5", "allowance_usd": "2"}))
            .await;
        assert_has!(self.stored("read_autopilot").await["settings"][1], {"source": "default", "mode": "on", "max_loss_bp": 50});

        self.browser.visit("/proof").await;
        self.fill("proof: set_holdout 2", "holdout-default", json!({"share_percent": "10"})).await;
        self.reopens_with("holdout-default", json!({"share_percent": "10"})).await;
        assert_has!(self.stored("read_proof").await["settings"], [{"source": "default", "share_bp": 1000}]);
        self.act("proof: set_holdout", "default", "Follow all apps", false).await;
        assert_has!(self.stored("read_proof").await["settings"], [{"source": "*", "share_bp": 0}]);
    }

    pub(super) async fn switches(&self) {
        self.browser.visit("/requests").await;
        self.act("switch: set_plan_reuse", "default", "Shadow", false).await;
        assert_has!(self.app.report().await["settings"][1], {"source": "default", "mode": "shadow"});
    }
}
