//! The REST interface: each operation at `/api/v1/NAME`.

use axum::body::Bytes;
use axum::extract::{Path, RawQuery, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use proxium_store::Credential;
use serde_json::{Map, Value, json};

use crate::auth::Bearer;
use crate::error::{Error, Result};
use crate::operation::{Arguments, Caller, Descriptor, Effect, Interface, find};
use crate::turns::Work;
use crate::{Control, export, openapi};

pub(crate) fn router() -> Router<Control> {
    Router::new()
        .route("/api/v1/openapi.json", get(describe))
        .route("/api/v1/{operation}", get(read).post(call).fallback(other_method))
}

async fn describe(State(control): State<Control>) -> Json<Value> {
    Json(openapi::document(&control.options.public_url))
}

async fn read(
    State(control): State<Control>,
    Bearer(who): Bearer,
    Path(name): Path<String>,
    RawQuery(query): RawQuery,
) -> Result<Response> {
    let operation = find(&name)?;
    if operation.access.effect != Effect::Read {
        return Ok(wrong_method(operation));
    }
    let fields =
        url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned().collect();
    perform(&control, &who, operation, Arguments::Text(fields)).await
}

async fn call(
    State(control): State<Control>,
    Bearer(who): Bearer,
    Path(name): Path<String>,
    body: Bytes,
) -> Result<Response> {
    let arguments = if body.is_empty() { Ok(Map::new()) } else { serde_json::from_slice(&body) };
    let arguments = arguments
        .map_err(|error| Error::invalid("body", format!("must be a JSON object: {error}")))?;
    perform(&control, &who, find(&name)?, Arguments::Json(arguments)).await
}

async fn other_method(Path(name): Path<String>) -> Result<Response> {
    find(&name).map(wrong_method)
}

fn wrong_method(operation: &Descriptor) -> Response {
    let methods = if operation.access.effect == Effect::Read { "GET, HEAD, POST" } else { "POST" };
    let body = error_body(&format!("this operation takes {methods}"), None);
    (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, methods)], body).into_response()
}

async fn perform(
    control: &Control,
    who: &Credential,
    operation: &'static Descriptor,
    arguments: Arguments,
) -> Result<Response> {
    let turn = if operation.is_large {
        Some(control.turns.take(who.org, Work::Export).await?)
    } else {
        None
    };
    let output =
        operation.perform(Caller::new(control, who, Interface::Api), arguments).await?.output;
    let body = match turn {
        Some(turn) => export::stream(turn, move |out| output.write_json(out)),
        None => output.to_value().to_string().into(),
    };
    Ok(([(header::CACHE_CONTROL, "no-store"), (header::CONTENT_TYPE, "application/json")], body)
        .into_response())
}

fn error_body(message: &str, argument: Option<&str>) -> Json<Value> {
    Json(json!({"error": {"message": message, "argument": argument}}))
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let challenge =
            matches!(self, Self::Unauthenticated).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.report(), challenge, error_body(&self.to_string(), self.argument())).into_response()
    }
}
