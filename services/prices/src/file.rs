//! The file of `--prices`: a JSON object from a model's name to the fields of `set_price`.

use std::collections::BTreeMap;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use proxium_engine::ledger::Price;
use serde_json::{Map, Value};

const FIELDS: [&str; 5] = ["input", "cache_read", "cache_write", "output", "cache_write_1h"];
const MAX_RATE: f64 = 1_000_000.0;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BadPriceFile {
    #[error("it must be a JSON object from model names to prices, of at most 16 MB: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("the price of `{model}` {problem}")]
    Price { model: String, problem: String },
}

/// By model, in lower case.
pub fn read_price_file(file: impl Read) -> Result<BTreeMap<String, Price>, BadPriceFile> {
    let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(file.take(MAX_BYTES));
    let models: Map<String, Value> = serde_json::from_reader(std::io::BufReader::new(text))?;
    let mut prices = BTreeMap::new();
    for (model, fields) in models {
        let bad = |problem: String| BadPriceFile::Price {
            model: model.escape_debug().to_string(),
            problem,
        };
        if prices.insert(model.trim().to_lowercase(), price(&fields).map_err(bad)?).is_some() {
            return Err(bad("is given twice".to_owned()));
        }
    }
    Ok(prices)
}

fn price(fields: &Value) -> Result<Price, String> {
    let known = FIELDS.join(", ");
    let fields = fields.as_object().ok_or_else(|| format!("must be an object with: {known}"))?;
    if let Some(unknown) =
        fields.keys().find(|name| !FIELDS.contains(&name.as_str()) && *name != "model")
    {
        return Err(format!(
            "has the field `{}`, which is not one of: {known}",
            unknown.escape_debug()
        ));
    }
    let optional = |name: &str| {
        let Some(value) = fields.get(name).filter(|value| !value.is_null()) else {
            return Ok(None);
        };
        let rate = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let rate = rate.filter(|rate| (0.0..=MAX_RATE).contains(rate));
        rate.map(Some).ok_or_else(|| {
            format!("needs `{name}` as dollars for a million tokens, from 0 to {MAX_RATE}")
        })
    };
    let rate = |name: &str| optional(name)?.ok_or_else(|| format!("lacks `{name}`"));
    Ok(Price::from_usd(
        rate("input")?,
        rate("cache_read")?,
        rate("cache_write")?,
        rate("output")?,
        optional("cache_write_1h")?,
    ))
}
