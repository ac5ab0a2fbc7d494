//! The first real call after some skips says whether each was right.

use crate::agents::tool_failed;
use crate::savers::plan::regret::{disowns, is_auth_or_overload};
use crate::savers::plan::{Expected, Matcher, Regret, UnjudgedSkip, Verdict};
use crate::wire::{Answer, Ending, Request};

#[derive(Debug)]
pub(super) struct Judging {
    skips: Vec<Judged>,
    /// The last skip's request had `safeguards`, and this one has none.
    pub(super) lost_safeguards: bool,
}

#[derive(Debug)]
struct Judged {
    /// Its verdict, but for the regret.
    verdict: Verdict,
    calls: Vec<Expected>,
}

impl Judging {
    pub(super) fn begin(request: &Request<'_>, skips: &[UnjudgedSkip]) -> Self {
        let was_in_auto_mode = skips.last().is_some_and(|skip| skip.in_auto_mode);
        Self {
            skips: skips.iter().map(|skip| Judged::new(request, skip)).collect(),
            lost_safeguards: was_in_auto_mode && !request.safeguards.is_set(),
        }
    }

    /// None if the call ended in a way that says nothing about a skip. The retry then judges.
    pub(super) fn verdicts(
        &self,
        answer: &Answer,
        matcher: &Matcher<'_>,
        was_repaired: bool,
    ) -> Vec<Verdict> {
        let on_the_last = match answer.ending {
            _ if self.skips.is_empty() => return Vec::new(),
            _ if self.lost_safeguards => Some(Regret::SafeguardsLost),
            _ if was_repaired => Some(Regret::ProviderError),
            Ending::Failed(status) if !is_auth_or_overload(status) => Some(Regret::ProviderError),
            Ending::Failed(_) | Ending::Broken => return Vec::new(),
            Ending::Complete | Ending::Truncated => {
                disowns(&answer.text).then_some(Regret::Disowned)
            }
        };
        let verdicts = self.skips.iter().enumerate().map(|(place, skip)| {
            let is_last = place + 1 == self.skips.len();
            let repeated = skip
                .calls
                .iter()
                .any(|call| matcher.find(call).is_ok())
                .then_some(Regret::Repeated);
            Verdict { regret: on_the_last.filter(|_| is_last).or(repeated), ..skip.verdict.clone() }
        });
        verdicts.collect()
    }
}

impl Judged {
    fn new(request: &Request<'_>, skip: &UnjudgedSkip) -> Self {
        let results = request.history.turns.iter().rev().flat_map(|turn| &turn.results);
        let mut own_results =
            results.filter(|result| skip.calls.iter().any(|(id, ..)| result.call_id.is(id)));
        let calls = skip.calls.iter().map(|(_, tool, args)| Expected {
            tool: tool.clone(),
            ..Expected::new(request, &tool.to_string(), args)
        });
        let verdict = Verdict {
            after: skip.after,
            pair: skip.pair.clone(),
            regret: None,
            tool_failed: own_results.any(tool_failed),
            credit: skip.credit,
            assumed_credit: skip.assumed_credit,
        };
        Self { verdict, calls: calls.collect() }
    }
}
