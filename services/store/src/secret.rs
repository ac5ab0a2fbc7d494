//! The deployment's secret, and what is derived from it.

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use rand::distr::{Alphanumeric, SampleString};
use secrecy::{ExposeSecret, SecretBox};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::digest;

const NONCE_BYTES: usize = 24;
const GATEWAY: &str = "gateway";

#[derive(Serialize, Deserialize)]
struct GatewayClaims {
    key: String,
    jti: Uuid,
    exp: i64,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "PROXIUM_SECRET, and any previous one, must have 32 characters or more; make one with `openssl rand -hex 32`"
)]
pub struct ShortSecret;

/// New things are signed and sealed under the present secret. During a rotation, the previous one is accepted too.
#[derive(Debug)]
pub struct Secret {
    present: Keys,
    previous: Option<Keys>,
}

#[derive(Debug)]
struct Keys {
    signing: SecretBox<[u8; 32]>,
    sealing: SecretBox<[u8; 32]>,
}

impl Keys {
    fn new(secret: &str) -> Result<Self, ShortSecret> {
        let derive = |purpose: &str| {
            SecretBox::new(Box::new(digest(&format!("proxium {purpose}\0{secret}"))))
        };
        (secret.chars().count() >= 32)
            .then(|| Self { signing: derive("signing"), sealing: derive("sealing") })
            .ok_or(ShortSecret)
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(self.sealing.expose_secret().into())
    }
}

impl Secret {
    pub fn new(present: &str, previous: Option<&str>) -> Result<Self, ShortSecret> {
        Ok(Self { present: Keys::new(present)?, previous: previous.map(Keys::new).transpose()? })
    }

    fn accepted(&self) -> impl Iterator<Item = &Keys> {
        std::iter::once(&self.present).chain(&self.previous)
    }

    /// A JWT. It opens only for the same audience, until the claim `exp`.
    pub fn sign(
        &self,
        audience: Option<&str>,
        claims: &impl Serialize,
    ) -> jsonwebtoken::errors::Result<String> {
        #[derive(Serialize)]
        struct Addressed<'a, T> {
            #[serde(skip_serializing_if = "Option::is_none")]
            aud: Option<&'a str>,
            #[serde(flatten)]
            claims: &'a T,
        }
        let key = EncodingKey::from_secret(self.present.signing.expose_secret())?;
        jsonwebtoken::encode(
            &Header::new(Algorithm::HS256),
            &Addressed { aud: audience, claims },
            &key,
        )
    }

    pub fn verify<T: DeserializeOwned>(&self, audience: Option<&str>, jwt: &str) -> Option<T> {
        let mut rules = Validation::new(Algorithm::HS256);
        rules.leeway = 0;
        if let Some(audience) = audience {
            rules.set_audience(&[audience]);
            rules.set_required_spec_claims(&["aud", "exp"]);
        }
        self.accepted().find_map(|keys| {
            let key = DecodingKey::from_secret(keys.signing.expose_secret()).ok()?;
            Some(jsonwebtoken::decode(jwt, &key, &rules).ok()?.claims)
        })
    }

    /// A token that pods take in place of the key with this hash.
    pub fn gateway_token(&self, key_hash: &[u8], exp: i64) -> jsonwebtoken::errors::Result<String> {
        self.sign(
            Some(GATEWAY),
            &GatewayClaims { key: hex::encode(key_hash), jti: Uuid::new_v4(), exp },
        )
    }

    pub fn key_behind(&self, token: &str) -> Option<[u8; 32]> {
        let claims: GatewayClaims = self.verify(Some(GATEWAY), token)?;
        hex::decode(claims.key).ok()?.try_into().ok()
    }

    /// Encrypts. The result opens only for the same project or organisation.
    pub(crate) fn seal(&self, owner: impl Into<Uuid>, plain: &[u8]) -> Vec<u8> {
        let nonce: [u8; NONCE_BYTES] = rand::random();
        let sealed = self
            .present
            .cipher()
            .encrypt(&nonce.into(), Payload { msg: plain, aad: owner.into().as_bytes() });
        [&nonce[..], &sealed.expect("encryption fails only past 256 GB")].concat()
    }

    pub(crate) fn open(&self, owner: impl Into<Uuid>, sealed: &[u8]) -> Option<Vec<u8>> {
        let owner = owner.into();
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        self.accepted().find_map(|keys| {
            keys.cipher()
                .decrypt(&XNonce::from(*nonce), Payload { msg, aad: owner.as_bytes() })
                .ok()
        })
    }
}

/// About 238 bits of randomness, after `prefix`.
pub fn random_token(prefix: &str) -> String {
    format!("{prefix}{}", Alphanumeric.sample_string(&mut rand::rng(), 40))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ProjectId;

    #[test]
    fn sealed_bytes_open_only_with_the_same_secret_and_project() {
        let (secret, other) = (
            Secret::new(&"a".repeat(32), None).unwrap(),
            Secret::new(&"b".repeat(32), None).unwrap(),
        );
        let project = ProjectId(uuid::Uuid::new_v4());
        let sealed = secret.seal(project, b"key");
        assert_eq!(secret.open(project, &sealed).unwrap(), b"key");
        assert_eq!(other.open(project, &sealed), None);
        assert_eq!(secret.open(ProjectId(uuid::Uuid::new_v4()), &sealed), None);
        assert!(Secret::new(&"a".repeat(31), None).is_err());
    }
}
