//! The manual, against the product.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;
use serde_json::Value;

use crate::mcp::Mcp;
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

/// `name (type)`, or its choices in place of the type.
fn argument_in_words(name: &str, schema: &Value, is_required: bool) -> String {
    let kind = match (&schema["enum"], &schema["type"]) {
        (Value::Array(choices), _) => choices
            .iter()
            .filter(|choice| !choice.is_null())
            .map(|choice| format!("`{choice}`"))
            .collect::<Vec<_>>()
            .join(", "),
        (_, Value::Array(kinds)) => kinds
            .iter()
            .filter_map(Value::as_str)
            .filter(|kind| *kind != "null")
            .collect::<Vec<_>>()
            .join(" or "),
        (_, kind) => kind.as_str().unwrap_or("see its schema").to_owned(),
    };
    let description = schema["description"].as_str().unwrap_or_default().replace('\n', " ");
    let line =
        format!("- `{name}` ({kind}{}) {description}", if is_required { "; required" } else { "" });
    line.trim_end().to_owned() + "\n"
}

/// With `RECORD_REFERENCE=1`, it first writes the page.
#[tokio::test]
async fn the_reference_is_what_the_commands_and_the_operations_say_of_themselves() {
    let mut text = "# Reference\n\nThis page is generated from the program. To renew it, run \
        `RECORD_REFERENCE=1 cargo test --test product the_reference`.\n\n## Commands\n"
        .to_owned();
    for (command, help) in help_of_each_command() {
        let lines: Vec<&str> = help.trim_end().lines().map(str::trim_end).collect();
        text += &format!("\n### {command}\n\n```text\n{}\n```\n", lines.join("\n"));
    }
    text += "\n## Operations\n\nEach is the MCP tool `proxium_NAME`, and the REST route `/api/v1/NAME`. \
        `/api/v1/openapi.json` has their schemas and their outputs.\n";
    let app = App::new().await;
    for tool in Mcp::connect(&app.url, &app.token).await.unwrap().0.list_all_tools().await.unwrap()
    {
        let description = tool.description.unwrap_or_default().replace('\n', " ");
        text += &format!("\n### {}\n\n{description}\n\n", tool.name.replace("proxium_", ""));
        let required = tool
            .input_schema
            .get("required")
            .and_then(Value::as_array)
            .cloned()
            .unwrap_or_default();
        for (name, schema) in tool.input_schema["properties"].as_object().unwrap() {
            text += &argument_in_words(name, schema, required.iter().any(|each| each == name));
        }
    }
    if std::env::var_os("RECORD_REFERENCE").is_some() {
        std::fs::write(Path::new(ROOT).join("docs/reference.md"), &text).unwrap();
    }
    assert!(
        page("docs/reference.md") == text,
        "docs/reference.md is not current; its first lines say how to renew it"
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
fn the_manual_has_the_lines_that_connect_prints() {
    for recipe in proxium_control::agent_recipes(&"http://127.0.0.1:8790".parse().unwrap()) {
        assert!(page("docs/connecting-agents.md").contains(&recipe.command), "{}", recipe.command);
    }
}
