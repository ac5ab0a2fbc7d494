//! `proxium install` and `uninstall`, in a scratch home and with no agent.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use proxium_simulator::{Agent, Api, Bill, Move, Raw};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/config.toml";

struct Home {
    router: InstalledRouter,
    mock: Mock,
    dir: TempDir,
}

impl Home {
    async fn new() -> Self {
        let dir = scratch();
        let home =
            Self { router: InstalledRouter::in_home(dir.path()), mock: Mock::new().await, dir };
        let upstream = home.mock.provider.base_url();
        let claude = format!(
            "\u{feff}{{\r\n\t\"env\": {{\"ANTHROPIC_BASE_URL\": \"{}\"}},\r\n\t\"hooks\": {{\"SessionStart\": [{{\"hooks\": []}}]}}\r\n}}",
            upstream.trim_end_matches("/v1")
        );
        home.write(CLAUDE, &claude);
        home.write(CODEX, &format!("# Mine.\nopenai_base_url = '{upstream}' # The relay.\n\n[tui]\nanimations = false\n"));
        home.write(".config/opencode/opencode.jsonc", "// Mine.\n{}");
        home
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.dir.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.dir.path().join(path)).unwrap()
    }

    fn claude(&self) -> Value {
        serde_json::from_str(self.read(CLAUDE).trim_start_matches('\u{feff}')).unwrap()
    }

    /// Each with a hash of what it holds.
    fn files(&self) -> BTreeMap<PathBuf, String> {
        let sums = succeed(
            Command::new("find")
                .arg(self.dir.path())
                .args(["-type", "f", "-exec", "cksum", "{}", "+"]),
        );
        sums.lines()
            .map(|line| {
                line.rsplit_once(' ').map(|(sum, path)| (path.into(), sum.to_owned())).unwrap()
            })
            .collect()
    }

    fn proxium(&self, arguments: &[&str]) -> Command {
        let mut command = proxium(arguments);
        command
            .env("HOME", self.dir.path())
            .env_remove("PROXIUM_LISTEN")
            .env_remove("PROXIUM_JSON")
            .current_dir(self.dir.path());
        command
    }

    fn install(&self) -> String {
        succeed(&mut self.proxium(&["install", "--yes"]))
    }

    /// Runs a shell line of Claude Code's settings, as that would.
    fn run(&self, line: &Value, input: Value, address: Option<&str>) -> Output {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", line.as_str().unwrap()])
            .env_clear()
            .envs(address.map(|url| ("ANTHROPIC_BASE_URL", url)));
        let mut child = shell
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdin.take().unwrap().write_all(input.to_string().as_bytes()));
        child.wait_with_output().unwrap()
    }

    fn prompt(&self, session: &str, address: Option<&str>) -> Output {
        let input = json!({"hook_event_name": "UserPromptSubmit", "session_id": session});
        self.run(
            &self.claude()["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"],
            input,
            address,
        )
    }

    fn agent(&self, session: &str, key: &str) -> Agent {
        let url = self.claude()["env"]["ANTHROPIC_BASE_URL"].take();
        let mut agent = with_usual_tools(Agent::new(
            &client(),
            Api::Messages,
            url.as_str().unwrap(),
            key,
            session,
        ));
        agent.headers.extend([
            ("x-claude-code-session-id", session.to_owned()),
            ("user-agent", "claude-cli/2".to_owned()),
        ]);
        agent
    }
}

#[tokio::test]
async fn a_second_install_changes_nothing_and_uninstall_gives_every_byte_back() {
    let home = Home::new().await;
    let before = home.files();
    assert!(
        succeed(&mut home.proxium(&["install", "--dry-run"]))
            .contains("set env.ANTHROPIC_BASE_URL")
    );
    assert!(complaint(&mut home.proxium(&["install"])).contains("give --yes"));
    assert_eq!(home.files(), before);

    assert!(
        succeed(&mut home.proxium(&["install", "--yes", "--window", "200k"]))
            .contains("trust Proxium's hooks")
    );
    assert_has!(home.claude(), {"autoCompactWindow": 200_000, "hooks": {"SessionStart": [{"hooks": []}, {"hooks": [{"type": "command"}]}]}});
    assert!(
        home.read(CODEX).contains("/upstream/1\" # The relay.")
            && home.read(CODEX).contains("limit = 167000")
    );
    let installed = home.files();
    assert!(home.install().contains("nothing to change") && home.files() == installed);
    succeed(&mut home.proxium(&["uninstall", "--yes"]));
    assert_eq!(home.files(), before);
}

#[tokio::test]
async fn uninstall_keeps_later_edits_and_stops_the_router() {
    let home = Home::new().await;
    let (mut claude, codex) = (home.claude(), home.read(CODEX));
    home.install();
    assert!(home.prompt("a", None).status.success());
    let mut edited = home.claude();
    for settings in [&mut edited, &mut claude] {
        settings["model"] = "sonnet".into();
        settings["statusLine"] = json!({"command": "date"});
    }
    home.write(CLAUDE, &edited.to_string());
    home.write(CODEX, &(home.read(CODEX) + "# Later.\n"));
    home.install();
    succeed(&mut home.proxium(&["uninstall", "--yes"]));
    assert_eq!(home.claude(), claude);
    assert_eq!(home.read(CODEX), codex.replace('\'', "\"") + "# Later.\n");
    eventually("the router has ended", async || !home.router.is_running()).await;
}

#[tokio::test]
async fn a_file_that_cannot_be_read_or_written_is_named_and_nothing_is_changed() {
    for (path, text, named) in [
        (CODEX, "model = ", "config.toml"),
        (CLAUDE, r#"{"hooks": 1}"#, "settings.json"),
        (".config/opencode/plugins", "", "plugins"),
    ] {
        let home = Home::new().await;
        home.write(path, text);
        let before = home.files();
        assert!(complaint(&mut home.proxium(&["install", "--yes"])).contains(named));
        assert_eq!(home.files(), before);
    }
}

#[tokio::test]
async fn the_hook_stops_the_session_if_the_port_is_held_or_the_binary_is_gone() {
    let home = Home::new().await;
    home.install();
    let stopped_with = |words: &str| {
        let output = home.prompt("a", None);
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(words)
    };
    let state = scratch();
    let _other = Process::start(
        proxium(&[
            "local",
            "--listen",
            &home.router.address(),
            "--upstream",
            &home.mock.provider.base_url(),
            "--state-dir",
        ])
        .arg(state.path()),
    );
    assert!(stopped_with("another program or user holds"));
    std::fs::remove_file(home.router.binary()).unwrap();
    assert!(stopped_with("proxium uninstall"));
}

#[tokio::test]
async fn a_credential_goes_to_its_own_runs_address_or_nowhere() {
    let (home, other) = (Home::new().await, Mock::new().await);
    home.install();
    home.prompt("usual", None);
    home.prompt("apart", Some(other.provider.base_url().trim_end_matches("/v1")));
    for (session, key, status) in [
        ("usual", "own", 200),
        ("apart", "other", 200),
        ("no-hook", "other", 400),
        ("no-hook", "own", 200),
    ] {
        assert_eq!(home.agent(session, key).send().await.unwrap().status, status);
    }
    let keys = |mock: &Mock| {
        mock.provider
            .seen()
            .iter()
            .map(|seen| seen.headers["authorization"].clone())
            .collect::<Vec<_>>()
    };
    assert!(keys(&home.mock) == ["Bearer own"; 2] && keys(&other) == ["Bearer other"]);
}

#[tokio::test]
async fn the_credential_in_the_settings_goes_to_their_address_whatever_is_exported() {
    let (home, stale) = (Home::new().await, Mock::new().await);
    let mut settings = home.claude();
    settings["env"]["ANTHROPIC_AUTH_TOKEN"] = "own".into();
    // Claude Code reads this file beneath its settings.
    home.write(".claude.json", &settings.to_string());
    home.write(CLAUDE, "{}");
    let exported = root_of(&stale.provider);
    succeed(home.proxium(&["install", "--yes"]).env("ANTHROPIC_BASE_URL", &exported));

    assert!(home.prompt("usual", Some(&exported)).status.success());
    assert_eq!(home.agent("usual", "own").send().await.unwrap().status, 200);
    assert_eq!([home.mock.calls(), stale.calls()], [1, 0]);
    let refused = home.prompt("apart", Some(&format!("{exported}/another")));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("must not go there"));
}

#[tokio::test]
async fn a_run_that_has_lost_its_address_sends_only_a_credential_that_the_upstream_has_had() {
    let home = Home::new().await;
    home.write(CLAUDE, "{}");
    let exported = root_of(&home.mock.provider);
    succeed(home.proxium(&["install", "--yes"]).env("ANTHROPIC_BASE_URL", &exported));
    let status =
        async |session: &str, key: &str| home.agent(session, key).send().await.unwrap().status;
    home.prompt("parent", Some(&exported));
    assert_eq!(status("parent", "own").await, 200);
    home.prompt("detached", home.claude()["env"]["ANTHROPIC_BASE_URL"].as_str());
    assert_eq!([status("detached", "own").await, status("detached", "other").await], [200, 400]);
}

#[tokio::test]
async fn runs_keep_their_addresses_when_the_router_starts_again() {
    let (home, other) = (Home::new().await, Mock::new().await);
    home.install();
    home.prompt("usual", None);
    home.prompt("apart", Some(&root_of(&other.provider)));
    succeed(&mut home.proxium(&["install", "--yes", "--window", "200k"]));
    for session in ["usual", "apart"] {
        assert_eq!(home.agent(session, session).send().await.unwrap().status, 200);
    }
    assert_eq!([home.mock.calls(), other.calls()], [1, 1]);
}

#[tokio::test]
async fn hooks_and_a_status_line_that_the_user_has_added_to_are_still_taken_out() {
    let home = Home::new().await;
    let mut expected = home.claude();
    home.install();
    let (mut edited, own_hook) = (home.claude(), json!({"type": "command", "command": "date"}));
    edited["statusLine"]["padding"] = 1.into();
    edited["hooks"]["SessionStart"][1]["hooks"][0]["timeout"] = 5.into();
    edited["hooks"]["SessionEnd"][0]["hooks"].as_array_mut().unwrap().push(own_hook.clone());
    home.write(CLAUDE, &edited.to_string());
    assert!(home.install().contains("nothing to change"));
    succeed(&mut home.proxium(&["uninstall", "--yes"]));
    expected["hooks"]["SessionEnd"] = json!([{"hooks": [own_hook]}]);
    assert_eq!(home.claude(), expected);
}

#[tokio::test]
async fn with_the_state_folder_gone_both_commands_name_what_to_undo_by_hand() {
    let home = Home::new().await;
    home.install();
    std::fs::remove_dir_all(home.dir.path().join(".local/state")).unwrap();
    let before = home.files();
    for command in ["install", "uninstall"] {
        let said = complaint(&mut home.proxium(&[command, "--yes"]));
        assert!(
            [CLAUDE, "hooks.json", "proxium.js"].iter().all(|file| said.contains(file)),
            "{said}"
        );
    }
    assert_eq!(home.files(), before);
}

#[tokio::test]
async fn installing_again_forgets_a_proxy_that_is_gone() {
    let home = Home::new().await;
    succeed(home.proxium(&["install", "--yes"]).env("HTTP_PROXY", "http://127.0.0.1:9"));
    assert!(home.router.settings().contains("HTTPS_PROXY"));
    home.install();
    assert!(
        !home.router.settings().contains("PROXY") && home.claude()["env"]["NO_PROXY"].is_null()
    );
}

#[tokio::test]
async fn a_window_of_the_users_own_is_no_saving() {
    let window_with = async |own: Value| {
        let home = Home::new().await;
        home.write(CLAUDE, &merged(home.claude(), own).to_string());
        succeed(&mut home.proxium(&["install", "--yes", "--window", "200k"]));
        home.prompt("a", None);
        let mut agent = home.agent("a", "own");
        let bills = [170_000, 20_000].map(|input| Bill { input, ..Bill::default() });
        for bill in bills {
            home.mock.will(Move { bill: Some(bill), ..Move::says("Done.") });
            agent.send().await.unwrap();
            agent.say("Go on.");
        }
        let stats = async || -> Value {
            serde_json::from_str(&succeed(&mut home.proxium(&["stats", "--json"]))).unwrap()
        };
        eventually("both calls are booked", async || stats().await["requests"] == 2).await;
        stats().await["savers"][0]["savers"][3].take()
    };
    assert!(text_of(&window_with(json!({})).await, "sentence").contains("1 compaction"));
    let of_own = window_with(json!({"autoCompactWindow": 200_000})).await;
    assert_has!(of_own, {"saver": "window", "state": "off"});
}

#[tokio::test]
async fn the_page_changes_a_mode_and_shows_limits_a_call_under_way_and_that_it_is_paused() {
    let (home, browser) = (Home::new().await, Browser::start().await);
    home.install();
    home.prompt("a", None);
    browser.driver.goto(format!("http://{}", home.router.address())).await.unwrap();
    browser.press("Shadow").await;
    browser.sees("[aria-label='Plan reuse'] [aria-pressed=true]", "Shadow").await;
    assert!(home.router.settings().contains(r#"plan_reuse = "shadow""#));

    for fraction in ["0.5", "0.91"] {
        let mut answer = Raw::error(429, "Slow down.");
        answer.headers.push(("anthropic-ratelimit-unified-5h-utilization", fraction.to_owned()));
        answer.headers.push(("anthropic-ratelimit-unified-5h-reset", "4102444800".to_owned()));
        home.mock.will(answer);
        home.agent("a", "own").send().await.unwrap();
    }
    assert!(home.mock.last().is_instructed());
    assert!(
        browser.sees("#limits", "5-hour limit 91% used").await.contains("41.0 points in session a")
    );
    let stats: Value =
        serde_json::from_str(&succeed(&mut home.proxium(&["stats", "--json"]))).unwrap();
    assert_has!(stats["limits"], [{"app": "claude-code", "window_minutes": 300, "used_percent": 91, "resets_at": 4_102_444_800_u64}]);
    let line =
        home.run(&home.claude()["statusLine"]["command"], json!({"session_id": "a"}), None).stdout;
    assert!(
        String::from_utf8(line).unwrap().starts_with("Proxium: 5-hour limit 91% used, resets ")
    );

    home.mock.will(Raw { end: proxium_simulator::End::Hang, ..Raw::json(200, "{") });
    let agent = home.agent("a", "own");
    let _waiting = tokio::spawn(async move { agent.send().await });
    browser.sees("#under-way", "Calls under way: 1").await;
    browser.run("getSelection().selectAllChildren(document.querySelector('h1'))").await;
    browser.sees("body.paused", "").await;
    eventually("it says so", async || {
        browser.run("return document.body.className").await == "paused"
    })
    .await;
}

#[tokio::test]
async fn the_wrapper_and_doctor_know_of_a_router_in_the_agents_settings() {
    let home = Home::new().await;
    home.write("bin/claude", "#!/bin/sh\necho \"started with $# arguments\"\n");
    succeed(Command::new("chmod").arg("+x").arg(home.dir.path().join("bin/claude")));
    let with_claude = |arguments: &[&str]| {
        succeed(home.proxium(arguments).env("PATH", home.dir.path().join("bin")))
    };
    home.install();
    assert!(with_claude(&["doctor"]).contains("installed router, which is not running"));
    assert_eq!(with_claude(&["local", "--", "claude"]), "started with 0 arguments\n");
    assert!(home.router.is_running());

    let address = home.router.address();
    succeed(&mut home.proxium(&["uninstall", "--yes"]));
    home.write(
        CLAUDE,
        &json!({"env": {"ANTHROPIC_BASE_URL": format!("http://{address}")}}).to_string(),
    );
    assert!(with_claude(&["doctor"]).contains("Nothing is running at"));
}
