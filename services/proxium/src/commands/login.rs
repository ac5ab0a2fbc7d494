//! `login`, `token` and `logout`: a person's sign-in to a deployment, for the agents on their machine.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use chrono::{DateTime, TimeDelta, Utc};
use proxium_control::link;
use proxium_outbound::issuer::OAuthError;
use proxium_outbound::{Outbound, fetch};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::{Url, form_urlencoded};

use crate::cli::StateDir;

/// Agents keep a token for five minutes, so one with less than this left is renewed.
const RENEW_WITHIN: TimeDelta = TimeDelta::minutes(10);

#[derive(Deserialize)]
struct Device {
    device_code: String,
    user_code: String,
    verification_uri_complete: Url,
    interval: u64,
}

#[derive(Serialize, Deserialize)]
struct Tokens {
    access_token: String,
    refresh_token: String,
    expires_in: u32,
}

#[derive(Serialize, Deserialize)]
struct Login {
    url: Url,
    issued_at: DateTime<Utc>,
    #[serde(flatten)]
    tokens: Tokens,
}

/// The stored sign-in. It is locked, since a refresh token that two agents use at once ends the sign-in.
struct LoginFile {
    folder: PathBuf,
    _lock: File,
}

impl LoginFile {
    fn lock(state: &StateDir) -> anyhow::Result<Self> {
        let folder = state.path()?;
        let locked =
            std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).and_then(|()| {
                let lock = File::create(folder.join("login.lock"))?;
                lock.lock().map(|()| lock)
            });
        Ok(Self { _lock: locked.with_context(|| folder.display().to_string())?, folder })
    }

    fn path(&self) -> PathBuf {
        self.folder.join("login.json")
    }

    fn read(&self) -> anyhow::Result<Login> {
        let login =
            std::fs::read(self.path()).ok().and_then(|json| serde_json::from_slice(&json).ok());
        login.context("you are not signed in; run `proxium login URL`")
    }

    /// Only the user can read it.
    fn write(&self, login: &Login) -> anyhow::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&serde_json::to_vec(login)?)?;
        file.persist(self.path())?;
        Ok(())
    }
}

pub(crate) async fn login(url: &Url, state: &StateDir) -> anyhow::Result<()> {
    let device: Device = post(url, "/oauth/device_authorization", &[])
        .await?
        .map_err(|refusal| anyhow!(refusal.reason()))?;
    super::print(format!(
        "Open {} and check that it shows {}.",
        device.verification_uri_complete,
        device.user_code.escape_debug()
    ));
    let fields = [
        ("grant_type", "urn:ietf:params:oauth:grant-type:device_code"),
        ("device_code", &device.device_code),
    ];
    let tokens = loop {
        tokio::time::sleep(Duration::from_secs(device.interval.max(1))).await;
        match post(url, "/oauth/token", &fields).await? {
            Ok(tokens) => break tokens,
            Err(refusal) if refusal.error == "authorization_pending" => {}
            Err(refusal) => bail!(refusal.reason()),
        }
    };
    let file = LoginFile::lock(state)?;
    let earlier = file.read();
    file.write(&Login { url: url.clone(), issued_at: Utc::now(), tokens })?;
    if let Ok(earlier) = earlier
        && let Err(error) = revoke(&earlier).await
    {
        tracing::warn!(%error, "the earlier sign-in could not be ended");
    }
    super::print(format!(
        "You are signed in. {} has the settings for each agent.",
        link(url, "/connect")
    ));
    Ok(())
}

pub(crate) async fn token(state: &StateDir) -> anyhow::Result<()> {
    let file = LoginFile::lock(state)?;
    let mut login = file.read()?;
    let left = login.issued_at + TimeDelta::seconds(login.tokens.expires_in.into()) - Utc::now();
    if left < RENEW_WITHIN {
        let fields =
            [("grant_type", "refresh_token"), ("refresh_token", &login.tokens.refresh_token)];
        match post(&login.url, "/oauth/token", &fields).await {
            Ok(Ok(tokens)) => {
                login = Login { issued_at: Utc::now(), tokens, ..login };
                file.write(&login)?;
            }
            Ok(Err(_)) => bail!("your sign-in has ended; run `proxium login {}`", login.url),
            // The gateway takes the old one even while the control plane is away.
            Err(_) if left > TimeDelta::zero() => {}
            Err(error) => return Err(error),
        }
    }
    super::print(login.tokens.access_token);
    Ok(())
}

pub(crate) async fn logout(state: &StateDir) -> anyhow::Result<()> {
    let file = LoginFile::lock(state)?;
    if let Ok(login) = file.read() {
        revoke(&login).await?;
        std::fs::remove_file(file.path())?;
    }
    super::print("You are signed out.");
    Ok(())
}

async fn revoke(login: &Login) -> anyhow::Result<()> {
    let form = [("token", login.tokens.refresh_token.as_str())];
    let answer = post::<serde::de::IgnoredAny>(&login.url, "/oauth/revoke", &form).await?;
    answer.map(drop).map_err(|refusal| anyhow!(refusal.reason()))
}

/// The inner error is the deployment's refusal, which trying again does not change.
async fn post<T: DeserializeOwned>(
    url: &Url,
    path: &str,
    fields: &[(&str, &str)],
) -> anyhow::Result<Result<T, OAuthError>> {
    let outbound = Outbound::for_fetching(true).map_err(anyhow::Error::from_boxed)?;
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let headers = [("content-type", "application/x-www-form-urlencoded")];
    let answer = fetch(&outbound, &link(url, path), &headers, Some(form))
        .await
        .map_err(|cause| anyhow!("cannot reach {url}: {cause}"))?;
    let read = match answer.status().as_u16() {
        200 => serde_json::from_slice(answer.body()).ok().map(Ok),
        400 => serde_json::from_slice(answer.body()).ok().map(Err),
        _ => None,
    };
    read.with_context(|| {
        format!("{url} answered {}; it must be the address of a Proxium console", answer.status())
    })
}
