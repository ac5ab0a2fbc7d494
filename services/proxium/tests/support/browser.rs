//! Chromium, driven as a person would.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, Uid};
use serde_json::{Value, json};
use thirtyfour::prelude::*;

use super::{App, client, eventually, scratch};

/// A longer text, such as a private key, is pasted.
const MAX_TYPED_CHARS: usize = 100;

pub(crate) struct Browser {
    pub(crate) driver: WebDriver,
    /// For the commands that the client does not have.
    session_url: String,
    server: Child,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub(crate) async fn signed_in(app: &App) -> Self {
        let browser = Self::start().await;
        browser.driver.goto(&app.login_url).await.unwrap();
        browser
    }

    pub(crate) async fn start() -> Self {
        let profile = scratch();
        // It takes a free port of one IP version, and exits if that port is in use in the other.
        let (server, url) = (0..5).find_map(|_| start_driver(profile.path())).unwrap();

        let mut capabilities = DesiredCapabilities::chrome();
        // The same engine without the desktop's parts, where the system packages that.
        if let Ok(lighter) = which::which("chromium-headless-shell") {
            capabilities.set_binary(lighter.to_str().unwrap()).unwrap();
        }
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --window-size=1300,1400";
        for flag in flags.split(' ').chain(Uid::effective().is_root().then_some("--no-sandbox")) {
            capabilities.add_arg(flag).unwrap();
        }
        capabilities.set("goog:loggingPrefs", json!({"browser": "WARNING"})).unwrap();
        let driver = WebDriver::new(&url, capabilities).await.unwrap();
        driver.clone().leak().unwrap();
        Self {
            session_url: format!("{url}/session/{}", driver.session_id()),
            driver,
            server,
            _profile: profile,
        }
    }

    /// The page refreshes itself, so an element is looked for again until the action works.
    pub(crate) async fn click(&self, xpath: &str) {
        eventually(xpath, async || {
            async { self.driver.find(By::XPath(xpath)).await?.click().await }.await.is_ok()
        })
        .await;
    }

    pub(crate) async fn press(&self, label: &str) {
        self.click(&format!("(//a|//button)[normalize-space()='{label}']")).await;
    }

    /// Types into the open form, or the page's only one.
    pub(crate) async fn fill(&self, fields: &[(&str, &str)]) {
        for (name, text) in fields {
            let field = self.field(name).await;
            field.clear().await.unwrap();
            field.send_keys(*text).await.unwrap();
        }
    }

    pub(crate) async fn field(&self, name: &str) -> WebElement {
        self.driver
            .query(By::Css(format!(":is(form:popover-open, .alone form) [name={name}]")))
            .first()
            .await
            .unwrap()
    }

    pub(crate) async fn submit(&self) {
        self.driver
            .find(By::Css(":is(form:popover-open, .alone form) button.primary"))
            .await
            .unwrap()
            .click()
            .await
            .unwrap();
    }

    /// Waits until the element shows `words`, and returns all that it shows.
    pub(crate) async fn sees(&self, css: &str, words: &str) -> String {
        let mut shown = String::new();
        eventually(&format!("{css} shows {words}"), async || {
            shown = async { self.driver.find(By::Css(css)).await?.text().await }
                .await
                .unwrap_or_default();
            shown.contains(words)
        })
        .await;
        shown
    }

    /// Answers the question that the page asks, and returns it.
    pub(crate) async fn answer(&self, yes: bool) -> String {
        eventually("the page asks", async || self.driver.get_alert_text().await.is_ok()).await;
        let question = self.driver.get_alert_text().await.unwrap();
        if yes { self.driver.accept_alert().await } else { self.driver.dismiss_alert().await }
            .unwrap();
        question
    }

    pub(crate) async fn run(&self, script: &str) -> Value {
        self.driver.execute(script, []).await.unwrap().json().clone()
    }

    /// Goes to a page of the console that is shown.
    pub(crate) async fn visit(&self, path: &str) {
        let address = self.driver.current_url().await.unwrap().join(path).unwrap();
        self.driver.goto(address.as_str()).await.unwrap();
    }

    pub(crate) async fn open(&self, form: &str) {
        self.click(&format!("//button[@popovertarget='{form}' and not(@popovertargetaction)]"))
            .await;
    }

    /// What the open form shows in each field. For checkboxes, the values of those that are ticked.
    pub(crate) async fn values(&self) -> Value {
        self.run(
            "const shown = {};
             for (const field of document.querySelectorAll('form:popover-open [name]:not([type=hidden])')) {
                 const value = field.type !== 'checkbox' || field.checked ? field.value : '';
                 shown[field.name] = [shown[field.name], value].filter(Boolean).join(',');
             }
             return shown;",
        )
        .await
    }

    /// Brings the open form's fields to these [`values`](Self::values), by typing and clicking.
    pub(crate) async fn enter(&self, values: &Value) {
        let shown = self.values().await;
        for (name, wanted) in
            values.as_object().unwrap().iter().filter(|(name, wanted)| shown[name] != **wanted)
        {
            let wanted = wanted.as_str().unwrap();
            let fields = By::Css(format!("form:popover-open [name={name}]:not([type=hidden])"));
            for field in self.driver.query(fields).all_from_selector_required().await.unwrap() {
                let kind = field.prop("type").await.unwrap().unwrap();
                if kind == "checkbox" {
                    let value = field.value().await.unwrap().unwrap();
                    if field.is_selected().await.unwrap()
                        != wanted.split(',').any(|item| item == value)
                    {
                        field.click().await.unwrap();
                    }
                } else if kind == "select-one" {
                    let option =
                        format!("option[@value='{wanted}' or (not(@value) and .='{wanted}')]");
                    field.find(By::XPath(option)).await.unwrap().click().await.unwrap();
                } else if wanted.len() > MAX_TYPED_CHARS {
                    field.clear().await.unwrap();
                    field.click().await.unwrap();
                    self.devtools("Input.insertText", json!({"text": wanted})).await;
                } else {
                    field.clear().await.unwrap();
                    field.send_keys(wanted).await.unwrap();
                }
            }
        }
    }

    /// Runs `action`, and waits until the page has loaded itself again because of it.
    pub(crate) async fn until_saved(&self, action: impl AsyncFnOnce()) {
        self.run(
            "window.isSaved = false;
             const settled = (event) => {
                 if (event.target.id === 'page' && event.detail.ctx.sourceEvent?.type === 'changed') window.isSaved = true;
             };
             document.addEventListener('htmx:finally:request', settled, {capture: true});",
        )
        .await;
        action().await;
        eventually("it is saved", async || self.run("return window.isSaved").await == true).await;
    }

    pub(crate) async fn save(&self) {
        self.until_saved(async || self.submit().await).await;
    }

    pub(crate) async fn emulate_phone(&self) {
        let size = json!({"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", size).await;
    }

    async fn devtools(&self, method: &str, parameters: Value) {
        let command = json!({"cmd": method, "params": parameters});
        let url = format!("{}/goog/cdp/execute", self.session_url);
        client().post(url).json(&command).send().await.unwrap().error_for_status().unwrap();
    }

    /// Errors and warnings since the last call.
    pub(crate) async fn complaints(&self) -> Vec<Value> {
        let log = client()
            .post(format!("{}/se/log", self.session_url))
            .json(&json!({"type": "browser"}))
            .send()
            .await
            .unwrap();
        log.json::<Value>().await.unwrap()["value"].as_array().unwrap().clone()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        killpg(Pid::from_raw(self.server.id() as i32), Signal::SIGKILL).unwrap();
        self.server.wait().unwrap();
    }
}

/// Returns its address too.
fn start_driver(temporary: &std::path::Path) -> Option<(Child, String)> {
    let server = Command::new("chromedriver")
        .arg("--port=0")
        .env("TMPDIR", temporary)
        .stdout(Stdio::piped())
        .process_group(0)
        .spawn();
    let mut server =
        server.unwrap_or_else(|error| panic!("chromedriver: {error}; `make test` installs it"));
    let mut lines = BufReader::new(server.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let Some(started) = lines.find(|line| line.contains("successfully")) else {
        server.wait().unwrap();
        return None;
    };
    let port = started.trim_end_matches('.').rsplit(' ').next().unwrap();
    Some((server, format!("http://127.0.0.1:{port}")))
}
