//! Asks each identity provider whether its members are still there, and suspends those who are not.

use chrono::Utc;
use futures_util::StreamExt;
use proxium_outbound::issuer::{Issuer, IssuerError};
use proxium_store::{NewAuditEntry, OrgId, Result, SsoConfig, Store, Vouched};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

/// With no refresh token, a member must sign in again after this many days.
const UNCHECKED_DAYS: f64 = 7.0;
/// So that an issuer that hangs holds up no other.
const ORGANISATIONS_AT_ONCE: usize = 32;
/// An issuer that gives no answer this often in a row is taken to be away. An error may be about one member alone.
const MAX_FAILURES: usize = 3;

/// Returns for how many organisations it failed.
pub(crate) async fn run(store: &Store, allow_private: bool) -> Result<usize> {
    let organisations = futures_util::stream::iter(store.organisations_with_issuer().await?);
    let checks = organisations.map(|org| async move {
        let checked = Check { store, org }.all(allow_private).await;
        checked.inspect_err(
            |error| tracing::error!(organisation = %org.0, %error, "cannot look for leavers"),
        )
    });
    let outcomes: Vec<Result<()>> = checks.buffer_unordered(ORGANISATIONS_AT_ONCE).collect().await;
    Ok(outcomes.iter().filter(|outcome| outcome.is_err()).count())
}

/// No transaction is open while the issuer is asked.
struct Check<'a> {
    store: &'a Store,
    org: OrgId,
}

impl Check<'_> {
    async fn all(&self, allow_private: bool) -> Result<()> {
        let mut tenant = self.store.tenant(self.org).await?;
        let Some((config, secret)) = tenant.sso().await? else { return Ok(()) };
        let mut members = tenant.vouched_members().await?;
        tenant.commit().await?;

        let unchecked: Vec<Vouched> =
            members.extract_if(.., |member| member.refresh_token.is_none()).collect();
        for member in unchecked.iter().filter(|member| member.days_since_checked >= UNCHECKED_DAYS)
        {
            self.suspend(member, "no sign-in for a week").await?;
        }
        if members.is_empty() {
            return Ok(());
        }
        let Some(secret) = secret else {
            return self.alert("the client's secret cannot be read").await;
        };
        match Issuer::discover(&config.issuer, allow_private).await {
            Ok(issuer) => self.ask(&issuer, &config, &secret, &members).await,
            Err(error) => self.alert(&error.to_string()).await,
        }
    }

    async fn ask(
        &self,
        issuer: &Issuer,
        config: &SsoConfig,
        secret: &SecretString,
        members: &[Vouched],
    ) -> Result<()> {
        let mut failures = 0;
        for member in members {
            let token = member.refresh_token.as_ref().map_or("", ExposeSecret::expose_secret);
            let fields = [("grant_type", "refresh_token"), ("refresh_token", token)];
            match issuer.tokens(&config.client_id, secret.expose_secret(), &fields).await {
                Ok(tokens) => {
                    failures = 0;
                    let mut tenant = self.store.tenant(self.org).await?;
                    tenant.note_refresh(member, tokens.refresh_token.as_deref()).await?;
                    tenant.commit().await?;
                }
                Err(IssuerError::InvalidGrant(reason)) => self.suspend(member, &reason).await?,
                Err(IssuerError::Other(cause)) => self.alert(&cause).await?,
                Err(IssuerError::Unreachable(cause)) => {
                    self.alert(&cause).await?;
                    failures += 1;
                    if failures == MAX_FAILURES {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    async fn suspend(&self, member: &Vouched, reason: &str) -> Result<()> {
        let mut tenant = self.store.tenant(self.org).await?;
        if tenant.suspend(member).await? {
            let entry = NewAuditEntry {
                actor: "single sign-on",
                face: "worker",
                operation: "suspend_member",
                project: None,
                subject: member.email.as_deref().unwrap_or_default(),
                before: json!({"suspended": false}),
                after: json!({"suspended": true, "reason": reason}),
            };
            tenant.audit(entry).await?;
        }
        tenant.commit().await
    }

    /// Once a day.
    async fn alert(&self, cause: &str) -> Result<()> {
        tracing::warn!(organisation = %self.org.0, cause, "an identity provider cannot be asked");
        let text = format!(
            "The identity provider cannot be asked who has left, so nobody is suspended: {cause}."
        );
        let mut tenant = self.store.tenant(self.org).await?;
        tenant
            .raise_alert(&format!("sign-on {}", Utc::now().date_naive()), "sign_on", &text)
            .await?;
        tenant.commit().await
    }
}
