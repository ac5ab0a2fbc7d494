//! Whether planned arguments fit their tool's JSON Schema, at a bounded cost.
//!
//! A general validator can take exponential time on a schema of 2 KB. This one pays for each step from a budget.
//! When that runs out, or a schema has a keyword that is not checked here, nothing fits.

use std::cmp::Ordering;

use regex_lite::RegexBuilder;
use serde_json::{Map, Number, Value};

use crate::budget::Budget;

pub(super) const MAX_SCHEMA_BYTES: usize = 16 * 1024;
/// For all the calls of one entry. A step is about one value or eight bytes looked at.
pub(super) const MAX_STEPS: usize = 1_000_000;
const MAX_DEPTH: usize = 64;
/// A search takes at most a step for each state of the pattern and each byte of the text.
const MAX_PATTERN_STATES: usize = 2048;
const BYTES_PER_STATE: usize = 32;
/// These constrain a value in ways that are not checked here. Any other unknown keyword is an annotation.
const UNCHECKED: [&str; 11] = [
    "$dynamicRef",
    "$recursiveRef",
    "additionalItems",
    "contains",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "patternProperties",
    "prefixItems",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// `schema` is JSON text.
pub fn fits_schema(schema: &str, args: &Value) -> bool {
    fits(schema, args, &Budget::of(MAX_STEPS))
}

pub(super) fn fits(schema: &str, args: &Value, budget: &Budget) -> bool {
    let affordable = schema.len() <= MAX_SCHEMA_BYTES && budget.spend(schema.len()).is_some();
    let root: Option<Value> = affordable.then(|| serde_json::from_str(schema).ok()).flatten();
    root.is_some_and(|root| Check { root: &root, budget }.value(&root, args, 0) == Some(true))
}

/// Each method gives `None` if it cannot tell. That is not `false`, which `not` would turn into a pass.
struct Check<'a> {
    root: &'a Value,
    budget: &'a Budget,
}

impl Check<'_> {
    fn value(&self, schema: &Value, value: &Value, depth: usize) -> Option<bool> {
        self.budget.spend(1)?;
        match schema {
            Value::Bool(accepts) => Some(*accepts),
            // Below an `$id`, references would start from another root.
            Value::Object(keywords)
                if depth < MAX_DEPTH && (depth == 0 || !keywords.contains_key("$id")) =>
            {
                self.all(keywords, |(keyword, operand)| {
                    self.keyword(keyword, operand, schema, value, depth + 1)
                })
            }
            _ => None,
        }
    }

    fn keyword(
        &self,
        keyword: &str,
        operand: &Value,
        schema: &Value,
        value: &Value,
        depth: usize,
    ) -> Option<bool> {
        let matches = |schema: &Value| self.value(schema, value, depth);
        match keyword {
            _ if UNCHECKED.contains(&keyword) => None,
            "$ref" => {
                let pointer = operand.as_str()?.strip_prefix('#')?;
                self.budget.spend(pointer.len())?;
                matches(self.root.pointer(pointer)?)
            }
            "type" => {
                let names = operand.as_array().map_or(std::slice::from_ref(operand), Vec::as_slice);
                Some(self.count(names, |name| has_type(value, name.as_str()?))? > 0)
            }
            "const" => self.equal(operand, value),
            "enum" => {
                Some(self.count(operand.as_array()?, |allowed| self.equal(allowed, value))? > 0)
            }
            "allOf" => self.all(operand.as_array()?, matches),
            "anyOf" => Some(self.count(operand.as_array()?, matches)? > 0),
            "oneOf" => Some(self.count(operand.as_array()?, matches)? == 1),
            "not" => Some(!matches(operand)?),
            "if" => schema
                .get(if matches(operand)? { "then" } else { "else" })
                .map_or(Some(true), matches),
            _ => match value {
                Value::Object(members) => self.object(keyword, operand, schema, members, depth),
                Value::Array(items) => self.array(keyword, operand, items, depth),
                Value::String(text) => self.string(keyword, operand, text),
                Value::Number(number) => in_range(keyword, operand, number),
                Value::Bool(_) | Value::Null => Some(true),
            },
        }
    }

    fn object(
        &self,
        keyword: &str,
        operand: &Value,
        schema: &Value,
        members: &Map<String, Value>,
        depth: usize,
    ) -> Option<bool> {
        let pay_for = |name: &str| self.budget.spend(name.len() / 8);
        match keyword {
            "required" => self.all(operand.as_array()?, |name| {
                let name = name.as_str()?;
                pay_for(name).map(|()| members.contains_key(name))
            }),
            "properties" => self.all(operand.as_object()?, |(name, own)| {
                pay_for(name)?;
                members.get(name).map_or(Some(true), |member| self.value(own, member, depth))
            }),
            // Which members are additional would depend on patterns.
            "additionalProperties" if schema.get("patternProperties").is_some() => None,
            "additionalProperties" => self.all(members, |(name, member)| {
                pay_for(name)?;
                if schema["properties"].get(name).is_some() {
                    Some(true)
                } else {
                    self.value(operand, member, depth)
                }
            }),
            "propertyNames" => self.all(members, |(name, _)| {
                pay_for(name)?;
                self.value(operand, &Value::from(name.as_str()), depth)
            }),
            "minProperties" => Some(members.len() as u64 >= operand.as_u64()?),
            "maxProperties" => Some(members.len() as u64 <= operand.as_u64()?),
            _ => Some(true),
        }
    }

    fn array(&self, keyword: &str, operand: &Value, items: &[Value], depth: usize) -> Option<bool> {
        match keyword {
            "items" => self.all(items, |item| self.value(operand, item, depth)),
            "minItems" => Some(items.len() as u64 >= operand.as_u64()?),
            "maxItems" => Some(items.len() as u64 <= operand.as_u64()?),
            "uniqueItems" if operand.as_bool()? => {
                self.all(items.iter().enumerate(), |(place, item)| {
                    self.all(&items[..place], |earlier| Some(!self.equal(earlier, item)?))
                })
            }
            _ => Some(true),
        }
    }

    fn string(&self, keyword: &str, operand: &Value, text: &str) -> Option<bool> {
        let characters = || self.budget.spend(text.len() / 8).map(|()| text.chars().count() as u64);
        match keyword {
            "minLength" => Some(characters()? >= operand.as_u64()?),
            "maxLength" => Some(characters()? <= operand.as_u64()?),
            "pattern" => {
                let pattern = operand.as_str()?;
                self.budget.spend(pattern.len() + MAX_PATTERN_STATES * (text.len() + 8))?;
                // This engine cannot backtrack, and its `\d` and `\w` are ASCII, as JSON Schema's are.
                let regex = RegexBuilder::new(pattern)
                    .size_limit(MAX_PATTERN_STATES * BYTES_PER_STATE)
                    .build();
                Some(regex.ok()?.is_match(text))
            }
            _ => Some(true),
        }
    }

    fn equal(&self, left: &Value, right: &Value) -> Option<bool> {
        self.budget.spend(left.as_str().map_or(0, str::len) / 8)?;
        match (left, right) {
            (Value::Number(left), Value::Number(right)) => Some(compare(left, right)?.is_eq()),
            (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
                self.all(left.iter().zip(right), |(left, right)| self.equal(left, right))
            }
            (Value::Object(left), Value::Object(right)) if left.len() == right.len() => {
                self.all(left, |(name, left)| {
                    self.budget.spend(name.len() / 8)?;
                    right.get(name).map_or(Some(false), |right| self.equal(left, right))
                })
            }
            _ => Some(left == right),
        }
    }

    fn all<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        holds: impl Fn(T) -> Option<bool>,
    ) -> Option<bool> {
        for item in items {
            self.budget.spend(1)?;
            if !holds(item)? {
                return Some(false);
            }
        }
        Some(true)
    }

    fn count(&self, items: &[Value], holds: impl Fn(&Value) -> Option<bool>) -> Option<usize> {
        self.budget.spend(items.len())?;
        items.iter().map(|item| holds(item).map(usize::from)).sum()
    }
}

fn has_type(value: &Value, name: &str) -> Option<bool> {
    Some(match name {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        _ => return None,
    })
}

fn in_range(keyword: &str, operand: &Value, number: &Number) -> Option<bool> {
    let order = || compare(number, operand.as_number()?);
    Some(match keyword {
        "minimum" => order()?.is_ge(),
        "maximum" => order()?.is_le(),
        "exclusiveMinimum" => order()?.is_gt(),
        "exclusiveMaximum" => order()?.is_lt(),
        // Fractions have no exact remainder.
        "multipleOf" => number.as_i64()?.checked_rem(operand.as_i64()?)? == 0,
        _ => true,
    })
}

fn compare(left: &Number, right: &Number) -> Option<Ordering> {
    match left.as_i128().zip(right.as_i128()) {
        Some((left, right)) => Some(left.cmp(&right)),
        None => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn any_value() -> impl Strategy<Value = Value> {
        let leaves =
            vec![json!(null), json!(true), json!(0), json!(2), json!(2.5), json!("a"), json!("bé")];
        prop::sample::select(leaves).prop_recursive(2, 6, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::btree_map("[ab]", inner, 0..3).prop_map(|members| json!(members)),
            ]
        })
    }

    fn any_schema() -> impl Strategy<Value = Value> {
        let leaves = json!([true, false, {"type": "integer"}, {"type": ["string", "null"]}, {"enum": ["a", 2, [0]]},
            {"const": 2.0}, {"minimum": 2}, {"exclusiveMaximum": 2}, {"minLength": 2}, {"pattern": "^b.$"},
            {"required": ["a"]}, {"maxItems": 1}, {"uniqueItems": true}, {"minProperties": 1}]);
        prop::sample::select(leaves.as_array().unwrap().clone()).prop_recursive(3, 12, 2, |inner| {
            (inner.clone(), inner, 0..8_usize).prop_map(|(first, second, shape)| {
                json!([{"allOf": [first, second]}, {"anyOf": [first, second]}, {"oneOf": [first, second]},
                    {"not": first}, {"if": first, "then": second}, {"items": first}, {"propertyNames": first},
                    {"properties": {"a": first}, "additionalProperties": second}])[shape]
                    .take()
            })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_agrees_with_a_full_validator(schema in any_schema(), value in any_value()) {
            prop_assert_eq!(jsonschema::is_valid(&schema, &value), fit(schema, value));
        }
    }

    fn fit(schema: Value, args: Value) -> bool {
        fits_schema(&schema.to_string(), &args)
    }

    #[test]
    fn a_schema_that_would_take_exponential_time_fits_nothing() {
        let wrap = |inner: Value| json!({"allOf": [inner], "unevaluatedProperties": false, "properties": {"p": {}}});
        assert!(!fit((0..30).fold(json!({}), |inner, _| wrap(inner)), json!({"p": 1})));

        let doubling = |levels: usize| {
            let twice = |level: usize| json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", level + 1)}); 2]});
            let definitions: Vec<Value> = (0..levels).map(twice).chain([json!({})]).collect();
            json!({"$ref": "#/$defs/0", "$defs": definitions})
        };
        assert!(fit(doubling(5), json!(1)) && !fit(doubling(30), json!(1)));
        assert!(!fit(json!({"$ref": "#"}), json!(1)));
    }

    #[test]
    fn what_cannot_be_checked_does_not_pass_by_being_negated() {
        assert!(fit(json!({"not": {"type": "string"}}), json!([1])));
        assert!(!fit(json!({"not": {"contains": {"type": "string"}}}), json!([1])));
    }

    #[test]
    fn patterns_are_checked_unless_they_are_too_many_or_too_large() {
        let all = |count: usize, pattern: &str| json!({"allOf": vec![json!({"pattern": pattern}); count]});
        assert!(
            fit(all(16, "^a"), json!("a"))
                && !fit(all(16, "^a"), json!("b"))
                && !fit(all(100, "^a"), json!("a"))
        );
        assert!(
            fit(all(1, "^a(.b){0,200}$"), json!("a"))
                && !fit(all(1, "^a(.b){0,5000}$"), json!("a"))
        );
    }
}
