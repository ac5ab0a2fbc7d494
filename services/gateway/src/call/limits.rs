//! How much of a subscription's limits is used, as the headers of an answer tell.

use http::HeaderMap;
use proxium_backend::Limit;

pub(super) fn in_headers(headers: &HeaderMap) -> Vec<Limit> {
    let number = |name: String| {
        let number: f64 = headers.get(name)?.to_str().ok()?.trim().parse().ok()?;
        (number.is_finite() && number >= 0.0).then_some(number)
    };
    let of_anthropic = |(name, window_minutes): (&str, u32)| {
        let fraction = number(format!("anthropic-ratelimit-unified-{name}-utilization"))?;
        let resets_at = number(format!("anthropic-ratelimit-unified-{name}-reset"))? as i64;
        Some(Limit {
            window_minutes,
            used_percent: (fraction.min(100.0) * 10_000.0).round() / 100.0,
            resets_at,
        })
    };
    let of_codex = |name: &str| {
        Some(Limit {
            used_percent: number(format!("x-codex-{name}-used-percent"))?,
            window_minutes: number(format!("x-codex-{name}-window-minutes"))? as u32,
            resets_at: number(format!("x-codex-{name}-reset-at"))? as i64,
        })
    };
    let anthropic = [("5h", 5 * 60), ("7d", 7 * 24 * 60)].map(of_anthropic);
    let codex = ["primary", "secondary"].map(of_codex);
    anthropic.into_iter().chain(codex).flatten().filter(|limit| limit.window_minutes > 0).collect()
}
