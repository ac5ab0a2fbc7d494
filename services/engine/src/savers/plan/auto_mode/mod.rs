//! Which reads can skip while Claude Code is in auto mode.
//!
//! In auto mode each request has `safeguards`, and the provider gives a verdict on each call of its answer.
//! A skip has no verdict, and Proxium never makes one up. Claude Code runs such a call if its own rules pass
//! it. Any other call with no verdict turns auto mode's checks off for the session, behind a blocking notice.

mod shell;

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::Expected;
use crate::agents::{MAX_FOLDER_BYTES, working_folder};
use crate::wire::{Json, Request};

/// Gives a path with its links resolved, if the agent's files can be seen from here and it exists.
pub(crate) type Resolve<'a> = &'a dyn Fn(&Path) -> Option<PathBuf>;

/// Whether Claude Code runs all of these calls with no verdict.
pub(super) fn need_no_verdict(
    request: &Request<'_>,
    calls: &[Expected],
    resolve: Resolve<'_>,
) -> bool {
    let Some(context) = classifier_context(request.safeguards) else { return false };
    let Some(workspace) = Workspace::of(request, context) else { return false };
    calls.iter().all(|call| {
        let is_inside = |argument: &str| match &call.args[argument] {
            Value::Null => true,
            path => path.as_str().is_some_and(|path| workspace.has(path)),
        };
        match call.tool.to_string().as_str() {
            "Read" => call.args["file_path"].is_string() && is_inside("file_path"),
            "Grep" => is_inside("path") && is_inside("glob"),
            "Glob" => is_inside("path") && is_inside("pattern"),
            "Bash" => {
                let line = call.args["command"].as_str().unwrap_or_default();
                let stays_inside =
                    |word: &str| workspace.has(word) && !workspace.hides(word, resolve);
                !wants_shell_checked(context)
                    && shell::operands(line)
                        .is_some_and(|words| words.iter().all(|word| stays_inside(word)))
            }
            _ => false,
        }
    })
}

/// What Claude Code tells the check about its session. `None` if it asks for any check but the known one.
fn classifier_context(safeguards: Json<'_>) -> Option<Json<'_>> {
    let mut checks = safeguards.items();
    let check = checks.next().filter(|check| check.get("type").is("dangerous_tool_use"))?;
    let context = check.get("classifier_context");
    let is_known_version = matches!(context.get("v").raw(), "" | "1");
    (checks.next().is_none() && is_known_version).then_some(context)
}

/// A verdict can deny a shell read, so a user who has tightened the check gets one for every command.
fn wants_shell_checked(context: Json<'_>) -> bool {
    let own_rules = context.get("auto_mode");
    let mode = context.get("permission_mode");
    context.get("classify_all_shell").is_true()
        || context.get("restricted").is_true()
        || context
            .get("trusted_directories")
            .get("block_reads_outside_working_directories")
            .is_true()
        || ["soft_deny", "hard_deny", "environment"]
            .iter()
            .any(|list| own_rules.get(list).is_filled())
        || (mode.is_set() && !mode.is("auto"))
}

struct Workspace {
    /// The agent's working folder.
    root: PathBuf,
    /// Where its shell is now, which relative paths start from.
    current: PathBuf,
}

impl Workspace {
    fn of(request: &Request<'_>, context: Json<'_>) -> Option<Self> {
        let path = |value: Json<'_>| value.is_string().then(|| PathBuf::from(&*value.text()));
        let stated = path(context.get("trusted_directories").get("primary").get("path"));
        let root = stated.or_else(|| working_folder(request))?;
        let current = path(context.get("live_cwd")).unwrap_or_else(|| root.clone());
        let is_usable = root.is_absolute()
            && current.starts_with(&root)
            && current.as_os_str().len() <= MAX_FOLDER_BYTES;
        is_usable.then_some(Self { root, current })
    }

    fn has(&self, path: &str) -> bool {
        let whole = self.current.join(path);
        !path.trim_start().starts_with('~')
            && !path.starts_with(char::is_whitespace)
            && whole.starts_with(&self.root)
            && whole.components().all(|part| part != Component::ParentDir)
    }

    /// Whether a shell word names a dotfile, where secrets are kept, or a link that leads out of the folder.
    fn hides(&self, word: &str, resolve: Resolve<'_>) -> bool {
        let whole = self.current.join(word);
        let inside = whole.strip_prefix(&self.root).unwrap_or(&whole).to_string_lossy();
        // After a colon, git names a file of a commit.
        let is_dotfile = inside.split(['/', ':']).any(|name| name.starts_with('.') && name != ".");
        let resolved = resolve(&whole).zip(resolve(&self.root));
        is_dotfile || resolved.is_some_and(|(target, root)| !target.starts_with(root))
    }
}
