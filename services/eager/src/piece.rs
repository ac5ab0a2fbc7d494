//! Reads the text of a planner's answer from each format's JSON.

use proxium_engine::wire::Format;
use serde_json::Value;

const CUT_OFF: &str = "the answer was cut off at the limit of its length";
const REFUSED: &str = "the model refused";

/// One event of a streamed answer, or all of an answer that was not streamed.
pub(crate) struct Piece {
    pub(crate) text: String,
    /// Why the model stopped before it had finished.
    pub(crate) early_stop: Option<&'static str>,
}

impl Piece {
    pub(crate) fn of_event(format: Format, event: &Value) -> Result<Self, String> {
        check_for_error(event)?;
        Ok(match format {
            Format::Messages => Self {
                text: text_of(&event["delta"]["text"]).to_owned(),
                early_stop: early_stop(&event["delta"]["stop_reason"]),
            },
            Format::Chat => Self::of_choice(&event["choices"][0], "delta"),
            Format::Responses => {
                let reason = &event["response"]["incomplete_details"]["reason"];
                let (text, early_stop) = match text_of(&event["type"]) {
                    "response.output_text.delta" => (text_of(&event["delta"]), None),
                    "response.refusal.delta" => (text_of(&event["delta"]), Some(REFUSED)),
                    _ => ("", early_stop(reason)),
                };
                Self { text: text.to_owned(), early_stop }
            }
        })
    }

    pub(crate) fn of_whole(format: Format, answer: &Value) -> Result<Self, String> {
        check_for_error(answer)?;
        Ok(match format {
            Format::Messages => Self {
                text: items(&answer["content"]).map(|block| text_of(&block["text"])).collect(),
                early_stop: early_stop(&answer["stop_reason"]),
            },
            Format::Chat => Self::of_choice(&answer["choices"][0], "message"),
            Format::Responses => {
                let messages = items(&answer["output"]).filter(|item| item["type"] == "message");
                let parts = messages.flat_map(|message| items(&message["content"]));
                Self {
                    text: parts
                        .flat_map(|part| [&part["text"], &part["refusal"]])
                        .map(text_of)
                        .collect(),
                    early_stop: early_stop(&answer["incomplete_details"]["reason"]),
                }
            }
        })
    }

    /// `member` is the part of the choice that holds the text.
    fn of_choice(choice: &Value, member: &str) -> Self {
        let refusal = text_of(&choice[member]["refusal"]);
        let early_stop =
            if refusal.is_empty() { early_stop(&choice["finish_reason"]) } else { Some(REFUSED) };
        Self { text: [text_of(&choice[member]["content"]), refusal].concat(), early_stop }
    }
}

fn check_for_error(json: &Value) -> Result<(), String> {
    let error = match (&json["error"], &json["response"]["error"]) {
        (Value::Null, Value::Null) if json["type"] == "error" => json,
        (Value::Null, Value::Null) => return Ok(()),
        (Value::Null, error) | (error, _) => error,
    };
    let message = error["message"].as_str().or(error.as_str());
    Err(format!("the planner failed: {}", message.map_or_else(|| error.to_string(), str::to_owned)))
}

fn early_stop(reason: &Value) -> Option<&'static str> {
    match text_of(reason) {
        "length" | "max_tokens" | "max_output_tokens" => Some(CUT_OFF),
        "refusal" | "content_filter" => Some(REFUSED),
        _ => None,
    }
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
