//! Replay counts each real call once, in what the agents write when a session is resumed and forked.

use proxium_simulator::{Move, Provider};

use crate::local::scripted;
use crate::support::*;
use crate::workplace::Workplace;

/// Every answer is the same, so that only its usage and its time tell one from another.
async fn start() -> (Workplace, Provider) {
    (Workplace::new(), scripted(|_| Move::says("Done.")).await)
}

fn field_in(output: &str, name: &str) -> String {
    output.split(&format!("\"{name}\":\"")).nth(1).unwrap().split('"').next().unwrap().to_owned()
}

async fn check(place: &Workplace, provider: &Provider, path: &str, leaves_out_titles: bool) {
    let report = place.replay(provider, path).await;
    assert_has!(report, {"steps": 3, "damaged_lines": 0});
    let bill = provider.billed();
    assert_eq!(report["tokens"]["cache_read"], bill.cache_read);
    let written = ["input", "cache_write"].map(|kind| report["tokens"][kind].as_u64().unwrap());
    assert!(
        leaves_out_titles || written.iter().sum::<u64>() == bill.input + bill.cache_write,
        "{report} for {bill:?}"
    );
}

#[tokio::test]
async fn claude_codes_copies_count_once() {
    let (place, provider) = start().await;
    for arguments in ["One", "--continue Two", "--continue --fork-session Three"] {
        place.run_local(&provider, &format!("--plan-reuse off -- claude -p {arguments}")).await;
    }
    check(&place, &provider, "", false).await;
}

#[tokio::test]
async fn codexs_copies_count_once() {
    let (place, provider) = start().await;
    let line = "--plan-reuse off -- codex exec --json --skip-git-repo-check";
    let session = field_in(&place.run_local(&provider, &format!("{line} One")).await, "thread_id");
    for command in ["resume", "fork"] {
        place.run_local(&provider, &format!("{line} {command} {session} Again")).await;
    }
    check(&place, &provider, "", false).await;
}

#[tokio::test]
async fn opencodes_copies_count_once() {
    let (place, provider) = start().await;
    for (number, arguments) in
        ["One", "--continue Two", "--continue --fork Three"].iter().enumerate()
    {
        let line = format!(
            "--plan-reuse off -- opencode run --pure --format json --model openai/m {arguments}"
        );
        let session = field_in(&place.run_local(&provider, &line).await, "sessionID");
        if number > 0 {
            place
                .shell(&provider, &format!("opencode export --pure {session} > {number}.json"))
                .await;
        }
    }
    check(&place, &provider, "1.json 2.json", true).await;
}
