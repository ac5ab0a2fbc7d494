//! Edits a JSON or TOML text, and leaves its comments and layout as they are.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::agent::Syntax;

pub(super) enum Action<'a> {
    Set(&'a Value),
    Remove,
    Append(&'a Value),
    /// With no `hook`, the whole group goes.
    RemoveHook {
        group: usize,
        hook: Option<usize>,
    },
}

pub(super) fn edit(
    syntax: Syntax,
    text: &str,
    path: &[String],
    action: Action<'_>,
) -> Result<String, String> {
    let body = text.trim_start_matches('\u{feff}');
    let mark = &text[..text.len() - body.len()];
    let edited = path.split_last().and_then(|(name, parents)| match syntax {
        Syntax::Toml => edit_toml(body, parents, name, action),
        Syntax::Json | Syntax::Jsonc => edit_json(body, parents, name, action),
    });
    edited
        .map(|body| format!("{mark}{body}"))
        .ok_or_else(|| format!("`{}` has an unexpected shape", path.join(".")))
}

fn edit_json(text: &str, parents: &[String], name: &str, action: Action<'_>) -> Option<String> {
    let root = CstRootNode::parse(text, &ParseOptions::default()).ok()?;
    let object = parents.iter().try_fold(root.object_value_or_create()?, |object, parent| {
        object.object_value_or_create(parent)
    })?;
    match (action, object.get(name)) {
        (Action::Set(value), Some(present)) => present.set_value(json_input(value)),
        (Action::Set(value), None) => drop(object.append(name, json_input(value))),
        (Action::Remove, present) => present?.remove(),
        (Action::Append(value), _) => {
            drop(object.array_value_or_create(name)?.append(json_input(value)))
        }
        (Action::RemoveHook { group, hook }, _) => {
            let group = object.array_value(name)?.elements().into_iter().nth(group)?;
            match hook {
                None => group.remove(),
                Some(hook) => {
                    let hooks = group.as_object()?.array_value("hooks")?;
                    hooks.elements().into_iter().nth(hook)?.remove();
                }
            }
        }
    }
    Some(root.to_string())
}

fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(name, value)| (name.clone(), json_input(value))).collect(),
        ),
    }
}

/// It sets only texts and whole numbers.
fn edit_toml(text: &str, parents: &[String], name: &str, action: Action<'_>) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for parent in parents {
        table = table.entry(parent).or_insert(Item::Table(Table::new())).as_table_like_mut()?;
    }
    match action {
        Action::Set(value) => {
            let mut new = value
                .as_str()
                .map(toml_edit::Value::from)
                .or(value.as_i64().map(toml_edit::Value::from))?;
            let item = table.entry(name).or_insert(Item::None);
            if let Some(old) = item.as_value() {
                new.decor_mut().clone_from(old.decor());
            }
            *item = Item::Value(new);
        }
        Action::Remove => drop(table.remove(name)),
        Action::Append(_) | Action::RemoveHook { .. } => return None,
    }
    let edited = document.to_string();
    Some(if text.contains("\r\n") {
        edited.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        edited
    })
}
