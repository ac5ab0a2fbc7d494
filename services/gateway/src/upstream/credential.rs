//! Decides which credential a provider gets, and what may travel with it.
//!
//! The rule: what identifies the caller goes only to the host that they meant it for. Every request to a
//! provider gets its headers and query from [`Forwarded::new`], so no path can forget that.

use http::{HeaderMap, HeaderName, HeaderValue, header};
use proxium_backend::{KEY_PREFIX, REPLACED_URL_HEADER, digest};
use proxium_engine::Profile;
use url::Url;

use super::{Auth, CHATGPT_URL, is_hop_header};
use crate::routing::Target;

pub(crate) const API_KEY_HEADER: &str = "x-api-key";

pub(crate) const CHATGPT_ACCOUNT_HEADER: &str = "chatgpt-account-id";

/// A header or query parameter with one of these words in its name holds a secret, or says whose account pays.
const PRIVATE_WORDS: [&str; 20] = [
    "account",
    "apikey",
    "auth",
    "authorization",
    "credential",
    "credentials",
    "fedramp",
    "jwt",
    "key",
    "org",
    "organisation",
    "organization",
    "password",
    "project",
    "secret",
    "sig",
    "signature",
    "tenant",
    "token",
    "workspace",
];
/// An access proxy in front of Proxium adds these. They would let a provider past that proxy.
const ACCESS_PROXY_PREFIXES: [&str; 8] = [
    "cf-access-authenticated-",
    "cf-access-jwt-",
    "x-amzn-oidc-",
    "x-auth-request-",
    "x-goog-authenticated-",
    "x-goog-iap-",
    "x-ms-client-principal",
    "x-ms-token-",
];
/// With these an agent could choose, under the stored credential, who is billed or which guardrails hold.
const CLOUD_PREFIXES: [&str; 3] = ["x-amz", "x-goog-", "x-ms-"];
/// The starts of credentials that only one maker issues.
const ISSUERS: [(&str, Profile); 5] = [
    ("sk-ant-", Profile::Anthropic),
    ("sk-or-", Profile::OpenRouter),
    ("sk-proj-", Profile::OpenAi),
    ("sk-svcacct-", Profile::OpenAi),
    ("sk-admin-", Profile::OpenAi),
];

/// What a provider gets of an agent's headers and query.
pub(crate) struct Forwarded {
    pub(crate) headers: HeaderMap,
    /// Whether the caller's own secrets and account are in them.
    is_callers_own: bool,
}

impl Forwarded {
    pub(crate) fn new(target: &Target, from_agent: &HeaderMap) -> Self {
        let is_callers_own = uses_callers_account(target, from_agent);
        let is_cloud = target.provider.config.profile.is_cloud();
        let is_forwarded = |name: &HeaderName, value: &HeaderValue| {
            let starts_with_any =
                |prefixes: &[&str]| prefixes.iter().any(|prefix| name.as_str().starts_with(prefix));
            let never_goes = is_hop_header(name)
                || is_gateway_key(value)
                || starts_with_any(&ACCESS_PROXY_PREFIXES)
                || (is_cloud && starts_with_any(&CLOUD_PREFIXES));
            !never_goes && (is_callers_own || !is_private(name.as_str()))
        };
        let mut headers = HeaderMap::with_capacity(from_agent.len());
        for (name, value) in from_agent.iter().filter(|(name, value)| is_forwarded(name, value)) {
            headers.append(name, value.clone());
        }
        Self { headers, is_callers_own }
    }

    /// The agent's query, less the parameters that may not go where these headers do.
    pub(crate) fn query(&self, from_agent: &str) -> String {
        let is_forwarded = |parameter: &&str| {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            !value.starts_with(KEY_PREFIX)
                && (self.is_callers_own || !is_private(&name.to_lowercase()))
        };
        from_agent.split('&').filter(is_forwarded).collect::<Vec<_>>().join("&")
    }
}

/// Whether the call goes out under the caller's own account, and not under one that the project has stored.
fn uses_callers_account(target: &Target, from_agent: &HeaderMap) -> bool {
    let provider = &target.provider;
    if !target.may_get_own_credential {
        return false;
    }
    let Ok(url) = Url::parse(&provider.config.base_url) else { return false };
    if is_meant_for_another_host(&url, from_agent) {
        return false;
    }
    own_credentials(from_agent).next().is_some() || matches!(provider.auth, Auth::Absent)
}

fn is_meant_for_another_host(provider: &Url, from_agent: &HeaderMap) -> bool {
    let text = |name: &str| from_agent.get(name).and_then(|value| value.to_str().ok());
    let replaced = text(REPLACED_URL_HEADER).and_then(|url| Url::parse(url).ok());
    // An agent that was pointed at Proxium already names no other host.
    let replaced = replaced.filter(|url| Some(url.authority()) != text("host"));
    if replaced.is_some_and(|url| url.origin() != provider.origin()) {
        return true;
    }
    let maker = Profile::of_host(provider.host_str().unwrap_or_default());
    let is_another_makers = |secret: &str| {
        ISSUERS.iter().any(|(prefix, issuer)| secret.starts_with(prefix) && *issuer != maker)
    };
    let is_misplaced_login =
        from_agent.contains_key(CHATGPT_ACCOUNT_HEADER) && maker != Profile::OpenAi;
    maker != Profile::Generic
        && (is_misplaced_login
            || own_credentials(from_agent).any(|(_, secret)| is_another_makers(secret)))
}

fn own_credentials(headers: &HeaderMap) -> impl Iterator<Item = (&HeaderName, &str)> {
    let own = headers.iter().filter(|(name, value)| is_credential(name) && !is_gateway_key(value));
    own.map(|(name, value)| (name, secret_in(value)))
}

/// A header's value, less any `Bearer`.
pub(crate) fn secret_in(value: &HeaderValue) -> &str {
    let text = value.to_str().unwrap_or_default();
    text.split_once(' ')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or(text, |(_, token)| token)
        .trim()
}

fn is_gateway_key(value: &HeaderValue) -> bool {
    secret_in(value).starts_with(KEY_PREFIX)
}

/// The headers that providers take a credential in.
pub(crate) fn is_credential(name: &HeaderName) -> bool {
    name == header::AUTHORIZATION
        || [API_KEY_HEADER, "api-key", "x-goog-api-key"].contains(&name.as_str())
}

fn is_private(name: &str) -> bool {
    let words = || name.split(['-', '_']);
    let names_a_request = words().any(|word| matches!(word, "cache" | "idempotency"));
    !names_a_request && words().any(|word| PRIVATE_WORDS.contains(&word))
}

pub fn is_anthropic_login(secret: &str) -> bool {
    secret.starts_with("sk-ant-oat") || secret.starts_with("sk-ant-ort")
}

/// What may be remembered of the credential that a provider gets.
pub(crate) struct CredentialSummary {
    pub(crate) fingerprint: u16,
    pub(crate) may_be_login: bool,
    /// The credential is the caller's, and not the project's.
    pub(crate) is_own: bool,
}

impl CredentialSummary {
    pub(crate) fn of(target: &Target, from_agent: &HeaderMap) -> Self {
        let provider = &target.provider;
        let mut passed = Vec::new();
        if uses_callers_account(target, from_agent) {
            passed.extend(own_credentials(from_agent));
        }
        let stored = provider.auth.secrets().first().copied().unwrap_or_default();
        let secret = passed.first().map_or(stored, |(_, own)| own);
        // `Bearer` carries logins and API keys alike, so there only the secret's own form tells.
        let is_api_key = |(name, secret): &(&HeaderName, &str)| {
            !is_anthropic_login(secret)
                && (*name != header::AUTHORIZATION || secret.starts_with("sk-"))
        };
        let is_chatgpt = from_agent.contains_key(CHATGPT_ACCOUNT_HEADER) && !passed.is_empty();
        let [first, second, ..] = digest(secret);
        Self {
            fingerprint: u16::from_be_bytes([first, second]),
            is_own: !passed.is_empty(),
            may_be_login: is_chatgpt
                || provider.config.base_url == CHATGPT_URL
                || is_anthropic_login(secret)
                || !passed.iter().all(is_api_key),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &'static str)]) -> HeaderMap {
        pairs
            .iter()
            .map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)))
            .collect()
    }

    #[test]
    fn a_credential_is_not_for_another_makers_host_or_for_another_than_it_was_set_up_for() {
        let relay = (REPLACED_URL_HEADER, "https://relay.example/anthropic");
        for (host, sent, is_for_another) in [
            ("api.openai.com", vec![("authorization", "Bearer sk-ant-api03-a")], true),
            ("api.anthropic.com", vec![("x-api-key", "sk-proj-a")], true),
            ("openrouter.ai", vec![(CHATGPT_ACCOUNT_HEADER, "1")], true),
            ("api.anthropic.com", vec![relay], true),
            (
                "api.anthropic.com",
                vec![("x-api-key", "sk-ant-api03-a"), (REPLACED_URL_HEADER, "")],
                false,
            ),
            ("api.anthropic.com", vec![relay, ("host", "relay.example")], false),
            ("relay.example", vec![("x-api-key", "sk-ant-api03-a"), relay], false),
        ] {
            let url = format!("https://{host}/v1").parse().unwrap();
            assert_eq!(
                is_meant_for_another_host(&url, &headers(&sent)),
                is_for_another,
                "{host} {sent:?}"
            );
        }
    }

    #[test]
    fn secrets_and_accounts_are_private_and_what_steers_a_cache_is_not() {
        for name in [
            "openai-organization",
            "openai-project",
            "helicone-auth",
            "cf-access-client-secret",
            "api_key",
        ] {
            assert!(is_private(name), "{name}");
        }
        for name in [
            "session-id",
            "x-codex-turn-state",
            "idempotency-key",
            "prompt-cache-key",
            "anthropic-beta",
        ] {
            assert!(!is_private(name), "{name}");
        }
    }
}
