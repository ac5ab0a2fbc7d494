//! The deployment's secret, and what is derived from it.

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use rand::distr::{Alphanumeric, SampleString};
use secrecy::{ExposeSecret, SecretBox};
use sha2::{Digest, Sha256};

use crate::ProjectId;

const NONCE_BYTES: usize = 24;

#[derive(Debug, thiserror::Error)]
#[error("PROXIUM_SECRET must have 32 characters or more; make one with `openssl rand -hex 32`")]
pub struct ShortSecret;

#[derive(Debug)]
pub struct Secret {
    signing: SecretBox<[u8; 32]>,
    sealing: SecretBox<[u8; 32]>,
}

impl Secret {
    pub fn new(secret: &str) -> Result<Self, ShortSecret> {
        if secret.chars().count() < 32 {
            return Err(ShortSecret);
        }
        let derive =
            |purpose: &str| SecretBox::new(Box::new(digest(&format!("proxium {purpose}\0{secret}"))));
        Ok(Self { signing: derive("signing"), sealing: derive("sealing") })
    }

    pub fn signing_key(&self) -> &[u8] {
        self.signing.expose_secret()
    }

    /// Encrypts. The result opens only for the same project.
    pub(crate) fn seal(&self, project: ProjectId, plain: &[u8]) -> Vec<u8> {
        let nonce: [u8; NONCE_BYTES] = rand::random();
        let sealed = self.cipher().encrypt(&nonce.into(), Payload { msg: plain, aad: project.0.as_bytes() });
        // Encryption fails only past 256 GB.
        [&nonce[..], &sealed.unwrap_or_default()].concat()
    }

    pub(crate) fn open(&self, project: ProjectId, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        self.cipher().decrypt(&XNonce::from(*nonce), Payload { msg, aad: project.0.as_bytes() }).ok()
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(self.sealing.expose_secret().into())
    }
}

/// About 238 bits of randomness, after `prefix`.
pub fn random_token(prefix: &str) -> String {
    format!("{prefix}{}", Alphanumeric.sample_string(&mut rand::rng(), 40))
}

/// Keys and links are long and random, so a fast hash is enough to store them by.
pub fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sealed_bytes_open_only_with_the_same_secret_and_project() {
        let (secret, other) = (Secret::new(&"a".repeat(32)).unwrap(), Secret::new(&"b".repeat(32)).unwrap());
        let project = ProjectId(uuid::Uuid::new_v4());
        let sealed = secret.seal(project, b"key");
        assert_eq!(secret.open(project, &sealed).unwrap(), b"key");
        assert_eq!(other.open(project, &sealed), None);
        assert_eq!(secret.open(ProjectId(uuid::Uuid::new_v4()), &sealed), None);
        assert!(Secret::new(&"a".repeat(31)).is_err());
    }
}
