//! opencode. `OPENCODE_CONFIG_CONTENT` wins over its files, and gives each provider a new address.

use std::path::{Path, PathBuf};

use proxium_gateway::{CHATGPT_URL, OPENAI_URL};
use serde_json::{Value, json};
use url::Url;

use super::config::{Syntax, checkout_of, merge};
use super::{Account, Bypass, Setup, SignIn, network, window};
use crate::upstreams::ANTHROPIC_URL;

const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";
const FILE_NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
const MANAGED_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/opencode"
} else {
    "/etc/opencode"
};
/// Each with the variable that its SDK reads, and its default address.
const BUILT_IN: [(&str, &str, &str); 2] =
    [("anthropic", "ANTHROPIC_BASE_URL", ANTHROPIC_URL), ("openai", "OPENAI_BASE_URL", OPENAI_URL)];
/// The packages of other providers that speak one of Proxium's formats.
const PACKAGES: [&str; 3] = ["@ai-sdk/anthropic", "@ai-sdk/openai", "@ai-sdk/openai-compatible"];

pub(super) fn route(setup: &mut Setup) -> Result<(), Bypass> {
    let (config, routed) = route_providers(setup);
    let model = setup.launch.arguments.last_value(&["-m", "--model"]);
    let provider = model
        .as_deref()
        .or(config["model"].as_str())
        .and_then(|model| Some(model.split_once('/')?.0));
    setup.launch.config = config.clone();
    setup.launch.model = config["model"].as_str().map(str::to_owned);
    setup.launch.has_unrouted_model =
        provider.is_some_and(|provider| !routed.iter().any(|name| name == provider));
    let names = routed.join(", ");
    let remedy = "To add another, give it `npm` and `options.baseURL` in opencode.json.";
    setup.launch.notices.extend(match provider {
        _ if setup.launch.arguments.has(&["attach", "--attach"]) => {
            return Err(Bypass(
                "the server that it attaches to makes the calls. Start that under Proxium"
                    .to_owned(),
            ));
        }
        Some(_) if !setup.launch.has_unrouted_model => None,
        Some(provider) => Some(format!(
            "opencode's provider {provider} bypasses the router, which has only {names}. {remedy}"
        )),
        None => {
            Some(format!("opencode's providers other than {names} bypass the router. {remedy}"))
        }
    });
    network::route(setup)
}

/// For a program that may start opencode in turn. A fault in opencode's files is none of that program's concern.
pub(super) fn route_if_started(setup: &mut Setup) {
    route_providers(setup);
    if !std::mem::take(&mut setup.doubts).is_empty() {
        setup.launch.added_variables.remove(CONTENT);
    }
}

/// Returns opencode's configuration, and the providers that now call the router.
fn route_providers(setup: &mut Setup) -> (Value, Vec<String>) {
    let mut config = Value::Null;
    for file in config_files(setup) {
        merge(&mut config, setup.read(&file, Syntax::Jsonc));
    }
    let written = setup.variables.get(CONTENT).unwrap_or_default().to_owned();
    let mut content = setup.parse(&written, Syntax::Jsonc, CONTENT);
    merge(&mut config, content.clone());
    let mut managed = Value::Null;
    for name in FILE_NAMES {
        merge(&mut managed, setup.read(&Path::new(MANAGED_FOLDER).join(name), Syntax::Jsonc));
    }
    let logins = read_logins(setup);
    let has_remote_config =
        logins.as_object().into_iter().flatten().any(|(_, login)| login["type"] == "wellknown");
    if has_remote_config || !config["providers"].is_null() {
        setup.doubts.push(
            "opencode has providers in a remote configuration, or under `providers`".to_owned(),
        );
    }

    let speaks_a_format =
        |provider: &Value| provider["npm"].as_str().is_some_and(|npm| PACKAGES.contains(&npm));
    let others = config["provider"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, provider)| speaks_a_format(provider));
    let others = others
        .map(|(name, _)| name.as_str())
        .filter(|name| BUILT_IN.iter().all(|(known, ..)| known != name));
    let mut routed = Vec::new();
    for name in BUILT_IN.map(|(name, ..)| name).into_iter().chain(others) {
        if !managed["provider"][name].is_null() {
            setup.doubts.push(format!("the files in {MANAGED_FOLDER} set up its provider {name}"));
        }
        if let Some(url) = upstream_of(setup, name, &config["provider"][name], &logins[name]) {
            let sign_in = sign_in(setup, name, &config["provider"][name], &logins[name]);
            setup
                .launch
                .accounts
                .extend(sign_in.map(|sign_in| Account { sign_in, upstream: Some(url.clone()) }));
            setup.launch.providers.push((name.to_owned(), url.clone()));
            merge(
                &mut content,
                json!({"provider": {name: {"options": {"baseURL": setup.base_url_for(url)}}}}),
            );
            routed.push(name.to_owned());
        }
    }
    if let Some(plugin) = setup.choose_window(|tokens, _| window::for_opencode(tokens, &config)) {
        match setup.write_plugin(&plugin) {
            Ok(address) => {
                let mut plugins = content["plugin"].as_array().cloned().unwrap_or_default();
                plugins.push(address.into());
                merge(&mut content, json!({"plugin": plugins}));
            }
            Err(error) => setup.launch.notices.push(format!(
                "--window changes nothing, since its plugin cannot be written: {error}."
            )),
        }
    }
    setup.set_variable(CONTENT, content.to_string());
    (config, routed)
}

/// `None` for a provider that is not set up.
fn sign_in(setup: &Setup, name: &str, provider: &Value, login: &Value) -> Option<SignIn> {
    let has_variable = setup.variables.get(&format!("{}_API_KEY", name.to_uppercase())).is_some();
    match login["type"].as_str() {
        Some("oauth") => Some(SignIn::Subscription),
        Some(_) => Some(SignIn::ApiKey),
        None if has_variable || !provider["options"]["apiKey"].is_null() => Some(SignIn::ApiKey),
        None => provider.is_object().then_some(SignIn::None),
    }
}

/// From the weakest to the strongest.
fn config_files(setup: &Setup) -> Vec<PathBuf> {
    let variables = &setup.variables;
    let arguments = &setup.launch.arguments;
    let in_folder = |folder: PathBuf| FILE_NAMES.map(|name| folder.join(name));
    let own = variables
        .get("XDG_CONFIG_HOME")
        .map_or_else(|| setup.home.join(".config"), PathBuf::from)
        .join("opencode");
    let mut files = vec![own.join("config.json")];
    files.extend(in_folder(own));
    files.extend(variables.get("OPENCODE_CONFIG").map(PathBuf::from));
    if !variables.is_true("OPENCODE_DISABLE_PROJECT_CONFIG") {
        let first_word =
            arguments.words().next().filter(|word| Path::new(word).is_dir()).map(str::to_owned);
        let project =
            setup.folder.join(arguments.last_value(&["--dir"]).or(first_word).unwrap_or_default());
        let project = project.canonicalize().unwrap_or(project);
        let outermost = checkout_of(&project).unwrap_or(Path::new("/"));
        let upward: Vec<&Path> =
            project.ancestors().take_while(|folder| folder.starts_with(outermost)).collect();
        files.extend(upward.iter().rev().flat_map(|folder| in_folder(folder.to_path_buf())));
        files.extend(upward.iter().flat_map(|folder| in_folder(folder.join(".opencode"))));
    }
    files.extend(in_folder(setup.home.join(".opencode")));
    files.extend(
        variables
            .get("OPENCODE_CONFIG_DIR")
            .into_iter()
            .flat_map(|folder| in_folder(folder.into())),
    );
    files
}

fn read_logins(setup: &mut Setup) -> Value {
    if let Some(written) = setup.variables.get("OPENCODE_AUTH_CONTENT").map(str::to_owned) {
        return setup.parse(&written, Syntax::Json, "OPENCODE_AUTH_CONTENT");
    }
    let data = setup
        .variables
        .get("XDG_DATA_HOME")
        .map_or_else(|| setup.home.join(".local/share"), PathBuf::from);
    setup.read(&data.join("opencode/auth.json"), Syntax::Json)
}

/// Where opencode alone would send a provider's calls.
fn upstream_of(setup: &mut Setup, name: &str, provider: &Value, login: &Value) -> Option<Url> {
    let built_in = BUILT_IN.into_iter().find(|(known, ..)| *known == name);
    if built_in.is_some() && setup.forced_upstream.is_some() {
        return setup.forced_upstream.clone();
    }
    let configured = provider["options"]["baseURL"].as_str().map(|url| with_variables(setup, url));
    let configured = configured.filter(|url| !url.is_empty());
    let mut models = provider["models"].as_object().into_iter().flatten();
    if configured.is_none() && models.any(|(_, model)| !model["provider"]["api"].is_null()) {
        // One address for the provider would replace each model's own.
        return None;
    }
    let by_default =
        || built_in.map(|(_, variable, default)| setup.variables.get(variable).unwrap_or(default));
    let written =
        configured.or_else(|| provider["api"].as_str().or_else(by_default).map(str::to_owned))?;
    let written = match written.trim_end_matches('/') {
        url if name == "openai" && login["type"] == "oauth" && url.ends_with("/v1") => CHATGPT_URL,
        "https://api.anthropic.com" => ANTHROPIC_URL,
        url => url,
    };
    setup.parse_url(written, &format!("the baseURL of opencode's provider {name}"))
}

/// Fills in each `{env:NAME}`.
fn with_variables(setup: &Setup, text: &str) -> String {
    let mut parts = text.split("{env:");
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for (name, rest) in parts.map(|part| part.split_once('}').unwrap_or((part, ""))) {
        filled.extend([setup.variables.get(name).unwrap_or_default(), rest]);
    }
    filled
}
