//! Alerts by webhook.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use proxium_store::{Alert, AlertSettings, Role, Webhook};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Removed;
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

/// Read where the organisation's alerts go, and the latest 50, each with whether it arrived.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadAlerts {}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Alerts {
    pub(crate) settings: Option<AlertSettings>,
    pub(crate) alerts: Vec<Alert>,
}

impl Operation for ReadAlerts {
    const NAME: &'static str = "read_alerts";
    const ACCESS: Access = Access::READ.of_organisation(Role::Admin);
    type Output = Alerts;

    async fn run(self, cx: &mut Context<'_>) -> Result<Alerts> {
        Ok(Alerts {
            settings: cx.tenant.alert_settings().await?.map(|(settings, _)| settings),
            alerts: cx.tenant.alerts(50).await?,
        })
    }

    fn summary(list: &Alerts) -> String {
        list.settings.as_ref().map_or("No webhook is set.".to_owned(), |settings| {
            format!("Alerts go to {}.", settings.host)
        })
    }
}

/// Send the organisation's alerts to a webhook, such as one of Slack's: a budget's thresholds, a gate that regrets have
/// closed, a saver that loses money or harms the work, and an identity provider that cannot be asked.
/// A new address gets a new signing secret, which is returned this once.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetAlerts {
    /// Stored encrypted. Only its host is shown again. Default: as it was.
    #[schemars(length(min = 1, max = 2000))]
    url: Option<String>,
    /// In percent of a budget. Default: 80 and 100.
    #[schemars(length(min = 1, max = 10), inner(range(min = 1, max = 1000)))]
    thresholds: Option<Vec<i32>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct NewAlerts {
    #[serde(flatten)]
    settings: AlertSettings,
    /// Null if the address is the same as before, whose secret stays.
    secret: Option<String>,
}

impl Operation for SetAlerts {
    const NAME: &'static str = "set_alerts";
    const ACCESS: Access = Access::REPLACE.of_organisation(Role::Admin);
    type Output = NewAlerts;

    async fn run(self, cx: &mut Context<'_>) -> Result<NewAlerts> {
        let (before, old_webhook) = cx.tenant.alert_settings().await?.unzip();
        let old_webhook = old_webhook.flatten();
        let url = self.url.as_ref().or(old_webhook.as_ref().map(|old| &old.url));
        let url = cx.outbound_url(
            "url",
            url.ok_or_else(|| Error::invalid("url", "is required for the first webhook"))?,
        )?;
        let mut thresholds = self
            .thresholds
            .or(before.as_ref().map(|old| old.thresholds.clone()))
            .unwrap_or(vec![80, 100]);
        thresholds.sort_unstable();
        thresholds.dedup();
        let settings =
            AlertSettings { host: url.host_str().unwrap_or_default().to_owned(), thresholds };

        let kept = old_webhook.filter(|old| old.url == url.as_str());
        let is_new = kept.is_none();
        let new_secret = || format!("whsec_{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()));
        let webhook = kept.unwrap_or_else(|| Webhook { url: url.into(), secret: new_secret() });
        cx.tenant.set_alerts(&settings, &webhook).await?;
        let mut after = json!(settings);
        if is_new {
            after["url"] = "(new)".into();
        }
        cx.changed("alerts", before, after);
        Ok(NewAlerts { settings, secret: is_new.then_some(webhook.secret) })
    }

    fn summary(new: &NewAlerts) -> String {
        let secret = if new.secret.is_some() {
            " To check their signatures, keep this secret now."
        } else {
            ""
        };
        format!("Alerts go to {}.{secret}", new.settings.host)
    }
}

/// Stop sending alerts, also those that are still to be tried again. Their history stays.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct DeleteAlerts {}

impl Operation for DeleteAlerts {
    const NAME: &'static str = "delete_alerts";
    const ACCESS: Access = Access::REPLACE.of_organisation(Role::Admin);
    type Output = Removed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Removed> {
        let (before, _) = cx
            .tenant
            .alert_settings()
            .await?
            .ok_or_else(|| Error::NotFound("no webhook is set".to_owned()))?;
        cx.tenant.delete_alerts().await?;
        cx.changed("alerts", &before, ());
        Ok(Removed { removed: before.host })
    }

    fn summary(gone: &Removed) -> String {
        format!("No more alerts go to {}.", gone.removed)
    }
}
