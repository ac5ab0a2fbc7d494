//! One OpenTelemetry span for each call and ping, with the GenAI attributes. It holds no prompt, result or secret.

use std::collections::HashMap;

use http::HeaderMap;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::Status;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use proxium_backend::Record;
use proxium_engine::Profile;
use tracing::Span;
use tracing::field::Empty;
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// Spans have this target, so that logs can leave them out.
pub const TRACE_TARGET: &str = "gen_ai";

/// Continues the caller's trace, if it sent one. With no exporter, this costs nothing.
pub(crate) fn begin(headers: &HeaderMap) -> Span {
    let span = tracing::info_span!(target: TRACE_TARGET, parent: None, "chat", otel.kind = "server", otel.name = Empty);
    if !span.is_disabled() {
        let given =
            |name: &str| Some((name.to_owned(), headers.get(name)?.to_str().ok()?.to_owned()));
        let carrier: HashMap<String, String> =
            ["traceparent", "tracestate"].into_iter().filter_map(given).collect();
        drop(span.set_parent(TraceContextPropagator::new().extract(&carrier)));
    }
    span
}

pub(crate) fn end(span: &Span, record: &Record, profile: Profile) {
    if span.is_disabled() {
        return;
    }
    let request = &record.request;
    let usage = record.request.usage;
    span.record("otel.name", format!("chat {}", record.asked_for));
    for (name, text) in [
        ("gen_ai.operation.name", "chat".to_owned()),
        ("gen_ai.provider.name", provider_name(profile, request.endpoint)),
        ("gen_ai.request.model", record.asked_for.clone()),
        ("gen_ai.response.model", request.model.clone()),
        ("gen_ai.conversation.id", request.conversation.to_string()),
        ("http.route", format!("/v1{}", request.endpoint)),
        ("proxium.request_id", request.id.to_string()),
        ("proxium.project_id", record.project.0.to_string()),
        ("proxium.source", request.source.clone()),
    ] {
        span.set_attribute(name, text);
    }
    for (name, count) in [
        ("gen_ai.usage.input_tokens", usage.context()),
        ("gen_ai.usage.cache_read.input_tokens", usage.cache_read),
        ("gen_ai.usage.cache_write.input_tokens", usage.cache_write + usage.cache_write_1h),
        ("gen_ai.usage.output_tokens", usage.output),
        ("http.response.status_code", request.status.into()),
    ] {
        span.set_attribute(name, count.cast_signed());
    }
    span.set_attribute("proxium.skipped", request.skipped);
    span.set_attribute("proxium.ping", request.ping);
    if request.status >= 400 {
        span.set_attribute("error.type", request.status.to_string());
        span.set_status(Status::error(""));
    }
}

/// As the conventions spell it.
fn provider_name(profile: Profile, endpoint: &str) -> String {
    match profile {
        Profile::Gemini => "gcp.gemini".to_owned(),
        Profile::Bedrock => "aws.bedrock".to_owned(),
        Profile::Vertex => "gcp.vertex_ai".to_owned(),
        Profile::Azure if endpoint == "/messages" => "azure.ai.inference".to_owned(),
        Profile::Azure => "azure.ai.openai".to_owned(),
        Profile::Kimi => "moonshot_ai".to_owned(),
        Profile::Mistral => "mistral_ai".to_owned(),
        other => other.to_string(),
    }
}
