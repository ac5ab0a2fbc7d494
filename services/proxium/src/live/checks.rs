//! The made-up conversations, and what each shows.

use proxium_backend::Record;
use proxium_engine::savers::AppSettings;
use proxium_engine::{plan, prune, warm};
use proxium_simulator::{Agent, Api, Call};
use serde_json::json;

use super::bench::{Bench, details};
use super::{Check, Finding};

type Found = Result<Finding, Finding>;

const TASK: &str = "Read notes.txt, then the file that it names, and so on to the last one. Then say what the last one holds.";
/// In the form of the gateway's own ids, so that it treats the turn as a skip.
const SKIP_ID: &str = "Pxm0LiveCheck00000000000";
const MAX_STEPS: usize = 4;

pub(super) async fn all(bench: &Bench) -> Vec<Check> {
    let plain = async {
        bench.ask(&mut bench.conversation("plain", AppSettings::default(), "Say yes.").await).await
    };
    let findings = match plain.await {
        // Nothing of Proxium's was in that call, so no assumption is at fault.
        Err(Finding::Refused(why)) => vec![Err(Finding::NoConnection(why)); 6],
        Err(finding) => vec![Err(finding); 6],
        Ok(_) => {
            let (injection, skip) = (injection(bench).await, skipped_turn(bench).await);
            let [ping, hour] = cache(bench).await;
            let habits = plans_and_marks(bench).await;
            vec![injection, skip, ping, hour, books(bench), habits]
        }
    };
    let names = [
        ("injection", "The injection is accepted"),
        ("skipped_turn", "A skipped turn is accepted"),
        ("ping", "A ping renews the cache"),
        ("one_hour_mark", "A 1-hour mark holds"),
        ("books", "The books equal the usage"),
        ("plans_and_marks", "How often the model plans and marks"),
    ];
    let check = |((name, title), found): (_, Found)| Check {
        name,
        title,
        finding: found.unwrap_or_else(|finding| finding),
    };
    names.into_iter().zip(findings).map(check).collect()
}

fn planning() -> AppSettings {
    AppSettings::default().with(plan::Settings {
        mode: plan::Mode::Shadow,
        wide: true,
        ..plan::Settings::default()
    })
}

/// A request that had to be repaired was refused as it first went.
fn as_first_sent(record: &Record, detail: &str) -> Finding {
    match details(record).plan_reuse.repairs.first() {
        Some(repair) => Finding::Refused(format!("It took the repair `{repair}`.")),
        None => Finding::Holds(detail.to_owned()),
    }
}

async fn injection(bench: &Bench) -> Found {
    let (_, record) =
        bench.ask(&mut bench.conversation("injection", planning(), TASK).await).await?;
    Ok(as_first_sent(&record, ""))
}

async fn skipped_turn(bench: &Bench) -> Found {
    let mut agent = bench.conversation("skip", planning(), &format!("Think first. {TASK}")).await;
    if agent.api == Api::Messages {
        agent.extra.insert("thinking".to_owned(), json!({"type": "adaptive"}));
    }
    let (heard, _) = bench.ask(&mut agent).await?;
    if heard.calls.is_empty() {
        return Ok(Finding::NotTried("The model called no tool.".to_owned()));
    }
    agent.give(&vec!["See first.txt."; heard.calls.len()]);
    let prefix = if agent.api == Api::Messages { "toolu_" } else { "call_" };
    agent.keep_call(Call {
        id: format!("{prefix}{SKIP_ID}"),
        ..Call::new("read", json!({"path": "first.txt"}))
    });
    agent.give(&["This is the last one. It holds 7 apples."]);
    let (_, record) = bench.ask(&mut agent).await?;
    let is_signed = heard.raw.contains("\"signature\"");
    Ok(as_first_sent(
        &record,
        if is_signed { "Under signed thinking." } else { "The model wrote no signed thinking." },
    ))
}

/// Three conversations outlast the cache: one with a ping, one with a longer mark, and one with neither.
async fn cache(bench: &Bench) -> [Found; 2] {
    let not_there = || Err(Finding::NotTried("This format does not have it.".to_owned()));
    if bench.trial.api == Api::Chat {
        return [not_there(), not_there()];
    }
    let begin = async |app: &str, pings: u8, lifetime: warm::Lifetime| {
        let settings = AppSettings::default().with(warm::Settings {
            mode: warm::Mode::On,
            pings: Some(pings),
            lifetime,
        });
        let mut agent = bench.conversation(app, settings, "Say yes.").await;
        agent.tools.clear();
        agent.offer(&format!("read_{}", uuid::Uuid::new_v4().simple()), &["path"]);
        // Providers cache no fewer than 4,096 tokens of some models.
        agent.system += &"Keep to the style of the code. ".repeat(580);
        bench.ask(&mut agent).await.map(|(heard, _)| (agent, heard.calls.len()))
    };
    let hour = if bench.trial.api == Api::Messages {
        Some(begin("hour", 0, warm::Lifetime::Hour).await)
    } else {
        None
    };
    let alone = begin("alone", 0, warm::Lifetime::Agent).await;
    let pinged = begin("ping", 1, warm::Lifetime::Agent).await;
    tokio::time::sleep(bench.trial.cache_lifetime * 12 / 10).await;

    let go_on = async |begun: Result<(Agent, usize), Finding>| {
        let (mut agent, calls) = begun?;
        if calls == 0 {
            agent.say("Say it again.")
        } else {
            agent.give(&vec!["Nothing."; calls])
        }
        let (_, Record { request, .. }) = bench.ask(&mut agent).await?;
        Ok::<bool, Finding>(2 * request.usage.cache_read > request.usage.context())
    };
    let pinged = go_on(pinged).await;
    let alone = go_on(alone).await;
    let judge = |has_hit: Result<bool, Finding>| match (has_hit?, alone.clone()?) {
        (false, _) => Ok(Finding::Refused("The cache was gone after the pause.".to_owned())),
        (true, true) => Ok(Finding::NotTried(
            "The cache outlasted the pause by itself, so this shows nothing.".to_owned(),
        )),
        (true, false) => Ok(Finding::Holds(
            "The cache was there after the pause, and gone without it.".to_owned(),
        )),
    };
    let hour = match hour {
        Some(begun) => judge(go_on(begun).await),
        None => not_there(),
    };
    [judge(pinged), hour]
}

fn books(bench: &Bench) -> Found {
    let answers = bench.answers.lock();
    let differs = |(reported, Record { request, .. }): &&(u64, Record)| {
        request.estimated || *reported != request.usage.context() + request.usage.output
    };
    Ok(match answers.iter().filter(differs).count() {
        0 => Finding::Holds(format!("On {} calls.", answers.len())),
        wrong => {
            Finding::Refused(format!("{wrong} of {} calls differ, or had no usage.", answers.len()))
        }
    })
}

async fn plans_and_marks(bench: &Bench) -> Found {
    let pruning = prune::Settings {
        mode: prune::Mode::On,
        drop_thinking: prune::DropThinking::Always,
        ..prune::Settings::default()
    };
    let mut agent = bench.conversation("habits", planning().with(pruning), TASK).await;
    let (mut answers, mut plans, mut outputs, mut marks) = (0, 0, 0, 0);
    for step in 1..=MAX_STEPS {
        let (heard, record) = bench.ask(&mut agent).await?;
        marks = record.entry.iter().flat_map(|(_, entry)| entry.marks("habits")).count();
        if heard.calls.is_empty() || step == MAX_STEPS {
            break;
        }
        answers += 1;
        plans +=
            usize::from(details(&record).plan_reuse.calls.iter().any(|call| !call.plan.is_empty()));
        outputs += heard.calls.len();
        let file = format!(
            "{}The next file is part{step}.txt.",
            "This line of the log says nothing new.\n".repeat(55)
        );
        agent.give(&vec![file.as_str(); heard.calls.len()]);
    }
    Ok(Finding::Measured(format!(
        "Plans in {plans} of {answers} answers with a tool call. Marks on {marks} of {outputs} large outputs."
    )))
}
