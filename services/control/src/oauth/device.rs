//! The start of the device flow.

use axum::Form;
use axum::extract::State;
use axum::response::Response;
use proxium_store::random_token;
use rand::seq::IndexedRandom;
use serde::Deserialize;
use serde_json::json;

use super::{Refusal, uncached};
use crate::auth::attempts;
use crate::error::Error;
use crate::{Control, link};

const LIFETIME_SECONDS: u16 = 600;
/// With no vowel, a code spells no word.
const LETTERS: &[u8] = b"BCDFGHJKLMNPQRSTVWXZ";
/// From one address in a code's lifetime. A whole company may be behind it.
const MAX_CODES: i32 = 1000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Asking {
    surface: String,
}

pub(super) async fn begin(
    State(control): State<Control>,
    from: attempts::Client,
    Form(asking): Form<Asking>,
) -> Result<Response, Refusal> {
    let minutes = i32::from(LIFETIME_SECONDS / 60);
    if control.store.count_attempt(&format!("device {}", from.address), minutes).await? > MAX_CODES
    {
        return Err(Error::Throttled(minutes).into());
    }
    let letters: String =
        (0..8).filter_map(|_| LETTERS.choose(&mut rand::rng()).copied()).map(char::from).collect();
    let (user_code, device_code) = (as_shown(&letters), random_token(""));
    let client = if asking.surface == "claude_code" { "Claude Code" } else { "proxium login" };
    control.store.add_device(&user_code, &device_code, client, LIFETIME_SECONDS).await?;
    let page = link(&control.options.public_url, "/device");
    Ok(uncached(json!({
        "device_code": device_code,
        "verification_uri_complete": format!("{page}?user_code={user_code}"),
        "user_code": user_code,
        "verification_uri": page,
        "expires_in": LIFETIME_SECONDS,
        "interval": 2,
    })))
}

/// Such as `BCDF-GHJK`, however it was typed.
pub(crate) fn as_shown(typed: &str) -> String {
    let letters: String = typed.chars().filter(char::is_ascii_alphabetic).take(16).collect();
    let (first, rest) = letters.split_at(letters.len().min(4));
    format!("{first}-{rest}").to_uppercase()
}
