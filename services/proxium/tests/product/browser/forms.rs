//! Every form of the console, in Chromium. The templates say which there are.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use proxium_simulator::Api;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::*;

/// Each form as `TEMPLATE: OPERATION`, numbered from the second of that name. A plain form has `form` there.
fn forms_in_templates() -> BTreeSet<String> {
    let templates = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../web/templates");
    let form = Regex::new(r#"ui::(?:editor|action|switch|follow)\(.*?"([a-z]+_[a-z_]+)"|<(form)"#)
        .unwrap();
    let mut forms = BTreeSet::new();
    for file in
        [templates.join("parts"), templates].iter().flat_map(|folder| folder.read_dir().unwrap())
    {
        let path = file.unwrap().path();
        let template = path.file_stem().unwrap().to_str().unwrap();
        // The first has the macros, and the second is no page of the console.
        if path.is_dir() || ["ui", "waterfall"].contains(&template) {
            continue;
        }
        for found in form.captures_iter(&std::fs::read_to_string(&path).unwrap()) {
            let name = format!("{template}: {}", found.extract::<1>().1[0]);
            let mut numbered =
                std::iter::once(name.clone()).chain((2..).map(|number| format!("{name} {number}")));
            forms.insert(numbered.find(|name| !forms.contains(name)).unwrap());
        }
    }
    forms
}

struct Tour {
    app: App,
    browser: Browser,
    used: Mutex<BTreeSet<String>>,
}

impl Tour {
    /// Returns the forms that `steps` used.
    async fn take(steps: impl AsyncFnOnce(&Self)) -> BTreeSet<String> {
        let app = App::new().await;
        let tour = Self { browser: Browser::signed_in(&app).await, app, used: Mutex::default() };
        steps(&tour).await;
        assert_eq!(tour.browser.complaints().await, [] as [Value; 0]);
        tour.used.lock().unwrap().clone()
    }

    fn note(&self, form: &str) {
        self.used.lock().unwrap().insert(form.to_owned());
    }

    /// Opens a dialog, sets every field that it has, and saves it.
    async fn fill(&self, form: &str, id: &str, values: Value) {
        let hidden_methods =
            "return [...document.querySelectorAll('form [name]')].map((field) => field.name)
            .filter((name) => typeof document.createElement('form')[name] === 'function')";
        assert_eq!(
            self.browser.run(hidden_methods).await,
            json!([]),
            "such a name breaks the page's refresh"
        );
        self.browser.open(id).await;
        self.browser
            .run("document.querySelector(':popover-open details')?.setAttribute('open', '')")
            .await;
        self.browser.enter(&values).await;
        assert_eq!(self.browser.values().await, values, "{form}");
        self.browser.save().await;
        self.note(form);
    }

    async fn reopens_with(&self, id: &str, values: Value) {
        self.browser.open(id).await;
        assert_eq!(self.browser.values().await, values, "{id}");
        self.browser.click(&format!("//form[@id='{id}']//button[.='Cancel']")).await;
    }

    /// Presses a button in the row or card that shows `subject`.
    async fn act(&self, form: &str, subject: &str, button: &str, asks: bool) {
        let place = format!(
            "(//tr|//article)[.//*[self::span or self::code or self::a][normalize-space()='{subject}']]"
        );
        let operation = form.split(' ').nth(1).unwrap();
        let button = format!("{place}//form[@action='/do/{operation}']//button[.='{button}']");
        let press = async || {
            self.browser.click(&button).await;
            if asks {
                self.browser.answer(true).await;
            }
        };
        self.browser.until_saved(press).await;
        self.note(form);
    }

    async fn stored(&self, operation: &str) -> Value {
        self.app.op(operation, json!({})).await
    }

    async fn newest_secret(&self) -> String {
        self.browser.sees("#secret code", "").await
    }

    async fn providers(&self) {
        self.browser.visit("/providers").await;
        let no_cloud = json!({"model_map": "", "region": "", "google_project": "", "aws_access_key_id": "", "aws_secret_access_key": "",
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

    async fn routes_and_prices(&self) {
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
    }

    async fn keys_and_tokens(&self) {
        self.browser.visit("/keys").await;
        let key = json!({"name": "ci", "source": "builds", "requests_per_minute": "1,000", "monthly_budget_usd": "$12.50",
            "person": "", "models": "a*, b", "hard": ""});
        self.fill("new_key: create_key", "new-key", key).await;
        let blank = json!({"name": "", "source": "", "requests_per_minute": "", "monthly_budget_usd": "", "person": "", "models": "", "hard": "true"});
        self.reopens_with("new-key", blank).await;
        let key = self.stored("list_keys").await["keys"][1].take();
        assert_has!(key, {"name": "ci", "source": "builds", "requests_per_minute": 1000, "monthly_budget_usd": 12.5, "models": ["a*", "b"], "hard": false});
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

    async fn plan_reuse(&self) {
        self.app.open_gate().await;
        self.browser.visit("/plan-reuse").await;
        self.act("reset_pair: reset_plan_gates", "read|contains", "Reset", true).await;
        assert_has!(self.app.report().await["pairs"], [{"samples": 0}]);
        self.app.sample(true).await;
        self.act("plan_apps: reset_plan_gates", "default", "Reset gates", true).await;
        assert_has!(self.app.report().await["pairs"], [{"samples": 0}]);

        self.act("plan_apps: set_plan_reuse", "default", "Shadow", false).await;
        let typed = json!({"min_samples": "11", "min_precision_percent": "95", "regret_window": "13", "max_regret_percent": "0.14",
            "fill_window": "15", "min_fill_percent": "0.16", "fill_retry": "17", "wide": "", "keep_plans": ""});
        self.fill("plan_apps: set_plan_reuse 3", "thresholds-default", typed.clone()).await;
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
        self.act("plan_apps: set_plan_reuse 2", "default", "Follow all apps", true).await;
        assert_has!(self.app.report().await["settings"], [{"source": "*"}]);
    }

    async fn pruning(&self) {
        self.browser.visit("/pruning").await;
        self.act("prune_apps: set_pruning", "default", "On", false).await;
        let typed = json!({"min_output_chars": "500", "drop_thinking": "true"});
        self.fill("prune_apps: set_pruning 3", "pruning-settings-default", typed.clone()).await;
        self.reopens_with("pruning-settings-default", typed).await;
        assert_has!(self.app.ledger().await["settings"], [{"mode": "on", "min_output_chars": 500, "drop_thinking": true}]);
        self.act("prune_apps: set_pruning 2", "default", "Follow all apps", true).await;
        assert_has!(self.app.ledger().await, {"settings": []});
    }

    async fn caching(&self) {
        self.browser.visit("/caching").await;
        self.act("caching: set_caching", "default", "On", false).await;
        for (typed, stored) in [("4", json!(4)), ("", Value::Null), ("2", json!(2))] {
            self.fill(
                "caching: set_caching 3",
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
        self.act("caching: set_caching 2", "default", "Follow all apps", true).await;
        assert_has!(self.app.caching().await, {"settings": []});

        self.browser.visit("/window").await;
        self.fill("window: set_window", "window-default", json!({"tokens": "300000"})).await;
        assert_has!(self.stored("read_window").await["settings"], [{"source": "default", "tokens": 300_000}]);
        self.act("window: set_window 2", "default", "Follow all apps", true).await;
    }

    async fn autopilot_and_holdout(&self) {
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
        self.act("proof: set_holdout", "default", "Follow all apps", true).await;
        assert_has!(self.stored("read_proof").await["settings"], [{"source": "*", "share_bp": 0}]);
    }

    async fn switches(&self) {
        self.browser.visit("/requests").await;
        self.act("requests: set_plan_reuse", "default", "Shadow", false).await;
        assert_has!(self.app.report().await["settings"][1], {"source": "default", "mode": "shadow"});
    }

    async fn filters_and_projects(&self) {
        for (page, field, value) in [
            ("requests", "model", "simulated"),
            ("spend", "by", "key"),
            ("audit", "operation", "set_route"),
        ] {
            self.browser.visit(&format!("/{page}")).await;
            self.browser
                .click(&format!("//select[@name='{field}']/option[@value='{value}']"))
                .await;
            let is_filtered = async || {
                self.browser
                    .driver
                    .current_url()
                    .await
                    .unwrap()
                    .as_str()
                    .contains(&format!("{field}={value}"))
            };
            eventually("the page is filtered", is_filtered).await;
            self.browser
                .sees(&format!("select[name={field}] :checked"), &value[value.len() - 3..])
                .await;
            self.note(&format!("{page}: form"));
        }
        self.browser.visit("/").await;
        self.fill("overview: create_project", "new-project", json!({"name": "second"})).await;
        assert_has!(self.stored("list_projects").await["projects"], [{"name": "default"}, {"name": "second"}]);
    }

    async fn budgets_and_alerts(&self) {
        self.browser.visit("/budgets").await;
        self.fill(
            "budgets: set_budget",
            "new-budget",
            json!({"scope": "project", "person": "", "monthly_usd": "$1,500", "hard": "true"}),
        )
        .await;
        self.reopens_with("budget-project-default", json!({"monthly_usd": "1500", "hard": "true"}))
            .await;
        self.fill(
            "budgets: set_budget 2",
            "budget-project-default",
            json!({"monthly_usd": "20", "hard": ""}),
        )
        .await;
        assert_has!(self.stored("list_budgets").await["budgets"], [{"scope": "project", "monthly_usd": 20, "hard": false}]);
        self.act("budgets: delete_budget", "default", "Delete", true).await;
        assert_has!(self.stored("list_budgets").await, {"budgets": []});

        self.fill(
            "budgets: set_alerts",
            "webhook",
            json!({"url": self.app.mock.provider.base_url(), "thresholds": "90, 50"}),
        )
        .await;
        assert!(self.newest_secret().await.starts_with("whsec_"));
        assert_has!(self.stored("read_alerts").await["settings"], {"host": "127.0.0.1", "thresholds": [50, 90]});
        self.act("budgets: delete_alerts", "Alerts", "Stop", true).await;
        assert_has!(self.stored("read_alerts").await, {"settings": null});
    }

    async fn single_sign_on(&self) {
        self.browser.visit("/settings").await;
        let typed = json!({"issuer": self.app.mock.provider.base_url(), "client_id": "c", "client_secret": "s", "domains": "a.example, b.example",
            "group_roles": "cn=ops = admin", "required": "", "anyone": ""});
        self.fill("settings: set_sso", "sso-settings", typed.clone()).await;
        self.reopens_with("sso-settings", merged(typed, json!({"client_secret": ""}))).await;
        assert_has!(self.stored("read_sso").await["settings"], {"domains": ["a.example", "b.example"], "group_roles": {"cn=ops": "admin"}});
        self.act("settings: delete_sso", "Single sign-on", "Turn off", true).await;
        assert_has!(self.stored("read_sso").await, {"settings": null});
    }

    /// Each of these loads the page anew.
    async fn names_and_own_key(&self) {
        self.browser.visit("/settings?project=second").await;
        for (operation, field, typed, shown) in [
            ("rename_organisation", "name", "Acme", "Organisation Acme"),
            ("rename_project", "name", "third", "Project third"),
            ("delete_project", "confirm", "third", "Project default"),
        ] {
            self.browser.open(&operation.replace('_', "-")).await;
            self.browser.enter(&json!({field: typed})).await;
            self.browser.submit().await;
            self.browser.sees("main", shown).await;
            self.note(&format!("settings: {operation}"));
        }
        assert_has!(self.stored("list_projects").await, {"organisation": "Acme", "projects": [{"name": "default"}]});

        self.browser.visit("/keys").await;
        self.act("keys: set_personal_keys", "Members make their own keys", "Yes", false).await;
        self.browser.press("Make my key").await;
        self.browser.sees("#secret code", "pxk_").await;
        self.note("own_key: create_own_key");

        assert_eq!(self.browser.complaints().await, [] as [Value; 0]);
        self.browser.press("Sign out").await;
        self.browser.click("//summary[.='Use single sign-on']").await;
        self.browser
            .driver
            .find(thirtyfour::By::Css("#sso [name=name]"))
            .await
            .unwrap()
            .send_keys("Nobody\n")
            .await
            .unwrap();
        self.browser.sees("body", "such organisation has single sign-on").await;
        self.note("entrance: form 2");
        let refusal = self.browser.complaints().await;
        assert!(matches!(&refusal[..], [only] if only.to_string().contains("404")), "{refusal:?}");
    }

    async fn members_and_entrance(&self) {
        let (browser, email) = (&self.browser, format!("{}@example.com", self.app.organisation));
        browser.press("Set a password").await;
        browser.fill(&[("email", &format!("owner-{email}")), ("password", PASSWORD)]).await;
        browser.submit().await;
        browser.sees(".side footer", "owner-").await;
        self.note("frame: form 2");
        browser.visit("/members").await;
        let second = self.stored("list_projects").await["projects"][1]["id"].take();
        self.fill(
            "members: invite_member",
            "invite",
            json!({"email": "gone@example.com", "role": "viewer", "projects": second}),
        )
        .await;
        let invited = self.stored("list_members").await["members"][1].take();
        assert_has!(invited, {"projects": ["second"]});
        self.fill(
            "members: set_member_role 2",
            &format!("projects-{}", invited["id"].as_str().unwrap()),
            json!({"projects": ""}),
        )
        .await;
        assert_has!(self.stored("list_members").await["members"][1], {"projects": null});
        self.act("members: remove_member", "gone@example.com", "Remove", true).await;
        self.fill(
            "members: invite_member",
            "invite",
            json!({"email": email, "role": "viewer", "projects": ""}),
        )
        .await;
        self.act("members: set_member_role", &email, "Admin", false).await;
        self.act("members: create_reset_link", &email, "Password link", true).await;

        browser.visit(&self.newest_secret().await).await;
        browser.fill(&[("password", PASSWORD)]).await;
        browser.submit().await;
        browser.press("Sign out").await;
        self.note("frame: form");
        browser.fill(&[("email", &email), ("password", PASSWORD)]).await;
        browser.submit().await;
        browser.sees(".side footer", &email).await;
        self.note("entrance: form");
        assert_has!(self.stored("list_members").await["members"], [{"role": "owner"}, {"role": "admin", "has_password": true}]);
    }
}

/// Three browsers share the forms out, each in an organisation of its own.
#[tokio::test]
async fn every_form_stores_what_was_entered_and_shows_it_again() {
    let connections = Tour::take(async |tour| {
        tour.providers().await;
        tour.keys_and_tokens().await;
    });
    let savers = Tour::take(async |tour| {
        tour.plan_reuse().await;
        tour.caching().await;
        tour.pruning().await;
        tour.autopilot_and_holdout().await;
        tour.switches().await;
    });
    let organisation = Tour::take(async |tour| {
        tour.app.agent(Api::Chat).send().await.unwrap();
        tour.app.report_of(1).await;
        tour.routes_and_prices().await;
        tour.filters_and_projects().await;
        tour.budgets_and_alerts().await;
        tour.single_sign_on().await;
        tour.members_and_entrance().await;
        tour.names_and_own_key().await;
    });
    let used: [BTreeSet<String>; 3] = tokio::join!(connections, savers, organisation).into();
    assert_eq!(used.into_iter().flatten().collect::<BTreeSet<_>>(), forms_in_templates());
}
