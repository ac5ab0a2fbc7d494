//! Any form of the console: it calls the operation that it names.

use askama::Template;
use axum::Form;
use axum::extract::Path;
use axum::response::IntoResponse;
use serde_json::Value;

use super::sentence::Sentence;
use super::visit::Visit;
use super::{Shown, render};
use crate::error::Error;
use crate::operation::{Arguments, find};

#[derive(Template)]
#[template(path = "parts/done.html")]
struct Done<'a> {
    summary: &'a str,
    /// Something that is shown this once.
    secret: Option<&'a str>,
}

#[derive(Template)]
#[template(path = "parts/refused.html")]
struct Refused<'a> {
    error: &'a Error,
}

/// A refusal goes into the form, which keeps what was typed. A success goes elsewhere, and the page reloads itself.
pub(super) async fn perform(
    visit: Visit,
    Path(name): Path<String>,
    Form(fields): Form<Vec<(String, String)>>,
) -> Shown {
    match (find(&name)?.perform)(visit.caller(), Arguments::Text(fields)).await {
        Ok(performed) => {
            let secret = ["key", "token", "link"]
                .iter()
                .find_map(|name| performed.output.get(name).and_then(Value::as_str));
            let headers = [
                ("hx-trigger", "changed"),
                ("hx-retarget", if secret.is_some() { "#secret" } else { "#notice" }),
            ];
            Ok((headers, render(&Done { summary: &performed.summary, secret })?).into_response())
        }
        Err(error) => Ok((error.report(), render(&Refused { error: &error })?).into_response()),
    }
}
