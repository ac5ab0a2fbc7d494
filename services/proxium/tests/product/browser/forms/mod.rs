//! Every form of the console, in Chromium. The templates say which there are.

mod connections;
mod organisation;
mod savers;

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
    let form =
        Regex::new(r#"ui::(?:editor|action|follow)\(.*?"([a-z]+_[a-z_]+)"|<(form)"#).unwrap();
    // One macro makes every switch between modes.
    let mut forms = BTreeSet::from(
        ["plan_reuse", "pruning", "caching"].map(|saver| format!("switch: set_{saver}")),
    );
    for file in
        [templates.join("parts"), templates].iter().flat_map(|folder| folder.read_dir().unwrap())
    {
        let path = file.unwrap().path();
        let template = path.file_stem().unwrap().to_str().unwrap();
        // The first has the macros, and the others are no pages of the console.
        if path.is_dir() || ["ui", "waterfall", "local"].contains(&template) {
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
}

/// Three browsers share the forms out, each in an organisation of its own.
#[tokio::test]
async fn every_form_stores_what_was_entered_and_shows_it_again() {
    let connections = Tour::take(async |tour| {
        tour.providers().await;
        tour.keys_and_tokens().await;
        tour.consent_and_failure().await;
    });
    let savers = Tour::take(async |tour| {
        tour.plan_reuse().await;
        tour.caching().await;
        tour.pruning().await;
        tour.autopilot_and_holdout().await;
        tour.switches().await;
        tour.cheaper_calls().await;
        tour.instruction().await;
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
