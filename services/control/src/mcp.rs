//! The MCP interface: each operation as the tool `proxium_NAME`.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use proxium_store::Credential;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Map, Value};

use crate::auth::{Bearer, bearer_in, token};
use crate::error::Error;
use crate::operation::{Arguments, Caller, Descriptor, Effect, Interface, OPERATIONS, find};
use crate::{Control, link};

const PREFIX: &str = "proxium_";

pub(crate) fn router(control: &Control) -> Router<Control> {
    // A check of the Host header guards servers that trust their callers. Here every call needs a token,
    // which a page on another site does not have, and a deployment can go by many names.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let server = Server(control.clone());
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    let own_origin = control.options.public_url.origin().ascii_serialization();
    let serve = move |State(control): State<Control>, mut request: Request| async move {
        let bearer = match authenticate(&control, request.headers()).await {
            Ok(who) => Bearer(who),
            Err(error) => return challenge(&control, error),
        };
        if request.headers().get(header::ORIGIN).is_some_and(|origin| *origin != own_origin) {
            return Error::Forbidden("a page of another origin may not call this".to_owned())
                .into_response();
        }
        request.extensions_mut().insert(bearer);
        service.handle(request).await.into_response()
    };
    Router::new().route("/mcp", any(serve))
}

async fn authenticate(control: &Control, headers: &HeaderMap) -> Result<Credential, Error> {
    token::verify_for_mcp(&control.store, bearer_in(headers)?).await
}

/// Tells a client where it can sign in.
fn challenge(control: &Control, error: Error) -> Response {
    let mut response = error.into_response();
    let metadata = link(&control.options.public_url, "/.well-known/oauth-protected-resource/mcp");
    if let Some(challenge) = response.headers_mut().get_mut(header::WWW_AUTHENTICATE)
        && let Ok(pointing) = format!(r#"Bearer resource_metadata="{metadata}""#).parse()
    {
        *challenge = pointing;
    }
    response
}

#[derive(Clone)]
struct Server(Control);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("proxium", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                "Proxium is a gateway that cuts what coding agents cost. Turn on the autopilot for an app, and read_autopilot \
                 says what each saver does. Judge savings by net_all_in, or measure them with a holdout and read_proof.",
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let who = credential(&context)?;
        let allowed = OPERATIONS.iter().filter(|operation| operation.access.check(who).is_ok());
        Ok(ListToolsResult::with_all_items(allowed.map(tool).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let operation = call.name.strip_prefix(PREFIX).and_then(|name| find(name).ok());
        let operation = operation.ok_or_else(|| ErrorData::invalid_params("no such tool", None))?;
        let caller = Caller::new(&self.0, credential(&context)?, Interface::Mcp);
        let result = match operation
            .perform(caller, Arguments::Json(call.arguments.unwrap_or_default()))
            .await
        {
            Ok(performed) => {
                // Some clients show the model only the text.
                let output = performed.output.to_value();
                let texts = [performed.summary, output.to_string()];
                let mut result = CallToolResult::success(texts.map(ContentBlock::text).into());
                result.structured_content = Some(output);
                result
            }
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!(
                "{}: {error}",
                error.report()
            ))]),
        };
        Ok(result.into())
    }
}

fn credential(context: &RequestContext<RoleServer>) -> Result<&Credential, ErrorData> {
    let bearer =
        context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get::<Bearer>());
    bearer
        .map(|Bearer(who)| who)
        .ok_or_else(|| ErrorData::internal_error("the call has no token", None))
}

/// Claude Code prints a warning for each format that it does not know. `minimum` says the same as these.
fn remove_unsigned_formats(schema: &mut Map<String, Value>) {
    schema.retain(|key, value| {
        key != "format" || !value.as_str().is_some_and(|name| name.starts_with("uint"))
    });
    for value in schema.values_mut() {
        match value {
            Value::Object(inner) => remove_unsigned_formats(inner),
            Value::Array(items) => {
                items.iter_mut().filter_map(Value::as_object_mut).for_each(remove_unsigned_formats)
            }
            _ => {}
        }
    }
}

fn tool(operation: &Descriptor) -> Tool {
    let mut output_schema = operation.output_schema.clone();
    remove_unsigned_formats(&mut output_schema);
    let effect = operation.access.effect;
    let annotations = ToolAnnotations::new()
        .read_only(effect == Effect::Read)
        .destructive(matches!(effect, Effect::Replace | Effect::Renew));
    Tool::new(
        format!("{PREFIX}{}", operation.name),
        operation.description.clone(),
        operation.parameters.schema.clone(),
    )
    .with_raw_output_schema(Arc::new(output_schema))
    .with_annotations(
        annotations.idempotent(matches!(effect, Effect::Read | Effect::Replace)).open_world(false),
    )
}
