//! Codex. Only the address of its provider is changed: its login, sessions and web search all hang on the provider.

use std::path::{Path, PathBuf};

use proxium_gateway::{CHATGPT_URL, OPENAI_URL};
use serde_json::{Value, json};

use super::config::{Syntax, merge};
use super::{Account, Bypass, Setup, SignIn, codex_sessions, network, window};

const CONFIG_FLAG: [&str; 2] = ["-c", "--config"];
const BUILT_IN: &str = "openai";
/// A stored session can be resumed only on the provider that it was made on, so this name must stay.
const OWN_PROVIDER: &str = "proxium";
pub(crate) const SYSTEM_CONFIG: &str = "/etc/codex/config.toml";
const MANAGED_CONFIG: &str = "/etc/codex/managed_config.toml";

pub(super) fn route(setup: &mut Setup) -> Result<(), Bypass> {
    if let Some(flag) = ["--oss", "--remote", "--cloud"]
        .into_iter()
        .find(|flag| setup.launch.arguments.has(&[flag]))
    {
        return Err(Bypass(format!(
            "with {flag}, its calls do not follow its configuration. Leave that flag out"
        )));
    }
    let codex_home =
        setup.variables.get("CODEX_HOME").map_or_else(|| setup.home.join(".codex"), PathBuf::from);
    let config = read_config(setup, &codex_home)?;
    let login = read_login(setup, &codex_home, &config);
    setup.launch.model = config["model"].as_str().map(str::to_owned);
    let mut provider = config["model_provider"].as_str().unwrap_or(BUILT_IN).to_owned();
    let resumed =
        codex_sessions::provider_of_resumed(&setup.launch.arguments, &codex_home, &setup.folder);
    // Codex's built-in provider would ask for a login, and not take a key from the environment.
    let key_variable = ["CODEX_API_KEY", "OPENAI_API_KEY"]
        .into_iter()
        .find(|name| setup.variables.get(name).is_some());
    let key_variable = key_variable.filter(|_| login == SignIn::None);
    if resumed.as_deref() == Some(OWN_PROVIDER) || (provider == BUILT_IN && key_variable.is_some())
    {
        OWN_PROVIDER.clone_into(&mut provider);
        set(setup, "model_provider", json!(OWN_PROVIDER));
    }

    let defined = &config["model_providers"][&provider];
    if provider == BUILT_IN {
        let base_url = route_to(setup, &config["openai_base_url"], &config, login)?;
        set(setup, "openai_base_url", json!(base_url));
    } else if defined.is_object() && defined["aws"].is_null() && !provider.contains('.') {
        let login = if defined["requires_openai_auth"] == true { login } else { SignIn::ApiKey };
        let base_url = route_to(setup, &defined["base_url"], &config, login)?;
        set(setup, &format!("model_providers.{provider}.base_url"), json!(base_url));
    } else if provider == OWN_PROVIDER {
        let base_url = match key_variable.filter(|_| config["openai_base_url"].is_null()) {
            Some(_) => {
                let upstream = Some(setup.launch.upstreams.openai.clone());
                setup.launch.accounts.push(Account { sign_in: SignIn::ApiKey, upstream });
                format!("{}/v1", setup.router)
            }
            None => route_to(setup, &config["openai_base_url"], &config, login)?,
        };
        define_own_provider(setup, &base_url, key_variable);
    } else {
        return Err(Bypass(format!(
            "the address of its provider `{provider}` cannot be replaced. Define one with a base_url in config.toml"
        )));
    }
    if let Some(limit) = setup.choose_window(|tokens, _| window::for_codex(tokens, &config)) {
        set(setup, window::CODEX_LIMIT, limit);
    }
    network::route(setup)
}

fn set(setup: &mut Setup, key: &str, value: impl std::fmt::Display) {
    setup.launch.arguments.add_last(&CONFIG_FLAG, format!("{key}={value}"));
}

fn define_own_provider(setup: &mut Setup, base_url: &str, key_variable: Option<&str>) {
    let login = key_variable.map_or_else(
        || "requires_openai_auth=true".to_owned(),
        |name| format!(r#"env_key="{name}""#),
    );
    let definition = format!(
        r#"{{name="Proxium",base_url="{base_url}",wire_api="responses",supports_standalone_web_search=true,{login}}}"#
    );
    set(setup, &format!("model_providers.{OWN_PROVIDER}"), definition);
}

/// A project's own `.codex/config.toml` is left out, since Codex takes no provider or address from it.
fn read_config(setup: &mut Setup, codex_home: &Path) -> Result<Value, Bypass> {
    let arguments = setup.launch.arguments.clone();
    let mut files = vec![PathBuf::from(SYSTEM_CONFIG)];
    files.extend(
        (!arguments.has(&["--ignore-user-config"])).then(|| codex_home.join("config.toml")),
    );
    files.extend(
        arguments
            .last_value(&["-p", "--profile"])
            .map(|name| codex_home.join(format!("{name}.config.toml"))),
    );
    let mut config = Value::Null;
    for file in files {
        merge(&mut config, setup.read(&file, Syntax::Toml));
    }
    for (_, assignment) in arguments.values(&CONFIG_FLAG) {
        let Some((key, written)) = assignment.split_once('=') else { continue };
        let parsed = Syntax::Toml
            .parse(&format!("value = {written}"))
            .map(|mut table| table["value"].take());
        let value = parsed.unwrap_or_else(|_| json!(written.trim().trim_matches(['"', '\''])));
        merge(&mut config, key.trim().rsplit('.').fold(value, |inner, name| json!({name: inner})));
    }
    let managed = setup.read(Path::new(MANAGED_CONFIG), Syntax::Toml);
    if ["model_provider", "model_providers", "openai_base_url"]
        .iter()
        .any(|key| !managed[key].is_null())
    {
        return Err(Bypass(format!(
            "{MANAGED_CONFIG} chooses its provider. Ask your administrator"
        )));
    }
    merge(&mut config, managed);
    Ok(config)
}

/// Codex takes `CODEX_API_KEY` only when it runs without a terminal, and never takes `OPENAI_API_KEY`.
fn read_login(setup: &mut Setup, codex_home: &Path, config: &Value) -> SignIn {
    if setup.variables.get("CODEX_API_KEY").is_some()
        && setup.launch.arguments.has(&["exec", "e", "review"])
    {
        return SignIn::ApiKey;
    }
    let in_keyring =
        matches!(config["cli_auth_credentials_store"].as_str(), Some("keyring" | "auto"));
    if in_keyring || setup.variables.get("CODEX_ACCESS_TOKEN").is_some() {
        return SignIn::Hidden;
    }
    let stored = setup.read(&codex_home.join("auth.json"), Syntax::Json);
    match stored["auth_mode"].as_str() {
        _ if stored.is_null() => SignIn::None,
        Some("apikey") => SignIn::ApiKey,
        None if stored["OPENAI_API_KEY"].is_string() => SignIn::ApiKey,
        _ if stored["tokens"].is_object() => SignIn::Subscription,
        _ => SignIn::Hidden,
    }
}

/// Returns the base URL that leads, through the router, to where the provider's calls would have gone.
fn route_to(
    setup: &mut Setup,
    configured: &Value,
    config: &Value,
    login: SignIn,
) -> Result<String, Bypass> {
    if let Some(url) = setup.forced_upstream.clone() {
        return Ok(setup.base_url_for(url));
    }
    let chatgpt = config["chatgpt_base_url"].as_str().map(|url| url.trim_end_matches('/'));
    let own_chatgpt = chatgpt.filter(|url| *url != "https://chatgpt.com/backend-api");
    let written = match (configured.as_str().filter(|url| !url.is_empty()), own_chatgpt, login) {
        (Some(url), ..) => url.to_owned(),
        // The gateway tells a ChatGPT login by its header, so this also holds for one that is made later.
        (None, None, _) | (None, Some(_), SignIn::ApiKey) => OPENAI_URL.to_owned(),
        (None, Some(url), SignIn::Subscription) => format!("{url}/codex"),
        (None, Some(_), _) => {
            return Err(Bypass(
                "it has a chatgpt_base_url, and its login cannot be read. Give --upstream"
                    .to_owned(),
            ));
        }
    };
    let Some(url) = setup.parse_url(&written, "the base URL in Codex's configuration") else {
        return Ok(String::new());
    };
    if setup.variables.get("OPENAI_BASE_URL").is_some() && url != setup.launch.upstreams.openai {
        let notice = "Codex ignores OPENAI_BASE_URL, so its calls do not go there. To send them there, give --upstream.";
        setup.launch.notices.push(notice.to_owned());
    }
    let upstream = match login {
        SignIn::Subscription if written == OPENAI_URL => CHATGPT_URL.parse().ok(),
        SignIn::Hidden if written == OPENAI_URL => None,
        _ => Some(url.clone()),
    };
    setup.launch.accounts.push(Account { sign_in: login, upstream });
    Ok(setup.base_url_for(url))
}
