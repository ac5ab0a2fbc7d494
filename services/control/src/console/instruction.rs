//! The instruction's page.

use askama::Template;
use proxium_engine::plan::{Score, Standing, Variant};
use proxium_pages::show::{Count, Moment};

use super::frame::Frame;
use super::visit::Visit;
use super::{Shown, render};
use crate::operations::instruction::{History, ReadInstruction};

#[derive(Template)]
#[template(path = "instruction.html")]
struct Page<'a> {
    frame: Frame<'a>,
    history: History,
}

pub(super) async fn page(visit: Visit) -> Shown {
    render(&Page {
        frame: visit.frame().await?,
        history: visit.read::<ReadInstruction>(&[]).await?,
    })
}

impl Page<'_> {
    fn variant(score: &Score) -> String {
        match score.variant {
            Variant::Withdraw(kind) => format!("Without {kind}"),
            Variant::MaxEntries(limit) => format!("Entry limit {limit}"),
        }
    }

    fn cut(score: &Score) -> String {
        match score.tokens_in_force.checked_sub(score.tokens) {
            Some(saved) => saved.share_of(score.tokens_in_force),
            None => "costs more".to_owned(),
        }
    }

    fn standing(score: &Score) -> &'static str {
        match score.standing {
            Standing::Promoted => "Won, and was promoted",
            Standing::Outdone => "Won, but another was cheaper",
            Standing::CutTooSmall => "Lost: cuts under 10%",
            Standing::TooFewSelections => "Lost: under 100 selections",
            Standing::Imprecise => "Lost: precision under 99%",
        }
    }
}
