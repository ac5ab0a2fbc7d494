//! The forms of projects, budgets, members and sign-in.

use serde_json::{Value, json};

use super::Tour;
use crate::support::*;

impl Tour {
    pub(super) async fn filters_and_projects(&self) {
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
        self.browser.visit("/keys").await;
        self.browser
            .driver
            .find(thirtyfour::By::Name("search"))
            .await
            .unwrap()
            .send_keys("nobody's\n")
            .await
            .unwrap();
        self.browser.sees("main table", "needs one to call").await;
        self.browser.visit("/").await;
        self.fill("overview: create_project", "new-project", json!({"name": "second"})).await;
        assert_has!(self.stored("list_projects").await["projects"], [{"name": "default"}, {"name": "second"}]);
    }

    pub(super) async fn budgets_and_alerts(&self) {
        self.browser.visit("/budgets").await;
        self.fill(
            "budgets: set_budget",
            "new-budget",
            json!({"scope": "project", "period": "week", "team": "", "person": "", "usd": "$1,500", "hard": "true"}),
        )
        .await;
        self.reopens_with("budget-project-week-default", json!({"usd": "1500", "hard": "true"}))
            .await;
        self.fill(
            "budgets: set_budget 2",
            "budget-project-week-default",
            json!({"usd": "20", "hard": ""}),
        )
        .await;
        assert_has!(self.stored("list_budgets").await["budgets"], [{"scope": "project", "usd": 20, "hard": false}]);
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

    pub(super) async fn single_sign_on(&self) {
        self.browser.visit("/settings").await;
        let typed = json!({"issuer": self.app.mock.provider.base_url(), "client_id": "c", "client_secret": "s", "domains": "a.example, b.example",
            "group_roles": "cn=ops = admin", "required": "", "anyone": "", "teams": "web, data", "groups_claim": "roles", "trust_addresses": "true"});
        self.fill("settings: set_sso", "sso-settings", typed.clone()).await;
        self.reopens_with("sso-settings", merged(typed, json!({"client_secret": ""}))).await;
        assert_has!(self.stored("read_sso").await["settings"], {"domains": ["a.example", "b.example"], "group_roles": {"cn=ops": "admin"}});
        self.act("settings: delete_sso", "Single sign-on", "Turn off", true).await;
        assert_has!(self.stored("read_sso").await, {"settings": null});
    }

    pub(super) async fn consent_and_failure(&self) {
        let browser = &self.browser;
        let device = self.app.oauth("device_authorization", &[]).await;
        browser.visit("/device").await;
        browser.fill(&[("user_code", &text_of(&device, "user_code").to_lowercase())]).await;
        browser.submit().await;
        self.note("consent: form");
        browser.press("Allow").await;
        browser.sees("main", "is signed in").await;
        assert_eq!(
            self.app
                .status_with(text_of(&self.app.poll_device(&device).await, "access_token"))
                .await,
            200
        );
        self.note("consent: form 2");

        let redirect = root_of(&self.app.mock.provider) + "/callback";
        let client = self.app.register_client("Editor", &redirect).await;
        browser
            .visit(&authorize_path(
                text_of(&client, "client_id"),
                json!({"redirect_uri": redirect}),
            ))
            .await;
        browser.click("//input[@name='read_only']").await;
        browser.press("Allow").await;
        let has_code = |seen: &std::sync::Arc<proxium_simulator::Seen>| {
            seen.uri.to_string().starts_with("/callback?code=")
        };
        eventually("the client has its code", async || {
            self.app.mock.provider.seen().iter().any(has_code)
        })
        .await;
        let tokens = self.app.op("list_tokens", json!({"search": "Editor"})).await;
        assert_has!(tokens["tokens"], [{"read_only": true, "only_project": "default"}]);
        self.note("consent: form 3");

        browser.driver.goto(format!("{}/keys?project=gone", self.app.url)).await.unwrap();
        browser.press("Sign out").await;
        browser.sees("h1", "Sign in").await;
        self.note("failure: form");
        assert!(
            browser.complaints().await.iter().all(|complaint| complaint["source"] == "network")
        );
    }

    /// Each of these loads the page anew.
    pub(super) async fn names_and_own_key(&self) {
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
        self.act("keys: set_personal_keys 2", "Members sign their agents in", "No", false).await;
        assert_has!(self.stored("list_keys").await, {"personal_keys": true, "sign_in": false});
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

    pub(super) async fn members_and_entrance(&self) {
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
            json!({"email": "gone@example.com", "role": "viewer", "team": "web", "projects": second}),
        )
        .await;
        let invited = self.stored("list_members").await["members"][1].take();
        assert_has!(invited, {"projects": ["second"]});
        self.fill(
            "members: set_member_role 2",
            &format!("projects-{}", invited["id"].as_str().unwrap()),
            json!({"projects": "", "team": ""}),
        )
        .await;
        assert_has!(self.stored("list_members").await["members"][1], {"projects": null, "team": null});
        self.act("members: remove_member", "gone@example.com", "Remove", true).await;
        self.fill(
            "members: invite_member",
            "invite",
            json!({"email": email, "role": "viewer", "team": "", "projects": ""}),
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
