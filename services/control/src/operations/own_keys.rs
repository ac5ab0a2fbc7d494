//! Keys that members make for themselves.

use proxium_store::{KeyKind, KeyLimits, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::keys::{self, CreateKey, NewKey};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Effect, Operation};

/// Let every member of the project, viewers too, make and replace a gateway key of their own. Keys that were made stay
/// when this is turned off.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetPersonalKeys {
    allowed: Option<bool>,
    /// Whether members may sign their agents in, which needs no key. In a new project they may. Turning it off ends
    /// their sign-ins within an hour.
    sign_in: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct PersonalKeys {
    allowed: bool,
    sign_in: bool,
}

impl Operation for SetPersonalKeys {
    const NAME: &'static str = "set_personal_keys";
    const ACCESS: Access = Access::REPLACE;
    type Output = PersonalKeys;

    async fn run(self, cx: &mut Context<'_>) -> Result<PersonalKeys> {
        let before =
            PersonalKeys { allowed: cx.project.personal_keys, sign_in: cx.project.allows_sign_in };
        let now = PersonalKeys {
            allowed: self.allowed.unwrap_or(before.allowed),
            sign_in: self.sign_in.unwrap_or(before.sign_in),
        };
        (cx.project.personal_keys, cx.project.allows_sign_in) = (now.allowed, now.sign_in);
        cx.tenant.update_project(&cx.project).await?;
        cx.changed("personal keys", before, &now);
        Ok(now)
    }

    fn summary(now: &PersonalKeys) -> String {
        let [keys, sign_in] =
            [now.allowed, now.sign_in].map(|may| if may { "may" } else { "may not" });
        format!("Members {keys} make their own keys, and {sign_in} sign their agents in.")
    }
}

/// Make your own gateway key, where an admin has allowed that. If you have one, it gets a new secret and keeps its
/// limits and its spend. The key is returned this once.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CreateOwnKey {}

impl Operation for CreateOwnKey {
    const NAME: &'static str = "create_own_key";
    const ACCESS: Access = Access { role: Role::Member, effect: Effect::Renew, ..Access::REPLACE };
    type Output = NewKey;

    async fn run(self, cx: &mut Context<'_>) -> Result<NewKey> {
        if !cx.project.personal_keys {
            return Err(Error::Forbidden(
                "an admin has to allow personal keys in this project first".to_owned(),
            ));
        }
        let email =
            cx.who.email.clone().ok_or_else(|| {
                Error::Forbidden("set an address and a password first".to_owned())
            })?;
        let owned = cx.tenant.keys(&cx.project, Some(cx.who.member)).await?;
        // A key that was revoked is renewed too, since that must lift neither its limits nor its spend.
        let Some(own) =
            owned.into_iter().filter(|key| key.kind == KeyKind::Own).max_by_key(|key| key.id)
        else {
            let limits = KeyLimits {
                kind: KeyKind::Own,
                owner: Some(cx.who.member),
                ..KeyLimits::default()
            };
            return keys::create(email.chars().take(64).collect(), &limits, cx).await;
        };
        let key = cx.tenant.replace_key(&cx.project, own.id).await?;
        if own.revoked_at.is_none() {
            cx.require_confirmation(format!(
                "Your key {}, which ends in {}, stops working.",
                own.name, own.hint
            ));
        }
        cx.changed(&own.name, json!({"hint": own.hint}), json!({"hint": key[key.len() - 4..]}));
        Ok(NewKey { id: own.id, name: own.name, key })
    }

    fn summary(new: &NewKey) -> String {
        CreateKey::summary(new)
    }
}
