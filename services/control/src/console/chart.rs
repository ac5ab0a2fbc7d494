//! A bar chart of money over time. It is SVG that the style sheet colours, so it follows the theme.

use askama::Template;
use proxium_pages::show::{Dollars, Moment};
use proxium_store::Window;

use crate::operations::overview::{Figures, Overview};

#[derive(Template)]
#[template(path = "parts/chart.html")]
pub(super) struct Chart {
    title: &'static str,
    bars: Vec<Bar>,
    highest: f64,
    lowest: f64,
    /// Where zero is, in percent from the top.
    baseline: f64,
}

/// Places and sizes are in percent.
struct Bar {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
    when: String,
    usd: f64,
}

impl Chart {
    pub(super) fn new(title: &'static str, overview: &Overview, figure: fn(&Figures) -> Option<f64>) -> Self {
        let values: Vec<f64> =
            overview.series.iter().map(|point| figure(&point.figures).unwrap_or(0.0)).collect();
        let (lowest, highest) =
            values.iter().fold((0.0, 0.0), |(low, high): (f64, f64), usd| (low.min(*usd), high.max(*usd)));
        let scale = if highest > lowest { 100.0 / (highest - lowest) } else { 0.0 };
        let baseline = 100.0 + lowest * scale;
        let slot = 100.0 / values.len().max(1) as f64;
        let bars = overview.series.iter().zip(values).enumerate().map(|(place, (point, usd))| Bar {
            x: slot * (place as f64 + 0.15),
            y: baseline - usd.max(0.0) * scale,
            width: slot * 0.7,
            height: usd.abs() * scale,
            when: match overview.window {
                Window::Hour | Window::Day => point.start.moment().chars().take(16).collect(),
                Window::Week | Window::Month => point.start.day(),
            },
            usd,
        });
        Self { title, bars: bars.collect(), highest, lowest, baseline }
    }
}

impl askama::filters::HtmlSafe for Chart {}
