//! Bedrock, Vertex and Azure serve the makers' own formats. Each has its own address, credential and names.
//!
//! Only credentials that the tenant has stored are used. Nothing here reads the pod's environment or calls a metadata
//! address, so no tenant can borrow the pod's own cloud identity.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use proxium_engine::Profile;
use proxium_engine::wire::{Doc, Format, MemberEdits};

use super::errors::HIDDEN;
use super::{Outgoing, betas};
use crate::call::Refusal;
use crate::routing::Target;
use crate::workload::Workload;

/// Vertex has a name of its own for the first version of the API, and takes later ones as they are.
const FIRST_VERSION: (&str, &str) = ("2023-06-01", "vertex-2023-10-16");

impl Outgoing {
    /// Gives it the provider's name for the model, and a cloud's own spelling. `path` follows the base URL.
    pub(super) fn adapt(&mut self, target: &Target, path: &str) -> Result<(), Refusal> {
        let profile = target.provider.config.profile;
        let mut edits = MemberEdits::default();
        if profile.is_cloud() {
            edits.remove = betas::adapt(&mut self.headers, profile);
        }
        let version =
            self.headers.get("anthropic-version").and_then(|version| version.to_str().ok());
        let version = version
            .filter(|version| *version != FIRST_VERSION.0)
            .unwrap_or(FIRST_VERSION.1)
            .to_owned();
        let is_vertex = profile == Profile::Vertex;
        if is_vertex {
            self.headers.remove("anthropic-version");
            edits.set.push(("anthropic_version", &version));
        }
        if is_vertex && path == "/messages" {
            edits.remove.push("model");
        } else if target.sent_model() != target.model {
            edits.set.push(("model", target.sent_model()));
        }
        let mut is_stream = false;
        if !edits.is_empty() && !self.body.is_empty() {
            let whole = Bytes::from(self.body.concat());
            (self.body, is_stream) = Workload::of(whole.len()).run(|| edits.apply(&whole))?;
        }
        if is_vertex {
            self.go_to_vertex(target, path, is_stream)?;
        }
        Ok(())
    }

    fn go_to_vertex(
        &mut self,
        target: &Target,
        path: &str,
        is_stream: bool,
    ) -> Result<(), Refusal> {
        let config = &target.provider.config;
        let method = match path {
            "/messages" if is_stream => format!("{}:streamRawPredict", target.sent_model()),
            "/messages" => format!("{}:rawPredict", target.sent_model()),
            "/messages/count_tokens" => "count-tokens:rawPredict".to_owned(),
            _ => return Err(Refusal::NoRoute),
        };
        let project = config.google_project.as_deref().unwrap_or_default();
        let location = config.region.as_deref().unwrap_or_default();
        self.url = config
            .base_url
            .parse()
            .map_err(|error| Refusal::unreachable(&target.provider, error))?;
        // Each part is escaped, so that a model's name cannot reach another API with the stored credential.
        if let Ok(mut segments) = self.url.path_segments_mut() {
            segments.pop_if_empty().extend([
                "projects",
                project,
                "locations",
                location,
                "publishers",
                "anthropic",
                "models",
                &method,
            ]);
        }
        Ok(())
    }
}

/// A cloud's own front door answers in its own shapes, which agents do not read. `message` is what the body says,
/// with credentials hidden.
pub(crate) fn error_in_format(
    format: Format,
    status: StatusCode,
    headers: &mut HeaderMap,
    body: Bytes,
    message: &str,
) -> Bytes {
    let is_readable = body.len() < 1 << 20
        && Doc::from_bytes(&body).is_ok_and(|doc| {
            let error = doc.root().get("error");
            error.get("message").is_string()
                && (format != Format::Messages || error.get("type").is_string())
        });
    if is_readable && !message.contains(HIDDEN) {
        return body;
    }
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    format.error_body(status.as_u16(), message, None).into()
}
