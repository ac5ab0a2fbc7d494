//! Logs, and the export of traces.

use std::io::IsTerminal;

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use proxium_control::link;
use proxium_gateway::TRACE_TARGET;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

use crate::cli::{LogFormat, Telemetry};

/// Dropping what it returns sends the spans that are left.
pub(crate) fn start(flags: &Telemetry) -> anyhow::Result<impl Drop + use<>> {
    // Libraries' lower levels can hold SQL parameters and tool arguments, and rmcp's errors a tool server's URL.
    let levels = Targets::new()
        .with_default(Level::ERROR)
        .with_target("proxium", flags.log_level)
        .with_target("rmcp", tracing_subscriber::filter::LevelFilter::OFF);
    let logs = fmt::layer().with_writer(std::io::stderr);
    let logs = match flags.log_format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => logs.json().flatten_event(true).boxed(),
    };
    let exporter = flags.otlp_endpoint.as_ref().map(|url| {
        SpanExporter::builder().with_http().with_endpoint(link(url, "/v1/traces")).build()
    });
    let service = std::env::var("OTEL_SERVICE_NAME").ok().filter(|name| !name.is_empty());
    let resource = Resource::builder()
        .with_service_name(service.unwrap_or_else(|| "proxium".to_owned()))
        .build();
    let provider = exporter.transpose()?.map(|exporter| {
        SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource).build()
    });
    let traces = provider.as_ref().map(|provider| {
        let layer = tracing_opentelemetry::layer()
            .with_tracer(provider.tracer("proxium"))
            .with_location(false)
            .with_threads(false);
        layer
            .with_tracked_inactivity(false)
            .with_filter(Targets::new().with_target(TRACE_TARGET, Level::INFO))
    });
    tracing_subscriber::registry().with(logs.with_filter(levels)).with(traces).try_init()?;
    Ok(Exporting(provider))
}

struct Exporting(Option<SdkTracerProvider>);

impl Drop for Exporting {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.as_ref().map(SdkTracerProvider::shutdown) {
            tracing::warn!(%error, "the last spans were not sent");
        }
    }
}
