//! Signature Version 4, with keys that the tenant has stored.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use axum::BoxError;
use axum::http::{HeaderValue, Method};
use proxium_backend::ProviderConfig;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Outgoing;
use crate::workload::Workload;

/// It is stored as JSON, in place of an API key. It has no `Debug`.
#[derive(Serialize, Deserialize)]
pub struct AwsKeys {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: Option<String>,
}

impl AwsKeys {
    pub(crate) fn sign(
        self,
        method: &Method,
        request: &mut Outgoing,
        config: &ProviderConfig,
    ) -> Result<(), BoxError> {
        let identity = Credentials::new(
            self.access_key_id,
            self.secret_access_key,
            self.session_token,
            None,
            "stored",
        )
        .into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(config.region.as_deref().ok_or("it has no region")?)
            .name(config.aws_service.as_deref().unwrap_or("bedrock"))
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let hash = Workload::of(request.body.iter().map(|piece| piece.len()).sum())
            .run(|| request.body.iter().fold(Sha256::new(), Digest::chain_update).finalize());
        // Only headers that no proxy on the way has a reason to change.
        let signed = request
            .headers
            .iter()
            .filter(|(name, _)| *name == "content-type" || name.as_str().starts_with("anthropic-"));
        let signed = signed.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let signable = SignableRequest::new(
            method.as_str(),
            request.url.as_str(),
            signed,
            SignableBody::Precomputed(hex::encode(hash)),
        )?;
        let (instructions, _) = sign(signable, &params.into())?.into_parts();
        for header in instructions.into_parts().0 {
            let mut value = HeaderValue::from_str(header.value())?;
            value.set_sensitive(true);
            request.headers.insert(header.name(), value);
        }
        Ok(())
    }
}
