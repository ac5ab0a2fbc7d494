//! Sends the alerts in the outbox, signed as the Standard Webhooks specification says.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use chrono::{DateTime, TimeDelta, Utc};
use hmac::{Hmac, KeyInit, Mac};
use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use proxium_outbound::{Outbound, fetch};
use proxium_store::{DueAlert, Result, Store, Webhook};
use serde_json::json;
use sha2::Sha256;

/// With a receiver's time to answer, an alert is sent within 15 seconds.
const POLL: Duration = Duration::from_secs(3);
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(3600);
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(86_400);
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
    let outbound =
        Arc::new(Outbound::for_fetching(allow_private).map_err(|error| error.to_string()));
    // Nothing waits for these, so a receiver that hangs delays no other.
    for alert in due {
        let (store, outbound) = (store.clone(), outbound.clone());
        tokio::spawn(async move {
            if let Err(error) = deliver(&store, &alert, &outbound).await {
                tracing::warn!(%error, "cannot note what became of an alert");
            }
        });
    }
    Ok(())
}

async fn deliver(
    store: &Store,
    alert: &DueAlert,
    outbound: &std::result::Result<Outbound, String>,
) -> Result<()> {
    let answer = match send(alert, outbound).await {
        Ok(answer) if answer.status().is_success() => return store.mark_alert_sent(alert.id).await,
        Ok(answer) => answer,
        Err(failure) => return store.mark_alert_failed(alert.id, &failure, retry_in(alert)).await,
    };
    let failure = format!("it answered {}", answer.status());
    if answer.status() == StatusCode::GONE {
        store
            .mark_alert_failed(alert.id, &format!("{failure}, so the webhook was removed"), None)
            .await?;
        let mut tenant = store.tenant(alert.org).await?;
        tenant.delete_alerts().await?;
        return tenant.commit().await;
    }
    let asked = answer.headers().get(RETRY_AFTER).and_then(|value| wait_in(value.to_str().ok()?));
    let wait =
        retry_in(alert).map(|own| own.max(asked.unwrap_or_default().min(LONGEST_ASKED_WAIT)));
    store.mark_alert_failed(alert.id, &failure, wait).await
}

/// `Retry-After` is a number of seconds, or a date.
fn wait_in(retry_after: &str) -> Option<Duration> {
    let until_date =
        || (DateTime::parse_from_rfc2822(retry_after).ok()?.to_utc() - Utc::now()).to_std().ok();
    retry_after.trim().parse().ok().map(Duration::from_secs).or_else(until_date)
}

fn retry_in(alert: &DueAlert) -> Option<Duration> {
    let doubled = FIRST_RETRY
        .saturating_mul(2u32.saturating_pow(alert.attempts.unsigned_abs().saturating_sub(1)));
    (Utc::now() - alert.created_at < GIVE_UP_AFTER).then_some(doubled.min(LONGEST_RETRY))
}

async fn send(
    alert: &DueAlert,
    outbound: &std::result::Result<Outbound, String>,
) -> std::result::Result<Response<Bytes>, String> {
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
    fetch(outbound.as_ref()?, &webhook.url, &headers, Some(body)).await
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
