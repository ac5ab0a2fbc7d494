//! Drafts a configuration from the MCP servers that the agents already have.

mod launch;
mod render;
mod setting;
mod settings_files;

use std::collections::BTreeSet;
use std::path::Path;

use futures_util::future::join_all;
use rmcp::model::Tool;

use self::launch::Launch;
use self::settings_files::Entry;
use crate::tools::Offer;

const OWN_SERVER: &str = "it is Proxium's own";

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
    Opencode,
}

pub struct Draft {
    /// The configuration, with every server and tool commented out.
    pub text: String,
    /// The names of the servers in it.
    pub servers: Vec<String>,
    /// A sentence for each file or server that was left out.
    pub notes: Vec<String>,
}

impl Draft {
    /// Starts each server that `agent` has in `folder`, to list its tools. With no agent, it takes
    /// those of all agents.
    pub async fn from_settings(agent: Option<Agent>, home: &Path, folder: &Path) -> Self {
        let (mut entries, mut notes) = settings_files::read_all(agent, home, folder);
        let mut names = BTreeSet::new();
        entries.retain(|entry| {
            let is_first = names.insert(entry.name.clone());
            if !is_first {
                notes.push(left_out(entry, "another agent's server has that name"));
            }
            is_first
        });
        let examined = join_all(entries.iter().map(|entry| examine(entry, home))).await;
        let mut text = render::HEADER.to_owned();
        let mut servers = Vec::new();
        for (entry, outcome) in entries.iter().zip(examined) {
            match outcome {
                Ok((launch, tools)) => {
                    text.push_str(&render::server(entry, &launch, &tools));
                    servers.push(printable(&entry.name));
                }
                Err(why) => notes.push(left_out(entry, &why)),
            }
        }
        Self { text, servers, notes }
    }
}

async fn examine(entry: &Entry, home: &Path) -> Result<(Launch, Vec<Tool>), String> {
    if is_own(entry) {
        return Err(OWN_SERVER.to_owned());
    }
    let launch = Launch::of(entry, home)?;
    let offer = Offer::of(&launch.config()?).await;
    let offer = offer.map_err(|cause| format!("it did not start: {cause}"))?;
    if ["proxium", "proxium-eager"].contains(&offer.server_name.as_str()) {
        return Err(OWN_SERVER.to_owned());
    }
    if offer.tools.is_empty() {
        return Err("it has no tools".to_owned());
    }
    Ok((launch, offer.tools))
}

/// Whether the settings alone show that the server is Proxium's, so that it need not be started.
fn is_own(entry: &Entry) -> bool {
    let runs_eager = |pair: &[&str]| Path::new(pair[0]).ends_with("proxium") && pair[1] == "eager";
    entry.name == "proxium" || entry.command().windows(2).any(runs_eager)
}

fn left_out(entry: &Entry, why: &str) -> String {
    printable(&format!("Left out the server {} of {}: {why}.", entry.name, entry.file.display()))
}

/// A control character could end a comment, or steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
