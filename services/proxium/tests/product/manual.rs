//! The manual's reference tables, against the product.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;
use serde_json::Value;

use crate::support::*;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn page(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

fn found(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// Flags and variables.
pub(crate) fn flags_in(text: &str) -> BTreeSet<String> {
    found(r"(--[a-z][a-z-]+|PROXIUM_[A-Z][A-Z_]+)", text)
}

pub(crate) fn help_of_each_command() -> BTreeMap<String, String> {
    let (mut all, mut unread) = (BTreeMap::new(), vec!["proxium".to_owned()]);
    while let Some(command) = unread.pop() {
        let words: Vec<&str> = command.split(' ').skip(1).collect();
        let help = succeed(proxium(&words).arg("--help").env_clear());
        let listed =
            help.split("\n\n").find(|part| part.starts_with("Commands:")).unwrap_or_default();
        let inner = found(r"(?m)^  ([a-z-]+)", listed).into_iter().filter(|name| name != "help");
        unread.extend(inner.map(|name| format!("{command} {name}")));
        all.insert(command, help);
    }
    all
}

#[test]
fn the_configuration_page_has_every_flag_and_variable_and_no_other() {
    let mut real: BTreeSet<String> =
        help_of_each_command().values().flat_map(|help| flags_in(help)).collect();
    real.insert("PROXIUM_PREVIOUS_SECRET".to_owned());
    let documented = flags_in(&page("docs/configuration.md"));
    let differing: Vec<_> = real
        .symmetric_difference(&documented)
        .filter(|flag| !["--help", "--version"].contains(&flag.as_str()))
        .collect();
    assert!(differing.is_empty(), "{differing:?}");
}

#[tokio::test]
async fn the_operations_page_has_every_operation() {
    let deployment = Deployment::shared();
    let openapi =
        client().get(deployment.process.get("url") + "/api/v1/openapi.json").send().await.unwrap();
    let real =
        found(r#""/api/v1/(\w+)""#, &openapi.json::<Value>().await.unwrap()["paths"].to_string());
    let documented = found(r"`(\w+)`", &page("docs/mcp-and-rest.md"));
    assert!(
        real.len() > 20 && real.is_subset(&documented),
        "{:?}",
        real.difference(&documented).collect::<Vec<_>>()
    );
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let pages = std::fs::read_dir(Path::new(ROOT).join("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    for name in pages.filter(|name| name.ends_with(".md")).chain(["README.md".to_owned()]) {
        assert!(
            name == "README.md" || page("README.md").contains(&format!("({name})")),
            "{name} is not listed"
        );
        for link in found(r"\]\(([^):]+)\)", &page(&name)) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let path = if file.is_empty() {
                Path::new(ROOT).join(&name)
            } else {
                Path::new(ROOT).join(&name).with_file_name(file)
            };
            let anchors =
                || found(r"(?m)^#+ (.+)", &page(&path).to_lowercase().replace([',', '`'], ""));
            assert!(
                path.exists()
                    && (anchor.is_empty()
                        || anchors().iter().any(|heading| heading.replace(' ', "-") == anchor)),
                "{name}: {link}"
            );
        }
    }
}

#[test]
fn the_readme_has_the_lines_that_connect_prints() {
    for recipe in proxium_control::agent_recipes(&"http://127.0.0.1:8790".parse().unwrap()) {
        assert!(page("README.md").contains(&recipe.command), "{}", recipe.command);
    }
}
