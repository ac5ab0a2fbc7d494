//! Checks arguments against an operation's schema, and forgives what pasting does to them.

use serde_json::{Map, Value, json};

use crate::error::{Error, Result};

#[derive(Debug)]
pub(crate) enum Arguments {
    Json(Map<String, Value>),
    /// From a form or a query, where everything is text.
    Text(Vec<(String, String)>),
}

#[derive(Debug)]
pub(crate) struct Parameters {
    pub(crate) schema: Map<String, Value>,
}

impl Parameters {
    pub(super) fn new(mut schema: Map<String, Value>, refuses_project: Option<&str>) -> Self {
        let mut properties =
            schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
        properties.values_mut().for_each(simplify);
        let about = match refuses_project {
            Some(reason) => &format!("Leave it out: {reason}."),
            None => {
                "The project's name or id. Default: the token's own project, else the organisation's first."
            }
        };
        properties.insert(
            "project".to_owned(),
            json!({"type": "string", "maxLength": 64, "description": about}),
        );
        schema.insert("properties".to_owned(), properties.into());
        schema.insert("additionalProperties".to_owned(), false.into());
        Self { schema }
    }

    /// Adds the properties of an object's schema, as optional arguments.
    pub(crate) fn extend(&mut self, object: &Value) {
        for (name, property) in object["properties"].as_object().into_iter().flatten() {
            let mut property = property.clone();
            simplify(&mut property);
            self.schema["properties"][name] = property;
        }
    }

    pub(crate) fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.schema.get("properties").and_then(Value::as_object).into_iter().flatten()
    }

    pub(crate) fn required(&self) -> impl Iterator<Item = &str> {
        self.schema
            .get("required")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    }

    fn property(&self, name: &str) -> Result<&Value> {
        self.properties().find(|(known, _)| *known == name).map(|(_, schema)| schema).ok_or_else(
            || {
                let known: Vec<&str> = self.properties().map(|(name, _)| name.as_str()).collect();
                Error::invalid(
                    &proxium_engine::ledger::label(name),
                    format!("is not an argument; they are: {}", known.join(", ")),
                )
            },
        )
    }

    pub(super) fn check(&self, arguments: Arguments) -> Result<Map<String, Value>> {
        let given = match arguments {
            Arguments::Json(given) => given,
            Arguments::Text(fields) => self.gather(fields)?,
        };
        let mut checked = Map::new();
        for (name, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
            let schema = self.property(&name)?;
            let value = tidy(value, schema);
            // A pasted file has line breaks.
            if has_control_characters(&value) && schema["contentMediaType"].is_null() {
                return Err(Error::invalid(&name, "must not hold control characters"));
            }
            let validator = jsonschema::options().should_validate_formats(true).build(schema);
            if !validator.map_err(|error| Error::internal(error.to_string()))?.is_valid(&value) {
                return Err(Error::invalid(&name, format!("must be {}", describe(schema))));
            }
            checked.insert(name, value);
        }
        match self.required().find(|name| !checked.contains_key(*name)) {
            Some(name) => Err(Error::invalid(
                name,
                format!("is required: {}", describe(self.property(name)?)),
            )),
            None => Ok(checked),
        }
    }

    /// A list is one field given several times, or one with commas or line breaks. Otherwise the last field wins,
    /// and an empty one is left out. So `clear=NAME` is the way to give an empty text. `NAME_percent` gives `NAME_bp`.
    /// `NAME[]` is `NAME`, for a field that would otherwise hide a method of its form from scripts.
    fn gather(&self, fields: Vec<(String, String)>) -> Result<Map<String, Value>> {
        let mut given = Map::new();
        for (name, text) in fields {
            let name = name.trim_end_matches("[]").to_owned();
            let is_list = self.property(&name).is_ok_and(|schema| schema["type"] == "array");
            if name == "clear" {
                given.entry(text).or_insert(json!(""));
            } else if let Some(share) = name.strip_suffix("_percent") {
                let argument = format!("{share}_bp");
                let basis_points = percent(&name, &text, self.property(&argument)?)?;
                given.extend(basis_points.map(|basis_points| (argument, basis_points.into())));
            } else if is_list && let Value::Array(items) = given.entry(&name).or_insert(json!([])) {
                items.extend(
                    text.split([',', '\n']).filter(|item| !item.trim().is_empty()).map(Value::from),
                );
            } else if !text.trim().is_empty() {
                given.insert(name, text.into());
            }
        }
        Ok(given)
    }
}

/// As people write one: `1,000`, `$50`, `.5` or `95%`. A comma that does not group thousands makes it unreadable.
fn typed_number(text: &str) -> Option<f64> {
    let bare = text.trim().trim_start_matches('$').trim_end_matches('%').trim();
    let (whole, fraction) = bare.split_once('.').unwrap_or((bare, ""));
    let is_grouped =
        whole.split(',').skip(1).all(|group| group.len() == 3) && !whole.starts_with([',', '0']);
    let has_stray_comma = fraction.contains(',') || (whole.contains(',') && !is_grouped);
    bare.replace(',', "").parse().ok().filter(|number: &f64| number.is_finite() && !has_stray_comma)
}

/// In basis points. `None` for an empty field.
fn percent(field: &str, text: &str, schema: &Value) -> Result<Option<u64>> {
    if text.trim().is_empty() {
        return Ok(None);
    }
    let most = schema["maximum"].as_f64().unwrap_or_default();
    let basis_points = typed_number(text).map(|percent| percent * 100.0);
    match basis_points
        .filter(|given| (0.0..=most).contains(given) && (given - given.round()).abs() < 1e-6)
    {
        Some(basis_points) => Ok(Some(basis_points.round() as u64)),
        None => Err(Error::invalid(
            field,
            format!("must be a percentage from 0 to {}, with at most two decimals", most / 100.0),
        )),
    }
}

/// An optional argument is one that is left out. Some MCP clients refuse a list of types, or a format
/// that they do not know.
fn simplify(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    if let Some(Value::Array(mut types)) = schema.get("type").cloned() {
        types.retain(|kind| kind != "null");
        // Values of several types are told by their `enum` alone.
        schema.insert(
            "type".to_owned(),
            if types.len() == 1 { types.remove(0) } else { Value::Null },
        );
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    schema.retain(|key, value| !value.is_null() && (key != "format" || value == "uuid"));
    schema.get_mut("items").into_iter().for_each(simplify);
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(simplify);
    }
}

fn tidy(value: Value, schema: &Value) -> Value {
    match (value, schema["type"].as_str().unwrap_or_default()) {
        (Value::Array(items), _) => {
            items.into_iter().map(|item| tidy(item, &schema["items"])).collect()
        }
        (Value::Object(file), "string") if schema["contentMediaType"].is_string() => {
            Value::Object(file).to_string().into()
        }
        (Value::Object(members), _) => members
            .into_iter()
            .map(|(key, value)| (key.clone(), tidy(value, &schema["properties"][&key])))
            .collect(),
        (Value::Number(number), "integer") => match number.as_f64() {
            Some(float) if number.is_f64() && float.fract() == 0.0 => (float as i64).into(),
            _ => number.into(),
        },
        (Value::String(text), "integer" | "number" | "boolean") => {
            let typed = typed_number(&text)
                .map(Value::from)
                .or_else(|| text.trim().parse().ok().map(Value::Bool));
            typed.map_or(text.into(), |value| tidy(value, schema))
        }
        // A map, with `name = value` on each line.
        (Value::String(text), "object") if schema["additionalProperties"].is_object() => {
            let lines = text
                .lines()
                .filter(|line| !line.trim().is_empty())
                .map(|line| line.rsplit_once('='));
            let pairs = lines.map(|pair| {
                pair.map(|(name, value)| {
                    (name.trim().to_owned(), tidy(value.into(), &schema["additionalProperties"]))
                })
            });
            pairs.collect::<Option<Map<_, _>>>().map_or(text.as_str().into(), Value::Object)
        }
        // A route's target: `provider/model`, or `provider/model weight=2`.
        (Value::String(text), "object") => {
            let (target, weight) = text.rsplit_once(" weight=").unzip();
            let names =
                ["provider", "model"].into_iter().zip(target.unwrap_or(&text).splitn(2, '/'));
            tidy(names.chain(weight.map(|weight| ("weight", weight))).collect(), schema)
        }
        (Value::String(text), _) if schema["enum"].is_array() => {
            let text = text.trim().to_lowercase();
            text.parse().map_or(text.into(), Value::Bool)
        }
        (Value::String(text), _) => text.trim().into(),
        (other, _) => other,
    }
}

fn has_control_characters(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(char::is_control),
        Value::Array(items) => items.iter().any(has_control_characters),
        Value::Object(members) => members
            .iter()
            .any(|(name, value)| name.contains(char::is_control) || has_control_characters(value)),
        _ => false,
    }
}

/// The allowed values, in words.
fn describe(schema: &Value) -> String {
    let range = |least: &str, most: &str| match (&schema[least], &schema[most]) {
        (Value::Null, Value::Null) => "any number of".to_owned(),
        (least, Value::Null) => format!("{least} or more"),
        (Value::Null, most) => format!("at most {most}"),
        (least, most) => format!("{least} to {most}"),
    };
    let words = |list: &Value| {
        list.as_array()
            .into_iter()
            .flatten()
            .map(|value| value.to_string().replace('"', ""))
            .collect::<Vec<_>>()
            .join(", ")
    };
    match schema["type"].as_str().unwrap_or_default() {
        _ if schema["enum"].is_array() => format!("one of: {}", words(&schema["enum"])),
        _ if schema["format"] == "uuid" => "an id, as another operation returned it".to_owned(),
        "integer" => format!("a whole number from {}", range("minimum", "maximum")),
        "number" => format!("a number from {}", range("minimum", "maximum")),
        "boolean" => "true or false".to_owned(),
        "array" => {
            format!(
                "a list of {} items, each {}",
                range("minItems", "maxItems"),
                describe(&schema["items"])
            )
        }
        "object" if schema["additionalProperties"].is_object() => format!(
            "a map, or lines of `name = value`, with each value {}",
            describe(&schema["additionalProperties"])
        ),
        "object" => format!("an object with: {}", words(&schema["required"])),
        _ => format!("a text of {} characters", range("minLength", "maxLength")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_people_write_them_and_a_decimal_comma_is_never_guessed_at() {
        let read =
            ["1,000", " $50 ", ".5", "95 %", "$1,234.50", "1,5", "0,500", "1.000,5", "inf", ""]
                .map(typed_number);
        assert_eq!(
            read,
            [
                Some(1000.0),
                Some(50.0),
                Some(0.5),
                Some(95.0),
                Some(1234.5),
                None,
                None,
                None,
                None,
                None
            ]
        );
    }
}
