//! Signature Version 4, with keys that the tenant has stored.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use crate::BoxError;

/// AWS keys, which are stored as JSON in place of an API key. The type has no `Debug`.
#[derive(Serialize, Deserialize)]
pub struct AwsKeys {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: Option<String>,
}

impl AwsKeys {
    /// Adds the signature to `headers`.
    pub fn sign(
        &self,
        (region, service): (&str, &str),
        method: &Method,
        url: &Url,
        headers: &mut HeaderMap,
        body: &[Bytes],
    ) -> Result<(), BoxError> {
        let identity = Credentials::new(
            &self.access_key_id,
            &self.secret_access_key,
            self.session_token.clone(),
            None,
            "stored",
        )
        .into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(region)
            .name(service)
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let hash = body.iter().fold(Sha256::new(), Digest::chain_update).finalize();
        // Only headers that no proxy on the way has a reason to change.
        let signed = headers
            .iter()
            .filter(|(name, _)| *name == "content-type" || name.as_str().starts_with("anthropic-"));
        let signed = signed.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let signable = SignableRequest::new(
            method.as_str(),
            url.as_str(),
            signed,
            SignableBody::Precomputed(hex::encode(hash)),
        )?;
        let (instructions, _) = sign(signable, &params.into())?.into_parts();
        for header in instructions.into_parts().0 {
            let mut value = HeaderValue::from_str(header.value())?;
            value.set_sensitive(true);
            headers.insert(header.name(), value);
        }
        Ok(())
    }
}
