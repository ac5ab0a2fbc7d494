//! Any form of the console: it calls the operation that it names.
//!
//! Beside the operation's arguments, a form names its `organisation`, and may say what it has `seen`.

use askama::Template;
use axum::Form;
use axum::extract::Path;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use serde_json::Value;

use super::frame::address;
use super::visit::Visit;
use super::{Refused, Shown, render};
use crate::error::{Error, Result};
use crate::operation::{Arguments, Caller, Expectation, Performed, find, fingerprint};

/// An answer that is a question has its fingerprint in this header. The script sends that back for a yes.
const QUESTION: &str = "proxium-question";

#[derive(Template)]
#[template(path = "parts/done.html")]
struct Done<'a> {
    summary: &'a str,
    /// Something that is shown this once.
    secret: Option<&'a str>,
}

/// A refusal goes into the form, which keeps what was typed. A success goes elsewhere, and the page reloads itself.
pub(super) async fn perform(
    visit: Visit,
    Path(name): Path<String>,
    headers: HeaderMap,
    Form(fields): Form<Vec<(String, String)>>,
) -> Shown {
    let agreed = headers.get(QUESTION).and_then(|value| value.to_str().ok());
    let organisation = fields
        .iter()
        .rfind(|(name, _)| name == "organisation")
        .map(|(_, id)| id.clone())
        .unwrap_or_default();
    match submit(&visit, &name, fields, agreed).await {
        // These change the names in the frame and in every link, so the page is loaded anew.
        Ok(_) if name == "rename_organisation" => Ok([("hx-refresh", "true")].into_response()),
        Ok(performed) if ["rename_project", "delete_project"].contains(&name.as_str()) => {
            let output = performed.output.to_value();
            let project = output["id"].as_str().unwrap_or_default();
            Ok([(
                "hx-redirect",
                address("/settings", [("organisation", &*organisation), ("project", project)]),
            )]
            .into_response())
        }
        Ok(performed) => {
            let output = performed.output.to_value();
            let secret = ["key", "token", "link", "secret"]
                .iter()
                .find_map(|name| output.get(name).and_then(Value::as_str));
            // An earlier secret may not have been copied yet.
            let (target, swap) =
                if secret.is_some() { ("#secret", "afterbegin") } else { ("#notice", "innerHTML") };
            let headers = [("hx-trigger", "changed"), ("hx-retarget", target), ("hx-reswap", swap)];
            Ok((headers, render(&Done { summary: &performed.summary, secret })?).into_response())
        }
        Err(Error::Unconfirmed(question)) => {
            Ok(([(QUESTION, fingerprint(&question))], question).into_response())
        }
        Err(error) => Ok(Refused(error).into_response()),
    }
}

async fn submit(
    visit: &Visit,
    name: &str,
    mut fields: Vec<(String, String)>,
    agreed: Option<&str>,
) -> Result<Performed> {
    let mut take = |wanted: &str| {
        fields.extract_if(.., |(name, _)| name == wanted).last().map(|(_, value)| value)
    };
    let organisation = take("organisation");
    let seen = take("seen");

    let caller = Caller {
        expects: Expectation { seen: seen.as_deref(), agreed },
        ..visit.caller_in(organisation.as_deref())?
    };
    find(name)?.perform(caller, Arguments::Text(fields)).await
}
