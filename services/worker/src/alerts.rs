//! Sends the alerts in the outbox, signed as the Standard Webhooks specification says.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{TimeDelta, Utc};
use futures_util::future::join_all;
use hmac::{Hmac, KeyInit, Mac};
use proxium_outbound::{Outbound, fetch};
use proxium_store::{DueAlert, Result, Store, Webhook};
use serde_json::json;
use sha2::Sha256;

/// With a receiver's time to answer, an alert is sent within 15 seconds.
const POLL: Duration = Duration::from_secs(3);
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(3600);
const GIVE_UP_AFTER: TimeDelta = TimeDelta::days(3);

/// Never returns.
pub(crate) async fn keep_sending(store: Store, allow_private: bool) {
    let mut is_failing = false;
    loop {
        let outcome = send_due(&store, allow_private).await;
        if let (Err(error), false) = (&outcome, is_failing) {
            tracing::warn!(%error, "cannot look for alerts");
        }
        is_failing = outcome.is_err();
        tokio::time::sleep(POLL).await;
    }
}

async fn send_due(store: &Store, allow_private: bool) -> Result<()> {
    store.raise_budget_alerts().await?;
    let due = store.take_due_alerts().await?;
    if due.is_empty() {
        return Ok(());
    }
    let outbound = Outbound::for_fetching(allow_private).map_err(|error| error.to_string());
    let attempts = due.iter().map(async |alert| match send(alert, &outbound).await {
        Ok(()) => store.mark_alert_sent(alert.id).await,
        Err(failure) => store.mark_alert_failed(alert.id, &failure, retry_in(alert)).await,
    });
    join_all(attempts).await.into_iter().collect()
}

fn retry_in(alert: &DueAlert) -> Option<Duration> {
    let doubled = FIRST_RETRY
        .saturating_mul(2u32.saturating_pow(alert.attempts.unsigned_abs().saturating_sub(1)));
    (Utc::now() - alert.created_at < GIVE_UP_AFTER).then_some(doubled.min(LONGEST_RETRY))
}

async fn send(
    alert: &DueAlert,
    outbound: &std::result::Result<Outbound, String>,
) -> std::result::Result<(), String> {
    let webhook = alert
        .webhook
        .as_ref()
        .ok_or("the webhook was encrypted under another PROXIUM_SECRET; set it again")?;
    let body = json!({"text": format!("Proxium: {}", as_plain_text(&alert.text)), "type": alert.kind, "timestamp": alert.created_at}).to_string();
    let id = alert.id.to_string();
    let timestamp = Utc::now().timestamp().to_string();
    let signature = sign(webhook, &format!("{id}.{timestamp}.{body}"))
        .ok_or("the webhook's secret cannot be read")?;
    let headers = [
        ("content-type", "application/json"),
        ("webhook-id", &id),
        ("webhook-timestamp", &timestamp),
        ("webhook-signature", &signature),
    ];
    let (status, _) = fetch(outbound.as_ref()?, &webhook.url, &headers, Some(body)).await?;
    if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
}

/// Slack would take `<!channel>` or `<https://host|words>` in a name for a mention or a link.
fn as_plain_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn sign(webhook: &Webhook, content: &str) -> Option<String> {
    let key = BASE64_STANDARD.decode(webhook.secret.strip_prefix("whsec_")?).ok()?;
    let tag =
        Hmac::<Sha256>::new_from_slice(&key).ok()?.chain_update(content).finalize().into_bytes();
    Some(format!("v1,{}", BASE64_STANDARD.encode(tag)))
}
