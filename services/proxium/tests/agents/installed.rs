//! The real agents after `proxium install`, started with no word of Proxium.

use proxium_simulator::{Move, Provider};
use serde_json::{Value, json};

use crate::has_tools;
use crate::local::scripted;
use crate::support::*;
use crate::terminal::Terminal;
use crate::workplace::{OWN_KEY, PROXIUM, Workplace};

/// The router ends first.
struct Laptop {
    router: InstalledRouter,
    place: Workplace,
    provider: Provider,
}

async fn echoing() -> Provider {
    scripted(|seen| {
        Move::says(&format!(
            "Answer number {}.",
            seen.body.to_string().matches("Task, please").count()
        ))
    })
    .await
}

impl Laptop {
    /// Each agent's own settings name the provider.
    async fn new() -> Self {
        let (place, provider) = (Workplace::new(), echoing().await);
        let url = provider.base_url();
        place.write(
            ".claude/settings.json",
            &json!({"env": {"ANTHROPIC_BASE_URL": url.trim_end_matches("/v1")}}).to_string(),
        );
        let codex = std::fs::read_to_string(place.home().join(".codex/config.toml")).unwrap();
        place.write(".codex/config.toml", &format!("openai_base_url = '{url}'\n{codex}"));
        place.configure_opencode(&json!({"baseURL": url, "apiKey": OWN_KEY}));
        Self { router: InstalledRouter::in_home(place.home()), place, provider }
    }

    async fn installed() -> Self {
        let laptop = Self::new().await;
        laptop.shell(&format!("{PROXIUM} install --yes")).await;
        laptop
    }

    async fn shell(&self, line: &str) -> String {
        self.place.shell(&self.provider, line).await
    }

    fn calls(&self) -> usize {
        self.provider.seen().iter().filter(|seen| has_tools(seen)).count()
    }

    async fn wait_until_counted(&self, calls: u64) {
        let counted = async || {
            serde_json::from_str::<Value>(&self.shell(&format!("{PROXIUM} stats --json")).await)
                .unwrap()["requests"]
                .as_u64()
        };
        eventually("the router has counted the calls", async || counted().await >= Some(calls))
            .await;
    }
}

#[tokio::test]
async fn each_agent_starts_the_router_and_starts_it_again_after_a_crash() {
    let laptop = Laptop::installed().await;
    let lines = [
        "claude -p 'Task, please'",
        "claude -p --continue 'Task, please'",
        "codex exec --skip-git-repo-check --dangerously-bypass-hook-trust 'Task, please'",
        "opencode run --model compatible/m 'Task, please'",
    ];
    for (before, line) in (0..).zip(lines) {
        assert!(
            !laptop.router.is_running() && laptop.shell(line).await.contains("Answer number"),
            "{line}"
        );
        laptop.wait_until_counted(before + 1).await;
        laptop.router.kill();
    }
    let apps = laptop.shell(&format!("{PROXIUM} stats")).await;
    assert!(["claude-code", "codex", "opencode"].iter().all(|app| apps.contains(app)), "{apps}");
}

#[tokio::test]
async fn claude_code_in_a_terminal_outlives_the_router_and_shows_the_limit() {
    let laptop = Laptop::installed().await;
    let mut terminal = Terminal::claude(&laptop.place, &laptop.provider, "claude").await;
    terminal.say("Task, please").await;
    terminal.wait_for("Answer number 1.").await;
    laptop.router.kill();
    laptop.provider.model().add_header("anthropic-ratelimit-unified-5h-utilization", "0.91");
    laptop.provider.model().add_header("anthropic-ratelimit-unified-5h-reset", "4102444800");
    terminal.say("Task, please, again").await;
    terminal.wait_for("Answer number 2.").await;
    terminal.wait_for("5-hour limit 91% used").await;
}

#[tokio::test]
async fn an_address_for_one_run_gets_that_runs_credential() {
    let (laptop, other) = (Laptop::installed().await, echoing().await);
    let variables = format!(
        "ANTHROPIC_BASE_URL={} ANTHROPIC_API_KEY=sk-other",
        other.base_url().trim_end_matches("/v1")
    );
    assert!(
        laptop
            .shell(&format!("{variables} claude -p 'Task, please'"))
            .await
            .contains("Answer number 1.")
    );
    assert!(
        !laptop
            .place
            .try_shell(&laptop.provider, &format!("{variables} claude --bare -p 'Task, please'"))
            .await
            .0
    );
    assert!(
        laptop.calls() == 0
            && other
                .seen()
                .iter()
                .any(|seen| seen.headers.get("x-api-key").is_some_and(|key| key == "sk-other"))
    );
}

#[tokio::test]
async fn a_background_session_runs_after_install_and_after_the_wrapper_has_ended() {
    for (laptop, wrapper) in [
        (Laptop::installed().await, String::new()),
        (Laptop::new().await, format!("{PROXIUM} local --")),
    ] {
        laptop.shell(&format!("{wrapper} claude --bg 'Task, please'")).await;
        let ran = std::panic::AssertUnwindSafe(laptop.wait_until_counted(1));
        let outcome = futures_util::FutureExt::catch_unwind(ran).await;
        laptop.shell("claude daemon stop --any").await;
        assert!(outcome.is_ok() && laptop.calls() > 0, "{wrapper}");
    }
}
