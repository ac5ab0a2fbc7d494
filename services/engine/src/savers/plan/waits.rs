//! Codex polls a running command, and pays for its whole context each time. While there is nothing new to see, the
//! gateway polls in the model's place. That needs no plan, and only reads.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agents::only_results_follow;
use crate::keys::Key;
use crate::units::Money;
use crate::wire::{Request, SCRIPT_TOOL, ToolName, Turn};

/// Of polls in a row. A server may be silent for ever.
pub const MAX_WAIT_SECONDS: f64 = 60.0;
/// The least that an empty poll waits.
const SHORTEST_YIELD_MS: u64 = 5000;
/// No result that is only a header is longer.
const MAX_RESULT_BYTES: usize = 1000;
const MAX_SAMPLES: u64 = 200;
const LEAST_SHARE_IN_TENTHS: u64 = 7;

/// What is still running, and has printed nothing new.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Poll {
    Process(u64),
    /// A process that a script of code mode has left running.
    ProcessOfScript(u64),
    Script(String),
}

impl Poll {
    /// `result` is a result's parts, with line breaks between them.
    pub fn after(result: &str) -> Option<Self> {
        let (header, output) =
            result.split_once("\nOutput:").filter(|_| result.len() <= MAX_RESULT_BYTES)?;
        let stated = |lead: &str| header.lines().find_map(|line| line.strip_prefix(lead));
        if output.trim().is_empty() {
            let process = stated("Process running with session ID ").and_then(|id| id.parse().ok());
            return process
                .map(Self::Process)
                .or(stated("Script running with cell ID ").map(|id| Self::Script(id.to_owned())));
        }
        let printed: Value =
            serde_json::from_str(output).ok().filter(|_| header.starts_with("Script completed"))?;
        printed["session_id"]
            .as_u64()
            .filter(|_| printed["output"] == "" && printed["exit_code"].is_null())
            .map(Self::ProcessOfScript)
    }

    fn call(&self, yield_ms: u64) -> (&'static str, Value) {
        match self {
            Self::Process(id) => {
                ("write_stdin", json!({"session_id": id, "chars": "", "yield_time_ms": yield_ms}))
            }
            Self::ProcessOfScript(id) => {
                let script = format!(
                    r#"text(await tools.write_stdin({{session_id:{id},chars:"",yield_time_ms:{yield_ms}}}))"#
                );
                (SCRIPT_TOOL, script.into())
            }
            Self::Script(id) => ("wait", json!({"cell_id": id, "yield_time_ms": yield_ms})),
        }
    }
}

/// Whether a call does nothing but wait. `arguments` are JSON, or a script.
pub fn is_poll(tool: &str, arguments: &str) -> bool {
    let bare: String =
        arguments.chars().take(MAX_RESULT_BYTES).filter(|c| !c.is_whitespace()).collect();
    let types_nothing = !bare.contains("chars")
        || [r#"chars":"""#, r#"chars:"""#, "chars:''"].iter().any(|empty| bare.contains(empty));
    match tool {
        "wait" => bare.contains("cell_id") && !bare.contains(r#""terminate":true"#),
        "write_stdin" => types_nothing,
        SCRIPT_TOOL => {
            bare.contains("tools.write_stdin(")
                && bare.matches("tools.").count() == 1
                && types_nothing
        }
        _ => false,
    }
}

/// A poll that could answer a request.
#[derive(Debug)]
pub(super) struct Waiting {
    pub(super) tool: ToolName,
    pub(super) arguments: Value,
    /// The gateway has been polling since the command began. The model might have waited through all of that in one
    /// call, so only the first is credited, and only if the model need not poll after all.
    pub(super) is_first_put_off: bool,
    pub(super) has_time_left: bool,
}

impl Waiting {
    pub(super) fn in_request(request: &Request<'_>) -> Option<Self> {
        let turns = &request.history.turns;
        let last = turns.last().filter(|turn| turn.calls.len() == 1 && turn.results.len() == 1)?;
        let poll = Poll::after(&short_result(last)?)?;
        let have_ended =
            last.notes.iter().any(|note| note.text.text().starts_with("<command_sessions>none"));
        let has_ended = have_ended && !matches!(poll, Poll::Script(_));
        if has_ended
            || !only_results_follow(last)
            || request.provider_holds_state
            || request.many_choices
        {
            return None;
        }

        // It waits as long as the model last did, so that output is seen no later.
        let (models_own, own_polls) = turns[request.history.first_unseen()..].split_first()?;
        let models_poll = models_own
            .calls
            .first()
            .filter(|call| is_poll(&call.name.text(), &call.arguments_text()));
        let yield_ms =
            models_poll.and_then(|call| number_after(&call.arguments_text(), "yield_time_ms"));
        let yield_ms = yield_ms.map_or(SHORTEST_YIELD_MS, |ms| ms as u64);
        let (name, arguments) = poll.call(yield_ms);
        let tool = match request.offered(name) {
            Some(offered) => offered.name.clone(),
            None if name == SCRIPT_TOOL && request.takes_scripts => {
                ToolName { name: name.to_owned(), ..ToolName::default() }
            }
            None => return None,
        };
        let seconds = |turn: &Turn<'_>| {
            short_result(turn)
                .and_then(|result| number_after(&result, "Wall time"))
                .unwrap_or(0.0)
                .max(1.0)
        };
        let waited: f64 = own_polls.iter().map(seconds).sum();
        let has_time_left = waited + yield_ms as f64 / 1000.0 <= MAX_WAIT_SECONDS;
        let is_first_put_off = models_poll.is_none() && !own_polls.is_empty();
        request.tool_choice.allows(&tool).then_some(Self {
            tool,
            arguments,
            is_first_put_off,
            has_time_left,
        })
    }
}

fn short_result(turn: &Turn<'_>) -> Option<String> {
    let content = turn
        .results
        .first()
        .map(|result| result.content)
        .filter(|content| content.raw().len() <= MAX_RESULT_BYTES)?;
    Some(content.text_parts().map(|part| part.text()).collect::<Vec<_>>().join("\n"))
}

fn number_after(text: &str, name: &str) -> Option<f64> {
    let rest = text.split_once(name)?.1.trim_start_matches(['"', ':', ' ']);
    rest.split(|c: char| !c.is_ascii_digit() && c != '.' && c != '_')
        .next()?
        .replace('_', "")
        .parse()
        .ok()
}

/// What became of a request that a poll could have answered. It counts once for the answer that it follows.
#[derive(Clone, Copy, Debug)]
pub enum Wait {
    Skipped {
        claim: Key,
        credit: Money,
    },
    /// `taken_back` is the credit for a poll that the model has now made after all.
    Sampled {
        claim: Key,
        has_waited: bool,
        taken_back: Money,
    },
}

impl Wait {
    pub(super) fn claim(self) -> Key {
        let (Self::Skipped { claim, .. } | Self::Sampled { claim, .. }) = self;
        claim
    }
}

/// How often an app's model would have waited too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitGate {
    pub samples: u64,
    pub waited: u64,
}

impl WaitGate {
    pub fn is_open(&self) -> bool {
        self.waited * 10 >= self.samples * LEAST_SHARE_IN_TENTHS
    }

    pub(super) fn is_blank(&self) -> bool {
        self.samples == 0
    }

    pub(super) fn sample(&mut self, has_waited: bool) {
        self.samples += 1;
        self.waited += u64::from(has_waited);
        if self.samples > MAX_SAMPLES {
            (self.samples, self.waited) = (self.samples / 2, self.waited / 2);
        }
    }

    /// With few samples, it is scaled as if the gate were only just open.
    pub(super) fn likely(&self, credit: Money) -> Money {
        credit.share(self.waited + LEAST_SHARE_IN_TENTHS, self.samples + 10)
    }
}
