//! The forms of providers, prices, keys and tokens.

use serde_json::{Value, json};

use super::Tour;
use crate::support::*;

impl Tour {
    pub(super) async fn providers(&self) {
        self.browser.visit("/providers").await;
        let no_cloud = json!({"everywhere": "", "model_map": "", "region": "", "google_project": "", "aws_access_key_id": "", "aws_secret_access_key": "",
            "aws_session_token": "", "service_account": ""});
        let typed = json!({"base_url": "https://one.example/v1", "formats": "chat,responses", "api_key": "sk-one",
            "models": "a*, b*", "position": "2", "cache_lifetime_seconds": "600", "profile": "kimi", "passthrough": "true"});
        let typed =
            merged(no_cloud.clone(), merged(typed, json!({"model_map": "a = one\nb = two"})));
        self.fill(
            "providers: set_provider",
            "new-provider",
            merged(typed.clone(), json!({"name": "extra"})),
        )
        .await;
        assert_has!(self.stored("list_providers").await["providers"][1], {"name": "extra", "has_api_key": true,
            "base_url": "https://one.example/v1", "formats": ["chat", "responses"], "models": ["a*", "b*"],
            "profile": "kimi", "passthrough": true, "cache_lifetime_seconds": 600, "model_map": {"a": "one", "b": "two"}});
        self.reopens_with(
            "provider-extra",
            merged(typed, json!({"api_key": "", "clear": "", "passthrough": ""})),
        )
        .await;

        let edited = json!({"base_url": "https://two.example/v1", "formats": "messages", "api_key": "sk-two",
            "clear": "", "models": "", "position": "1", "profile": "generic", "passthrough": "", "cache_lifetime_seconds": ""});
        let edited = merged(no_cloud, edited);
        self.fill(
            "providers: set_provider 2",
            "provider-extra",
            merged(edited.clone(), json!({"passthrough": "false"})),
        )
        .await;
        assert_has!(self.stored("list_providers").await["providers"][0], {"name": "extra", "has_api_key": true,
            "base_url": "https://two.example/v1", "formats": ["messages"], "models": ["*"], "profile": "generic",
            "passthrough": false, "cache_lifetime_seconds": null});
        assert_eq!(self.stored("list_providers").await["providers"][0]["model_map"], Value::Null);
        let file = format!("{:#}", service_account(&self.app.mock.provider));
        for cloud in [
            json!({"profile": "bedrock", "region": "eu-west-1", "aws_access_key_id": "A", "aws_secret_access_key": "S", "aws_session_token": "T"}),
            json!({"profile": "vertex", "region": "global", "google_project": "own", "service_account": file}),
        ] {
            self.fill(
                "providers: set_provider 2",
                "provider-extra",
                merged(merged(edited.clone(), json!({"api_key": ""})), cloud.clone()),
            )
            .await;
            assert_has!(self.stored("list_providers").await["providers"][0], {"profile": cloud["profile"], "region": cloud["region"], "has_api_key": true});
        }
        self.act("providers: delete_provider", "extra", "Delete", true).await;
        assert_has!(self.stored("list_providers").await, {"providers": [{"name": "mock"}]});
    }

    pub(super) async fn routes_and_prices(&self) {
        self.browser.visit("/providers").await;
        self.fill(
            "providers: set_route",
            "new-route",
            json!({"name": "fast", "targets": "mock/a\nmock/b"}),
        )
        .await;
        self.reopens_with("route-fast", json!({"targets": "mock/a\nmock/b"})).await;
        self.fill("providers: set_route 2", "route-fast", json!({"targets": "mock/c"})).await;

        let typed = json!({"input": "1", "output": "5", "cache_read": "0.1", "cache_write": "1.25", "cache_write_1h": "3", "everywhere": ""});
        self.fill(
            "providers: set_price",
            "new-price",
            merged(typed.clone(), json!({"model": "own"})),
        )
        .await;
        self.reopens_with("price-own", typed.clone()).await;
        self.fill("providers: set_price 2", "price-own", merged(typed, json!({"output": "6"})))
            .await;
        assert_has!(self.stored("list_providers").await, {
            "routes": [{"name": "fast", "targets": [{"provider": "mock", "model": "c"}]}],
            "prices": [{"model": "own", "input": 1, "output": 6, "cache_read": 0.1, "cache_write": 1.25, "cache_write_1h": 3}],
        });

        self.act("providers: delete_route", "fast", "Delete", true).await;
        self.act("providers: delete_price", "own", "Delete", true).await;
        assert_has!(self.stored("list_providers").await, {"routes": [], "prices": []});

        self.browser.visit("/providers?price_of=simulated").await;
        self.browser.press("Set its price").await;
        self.browser
            .fill(&[("input", "1"), ("output", "2"), ("cache_read", "1"), ("cache_write", "1")])
            .await;
        self.browser.save().await;
        assert_has!(self.stored("list_providers").await["prices"], [{"model": "simulated", "output": 2}]);
        self.note("providers: set_price 3");
    }

    pub(super) async fn keys_and_tokens(&self) {
        self.browser.visit("/keys").await;
        let key = json!({"name": "ci", "source": "builds", "requests_per_minute": "1,000", "monthly_budget_usd": "$12.50",
            "person": "", "models": "a*, b", "expires_in_days": "30", "hard": ""});
        self.fill("new_key: create_key", "new-key", key).await;
        let blank = json!({"name": "", "expires_in_days": "", "source": "", "requests_per_minute": "", "monthly_budget_usd": "", "person": "", "models": "", "hard": "true"});
        self.reopens_with("new-key", blank).await;
        let key = self.stored("list_keys").await["keys"][1].take();
        assert_has!(key, {"name": "ci", "source": "builds", "requests_per_minute": 1000, "monthly_budget_usd": 12.5, "models": ["a*", "b"], "hard": false});
        assert!(key["expires_at"].is_string());
        let editor = format!("key-{}", key["id"].as_str().unwrap());
        let owner = self.app.member("viewer").await;
        for person in [owner.email.as_str(), ""] {
            let typed = json!({"name": "ci", "requests_per_minute": "", "monthly_budget_usd": "3", "person": person, "models": "", "hard": "true"});
            self.fill("keys: update_key", &editor, typed.clone()).await;
            self.reopens_with(&editor, typed).await;
        }
        self.app.op("remove_member", json!({"id": owner.id})).await;
        self.act("keys: revoke_key", "ci", "Revoke", true).await;
        let key = self.stored("list_keys").await["keys"][1].take();
        assert_has!(key, {"source": "builds", "requests_per_minute": null, "monthly_budget_usd": 3, "person": null, "models": [], "hard": true});
        assert!(key["revoked_at"].is_string());

        let token = json!({"name": "agent", "only_project": "default", "expires_in_days": "7", "read_only": "true"});
        self.fill("new_token: create_token", "new-token", token).await;
        assert_has!(self.stored("list_tokens").await["tokens"][1], {"name": "agent", "only_project": "default", "read_only": true});
        let token = self.newest_secret().await;
        assert_eq!(self.app.try_op_as(&token, "list_keys", json!({})).await.0, 200);
        self.act("keys: revoke_token", "agent", "Revoke", true).await;
        assert_eq!(self.app.try_op_as(&token, "list_keys", json!({})).await.0, 401);
    }
}
