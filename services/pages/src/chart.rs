//! Charts over time. They are SVG that the style sheet colours, so they follow the theme and need no script.

use std::collections::BTreeMap;

use askama::Template;

use crate::show::{Dollars, Share};

/// The style sheet has a colour for each, and one more for the rest.
const MAX_SERIES: usize = 7;
const COLOURS: [&str; MAX_SERIES + 1] = ["c0", "c1", "c2", "c3", "c4", "c5", "c6", "rest"];
/// Of a column's slot.
const BAR_WIDTH: f64 = 0.7;

/// Places and sizes are in percent, from the top left.
#[derive(Template)]
#[template(path = "parts/chart.html")]
pub struct Chart {
    title: String,
    /// Each name with its CSS class.
    legend: Vec<(String, &'static str)>,
    axis: Axis,
    ticks: Vec<(f64, String)>,
    columns: Vec<Column>,
    /// A dashed line.
    reference: Option<f64>,
}

struct Column {
    label: String,
    /// Shown while the pointer is on it.
    values: String,
    parts: Vec<Part>,
}

struct Part {
    class: &'static str,
    from: f64,
    to: f64,
    title: String,
}

/// It always has zero on it, and ends on round numbers.
struct Axis {
    low: f64,
    high: f64,
    step: f64,
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = values
            .fold((0.0, 0.0), |(low, high): (f64, f64), value| (low.min(value), high.max(value)));
        let rough = if high > low { (high - low) / 4.0 } else { 1.0 };
        let unit = 10f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().find(|times| times * unit >= rough).unwrap_or(10.0) * unit;
        let low = (low / step).floor() * step;
        Self { low, high: ((high / step).ceil() * step).max(low + step), step }
    }

    fn y(&self, value: &f64) -> f64 {
        100.0 * (self.high - value) / (self.high - self.low)
    }

    fn ticks(&self, label: impl Fn(f64) -> String) -> Vec<(f64, String)> {
        let steps = (self.low / self.step).round() as i64..=(self.high / self.step).round() as i64;
        steps
            .rev()
            .map(|steps| steps as f64 * self.step)
            .map(|value| (value, label(value)))
            .collect()
    }
}

impl Chart {
    /// `series` has each name's dollars, with one amount for each label. The largest series get colours of their own.
    pub fn stacked(title: &str, labels: Vec<String>, series: BTreeMap<String, Vec<f64>>) -> Self {
        let mut series: Vec<_> = series.into_iter().collect();
        let size = |amounts: &[f64]| amounts.iter().map(|usd| usd.abs()).sum::<f64>();
        series.retain(|(_, amounts)| size(amounts) > 0.0);
        series.sort_by(|a, b| size(&b.1).total_cmp(&size(&a.1)));
        let names: Vec<String> =
            series.iter().take(MAX_SERIES).map(|(name, _)| name.clone()).collect();
        Self::in_order(title, labels, series.into_iter().collect(), names)
    }

    /// Another stacked chart, in which each name has the colour that it has in this one.
    pub fn alike(
        &self,
        title: &str,
        labels: Vec<String>,
        series: BTreeMap<String, Vec<f64>>,
    ) -> Self {
        let names = self.legend.iter().take(MAX_SERIES).map(|(name, _)| name.clone());
        Self::in_order(title, labels, series, names.collect())
    }

    /// Each of `names` gets a colour, and the other series share the next.
    fn in_order(
        title: &str,
        labels: Vec<String>,
        mut all: BTreeMap<String, Vec<f64>>,
        names: Vec<String>,
    ) -> Self {
        let take = |name: String| all.remove_entry(&name).unwrap_or((name, Vec::new()));
        let mut series: Vec<(String, Vec<f64>)> = names.into_iter().map(take).collect();
        if all.values().flatten().any(|usd| *usd != 0.0) {
            let sums = (0..labels.len())
                .map(|place| all.values().filter_map(|amounts| amounts.get(place)).sum());
            series.push(("all others".to_owned(), sums.collect()));
        }
        let columns = labels.into_iter().enumerate().map(|(place, label)| {
            let amounts = series
                .iter()
                .map(|(name, amounts)| (name, amounts.get(place).copied().unwrap_or(0.0)));
            stack(label, amounts)
        });
        let columns = columns.collect();
        let legend = series.into_iter().map(|(name, _)| name).zip(COLOURS).collect();
        Self::new(title, legend, columns, None, Dollars::dollars)
    }

    /// Each point is a label with a share's lowest, likeliest and highest value. `reference` is another estimate.
    pub fn intervals(title: &str, points: Vec<(String, [f64; 3])>, reference: Option<f64>) -> Self {
        let columns = points.into_iter().map(|(label, [low, share, high])| {
            let values = format!(
                "{}, between {} and {}",
                share.as_percent(),
                low.as_percent(),
                high.as_percent()
            );
            let part = |class, from, to| Part { class, from, to, title: values.clone() };
            Column { label, parts: vec![part("band", low, high), part("c0", share, share)], values }
        });
        let legend = [
            ("Measured", "c0"),
            ("Where the truth very likely is", "band"),
            ("The savers' own estimate", "rest"),
        ];
        let legend = legend.map(|(name, class)| (name.to_owned(), class)).into();
        Self::new(title, legend, columns.collect(), reference, |share| share.as_percent())
    }

    fn new(
        title: &str,
        legend: Vec<(String, &'static str)>,
        columns: Vec<Column>,
        reference: Option<f64>,
        tick: impl Fn(f64) -> String,
    ) -> Self {
        let ends =
            columns.iter().flat_map(|column| &column.parts).flat_map(|part| [part.from, part.to]);
        let axis = Axis::around(ends.chain(reference));
        Self { title: title.to_owned(), legend, ticks: axis.ticks(tick), axis, columns, reference }
    }

    fn slot(&self) -> f64 {
        100.0 / self.columns.len().max(1) as f64
    }

    /// A short series does not get bars as wide as the page.
    fn bar_width(&self) -> f64 {
        (self.slot() * BAR_WIDTH).min(8.0)
    }

    fn slot_x(&self, place: &usize) -> f64 {
        self.slot() * *place as f64
    }

    fn bar_x(&self, place: &usize) -> f64 {
        self.slot_x(place) + (self.slot() - self.bar_width()) / 2.0
    }

    /// A part with no extent is a thin mark.
    fn height(&self, part: &Part) -> f64 {
        if part.from == part.to { 1.5 } else { self.axis.y(&part.from) - self.axis.y(&part.to) }
    }
}

/// Gains go up from zero, and losses down.
fn stack<'a>(label: String, amounts: impl Iterator<Item = (&'a String, f64)>) -> Column {
    let mut top = 0.0;
    let mut bottom = 0.0;
    let mut parts = Vec::new();
    for ((name, usd), class) in amounts.zip(COLOURS).filter(|((_, usd), _)| *usd != 0.0) {
        let from = if usd > 0.0 { top } else { bottom + usd };
        *(if usd > 0.0 { &mut top } else { &mut bottom }) += usd;
        parts.push(Part {
            class,
            from,
            to: from + usd.abs(),
            title: format!("{name}: {}", usd.dollars()),
        });
    }
    Column { label, values: (top + bottom).dollars(), parts }
}

impl askama::filters::HtmlSafe for Chart {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_keeps_losses_below_zero_and_its_axis_ends_on_round_numbers() {
        let series =
            [("a", 7.0), ("b", -1.2), ("c", 2.0)].map(|(name, usd)| (name.to_owned(), vec![usd]));
        let chart = Chart::stacked("Net", vec!["today".to_owned()], series.into());
        let parts: Vec<_> =
            chart.columns[0].parts.iter().map(|part| (part.from, part.to)).collect();
        assert_eq!(parts, [(0.0, 7.0), (7.0, 9.0), (-1.2, 0.0)]);
        assert_eq!(
            chart.ticks.iter().map(|(_, label)| label).collect::<Vec<_>>(),
            ["$10.00", "$5.00", "$0", "−$5.00"]
        );
    }
}
