//! Claude Code. The `env` of its settings files wins over the environment, and `--settings` over those files.

use std::io::Write;
use std::path::{Path, PathBuf};

use proxium_engine::agents::CLAUDE_HINTS_VARIABLE;
use proxium_engine::window::claude_hook;
use proxium_gateway::is_anthropic_login;
use serde_json::{Map, Value, json};

use super::config::{Syntax, checkout_of, merge, variables_in};
use super::{Account, Bypass, Setup, SignIn, network, window};
use crate::upstreams::ANTHROPIC_URL;

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
const SETTINGS_FLAG: [&str; 1] = ["--settings"];
const MANAGED_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

/// Each makes Claude Code call a cloud, in that cloud's own protocol.
const CLOUD_SWITCHES: [&str; 6] = [
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
];
/// With these, it connects in a way that the router cannot take over.
const OWN_CONNECTION: [&str; 2] = ["CLAUDE_CODE_CLIENT_CERT", "ANTHROPIC_UNIX_SOCKET"];

/// One settings file, or the value of `--settings`.
struct Layer {
    source: String,
    kind: Kind,
    settings: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    User,
    /// It comes with the repository, and counts only once the user trusts that.
    Project,
    Flag,
    /// An administrator's, which wins over everything.
    Managed,
}

impl Layer {
    fn variables(&self) -> impl Iterator<Item = (&String, String)> {
        variables_in(&self.settings["env"])
    }

    fn sets(&self, name: &str) -> bool {
        self.settings["env"].get(name).is_some()
    }
}

pub(super) fn route(setup: &mut Setup) -> Result<(), Bypass> {
    let layers = read_layers(setup)?;
    let is_hosted = setup.variables.is_true("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST");
    for layer in &layers {
        let applies =
            |name: &str| !(is_hosted && (name == BASE_URL || CLOUD_SWITCHES.contains(&name)));
        let variables = layer.variables().filter(|(name, _)| applies(name));
        setup.variables.0.extend(variables.map(|(name, value)| (name.clone(), value)));
    }
    let configured = layers.iter().rev().find_map(|layer| layer.settings["model"].as_str());
    setup.launch.model = setup.variables.get("ANTHROPIC_MODEL").or(configured).map(str::to_owned);
    if let Some(switch) = CLOUD_SWITCHES.into_iter().find(|name| setup.variables.is_true(name)) {
        setup.launch.accounts.push(Account { sign_in: SignIn::Cloud, upstream: None });
        return Err(Bypass(format!(
            "{switch} is on, and Proxium does not speak that cloud's protocol. Turn it off to use Anthropic's API"
        )));
    }
    if let Some(name) = OWN_CONNECTION.into_iter().find(|name| setup.variables.get(name).is_some())
    {
        return Err(Bypass(format!(
            "{name} is set, and the router cannot connect in that way. Unset it if you can"
        )));
    }
    if setup.forced_upstream.is_none() {
        let own = setup
            .variables
            .get(BASE_URL)
            .map(|root| format!("{}/v1", root.trim().trim_end_matches('/')));
        if let Some(url) = setup.parse_url(own.as_deref().unwrap_or(ANTHROPIC_URL), BASE_URL) {
            let account = Account { sign_in: sign_in(setup, &layers), upstream: Some(url.clone()) };
            setup.launch.accounts.push(account);
            setup.launch.upstreams.anthropic = url;
        }
    }
    network::route(setup)?;
    if setup.variables.get(CLAUDE_HINTS_VARIABLE).is_none() {
        setup.set_variable(CLAUDE_HINTS_VARIABLE, "1".to_owned());
    }
    let has_window = set_window(setup, &layers);
    win_over(setup, layers, has_window)
}

/// With its flag, `/autocompact` still wins in the session. Returns whether a window was set.
fn set_window(setup: &mut Setup, layers: &[Layer]) -> bool {
    let tokens = setup.choose_window(|tokens, setup| {
        let of_flag =
            json!({"autoCompactWindow": setup.launch.arguments.last_value(&[window::CLAUDE_FLAG])});
        window::for_claude(
            tokens,
            layers.iter().map(|layer| &layer.settings).chain([&of_flag]),
            &setup.variables,
        )
    });
    if let Some(tokens) = tokens {
        setup.launch.arguments.add_last(&[window::CLAUDE_FLAG], tokens.to_string());
    }
    tokens.is_some()
}

/// A key wins over a login.
fn sign_in(setup: &Setup, layers: &[Layer]) -> SignIn {
    let is_set = |name: &str| layers.iter().any(|layer| !layer.settings[name].is_null());
    let own_folder = setup
        .variables
        .get("CLAUDE_CONFIG_DIR")
        .map_or_else(|| setup.home.join(".claude"), PathBuf::from);
    if setup.variables.get("ANTHROPIC_AUTH_TOKEN").is_some_and(is_anthropic_login) {
        return SignIn::Subscription;
    }
    let has_key =
        setup.variables.first_of(&["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"]).is_some();
    if has_key || is_set("apiKeyHelper") || is_set("primaryApiKey") {
        SignIn::ApiKey
    } else if is_set("oauthAccount")
        || setup.variables.get("CLAUDE_CODE_OAUTH_TOKEN").is_some()
        || own_folder.join(".credentials.json").exists()
    {
        SignIn::Subscription
    } else {
        SignIn::None
    }
}

/// From the weakest to the strongest.
fn read_layers(setup: &mut Setup) -> Result<Vec<Layer>, Bypass> {
    let own_folder = setup.variables.get("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    let state_file = own_folder.as_ref().unwrap_or(&setup.home).join(".claude.json");
    let own_folder = own_folder.unwrap_or_else(|| setup.home.join(".claude"));
    let sources = setup.launch.arguments.last_value(&["--setting-sources"]);
    let is_loaded = |source: &str| {
        sources.as_ref().is_none_or(|list| list.split(',').any(|name| name.trim() == source))
    };

    let mut files = vec![(Kind::User, state_file)];
    files.extend(is_loaded("user").then(|| (Kind::User, own_folder.join("settings.json"))));
    // In the home folder, the project's file is the user's own.
    let kind = if setup.folder.join(".claude") == own_folder { Kind::User } else { Kind::Project };
    files.extend(is_loaded("project").then(|| (kind, setup.folder.join(".claude/settings.json"))));
    if is_loaded("local") {
        let folders = [
            Some(setup.folder.clone()),
            main_checkout(&setup.folder).filter(|root| *root != setup.folder),
        ];
        files.extend(
            folders
                .into_iter()
                .flatten()
                .map(|folder| (Kind::Project, folder.join(".claude/settings.local.json"))),
        );
    }
    let mut layers: Vec<Layer> =
        files.into_iter().map(|(kind, path)| read_file(setup, kind, &path)).collect();
    check_trust(setup, &layers)?;

    layers.extend(setup.launch.arguments.last_value(&SETTINGS_FLAG).map(|given| {
        match is_inline(&given) {
            true => {
                let source = SETTINGS_FLAG[0].to_owned();
                Layer {
                    settings: setup.parse(&given, Syntax::Json, &source),
                    source,
                    kind: Kind::Flag,
                }
            }
            false => read_file(setup, Kind::Flag, Path::new(&given)),
        }
    }));
    let drop_ins = std::fs::read_dir(Path::new(MANAGED_FOLDER).join("managed-settings.d"))
        .into_iter()
        .flatten();
    let mut managed: Vec<PathBuf> = drop_ins.flatten().map(|entry| entry.path()).collect();
    managed.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    managed.sort();
    managed.insert(0, Path::new(MANAGED_FOLDER).join("managed-settings.json"));
    layers.extend(managed.iter().map(|path| read_file(setup, Kind::Managed, path)));
    Ok(layers)
}

fn is_inline(settings: &str) -> bool {
    settings.trim_start().starts_with('{')
}

fn read_file(setup: &mut Setup, kind: Kind, path: &Path) -> Layer {
    Layer { source: path.display().to_string(), kind, settings: setup.read(path, Syntax::Json) }
}

/// A worktree shares the local settings of the checkout that it was made from.
fn main_checkout(folder: &Path) -> Option<PathBuf> {
    let checkout = checkout_of(folder)?;
    let link = std::fs::read_to_string(checkout.join(".git")).unwrap_or_default();
    let main = link.strip_prefix("gitdir: ").and_then(|path| path.split_once("/.git/worktrees/"));
    Some(main.map_or_else(|| checkout.to_owned(), |(main, _)| checkout.join(main)))
}

/// Claude Code asks before it lets a repository choose where calls go, so the router must not follow it sooner.
fn check_trust(setup: &Setup, layers: &[Layer]) -> Result<(), Bypass> {
    let trusts = |folder: &Path| {
        let project =
            layers.first().map(|state| &state.settings["projects"][&*folder.to_string_lossy()]);
        project.is_some_and(|project| project["hasTrustDialogAccepted"] == true)
    };
    // Trust in a folder does not reach into a repository below it.
    let outermost = checkout_of(&setup.folder).unwrap_or(Path::new("/"));
    let mut folders = setup.folder.ancestors().take_while(|folder| folder.starts_with(outermost));
    if setup.launch.arguments.has(&["-p", "--print"]) || folders.any(trusts) {
        return Ok(());
    }
    let steers_calls = |name: &str| {
        let name = name.to_uppercase();
        name == BASE_URL || name == "NODE_EXTRA_CA_CERTS" || name.ends_with("_PROXY")
    };
    let mut of_project = layers.iter().filter(|layer| layer.kind == Kind::Project);
    match of_project.find(|layer| layer.variables().any(|(name, _)| steers_calls(name))) {
        None => Ok(()),
        Some(Layer { source, .. }) => Err(Bypass(format!(
            "{source} says where calls go, and you have not trusted this folder yet. If you do, start again"
        ))),
    }
}

/// Repeats in `--settings` each of the router's variables that a settings file would override, and adds the window's hook.
fn win_over(setup: &mut Setup, layers: Vec<Layer>, has_window: bool) -> Result<(), Bypass> {
    let mut overridden = Map::new();
    for name in [BASE_URL].into_iter().chain(network::NO_PROXY) {
        let strongest = layers.iter().rfind(|layer| layer.sets(name));
        let Some((layer, value)) = strongest.zip(setup.launch.added_variables.get(name)) else {
            continue;
        };
        let already_fits =
            name != BASE_URL && layer.settings["env"][name].to_string().contains("127.0.0.1");
        if layer.kind == Kind::Managed && !already_fits {
            return Err(Bypass(format!(
                "the managed settings in {} set {name}. Ask your administrator",
                layer.source
            )));
        }
        overridden.insert(name.to_owned(), json!(value));
    }
    if overridden.is_empty() && !has_window {
        return Ok(());
    }
    // Only the last `--settings` counts, so it must hold the user's own too.
    let own = layers.into_iter().find(|layer| layer.kind == Kind::Flag);
    let own_file =
        own.as_ref().map(|layer| layer.source.clone()).filter(|source| source != SETTINGS_FLAG[0]);
    let mut settings = own.map(|layer| layer.settings).unwrap_or_default();
    merge(&mut settings, json!({"env": overridden}));
    if has_window {
        let mut hooks = settings["hooks"]["PreCompact"].as_array().cloned().unwrap_or_default();
        hooks.push(claude_hook());
        merge(&mut settings, json!({"hooks": {"PreCompact": hooks}}));
    }
    match own_file {
        None => setup.launch.arguments.add_last(&SETTINGS_FLAG, settings.to_string()),
        Some(source) => pass_as_file(setup, &settings, &source)?,
    }
    Ok(())
}

/// A file can hold keys, which every user of the machine could read on a command line.
fn pass_as_file(setup: &mut Setup, settings: &Value, source: &str) -> Result<(), Bypass> {
    if settings["permissions"].to_string().replace("(//", "").contains("(/") {
        return Err(Bypass(format!(
            "{source} has rules with paths relative to itself, which a copy would lose. Start them with // instead"
        )));
    }
    let written = tempfile::Builder::new().suffix(".json").tempfile().and_then(|mut file| {
        file.write_all(settings.to_string().as_bytes())?;
        Ok(file)
    });
    let file = written
        .map_err(|error| Bypass(format!("a copy of {source} cannot be written: {error}")))?;
    setup.launch.arguments.add_last(&SETTINGS_FLAG, file.path());
    setup.launch.files.push(file);
    Ok(())
}
