//! Runs ahead of the program, to find the calls that can start.
//!
//! Each pass runs the program from its top with the results that have arrived. A result that has not is an unknown
//! value, and a statement that needs one is passed over. The pass ends at the first barrier. The scout only guesses:
//! the broker decides, so a wrong guess wastes a read and nothing else.

use std::collections::VecDeque;

use tokio_util::sync::CancellationToken;

use crate::Registry;
use crate::analysis::{Analysis, Decision};
use crate::broker::{Broker, Occurrences, Request, State};
use crate::sandbox::{Purpose, Sandbox};

pub(crate) struct Scout {
    sandbox: Sandbox,
    is_compiled: bool,
}

impl Scout {
    pub(crate) fn new(registry: &Registry, cancel: CancellationToken) -> Result<Self, String> {
        Ok(Self { sandbox: Sandbox::new(Purpose::Scout, registry, cancel)?, is_compiled: false })
    }

    pub(crate) fn learn(&mut self, analysis: &Analysis) {
        let tools: Vec<String> = analysis.sites.iter().map(|site| site.tool.clone()).collect();
        self.is_compiled = self
            .sandbox
            .compile(&analysis.scout)
            .and_then(|()| self.sandbox.tell("learn", (tools,)))
            .is_ok();
    }

    /// `draws` are the program's own readings of the clock and of chance. Returns `None` where the pass ends early.
    pub(crate) fn pass(
        &mut self,
        analysis: &Analysis,
        registry: &Registry,
        draws: &[f64],
        broker: &mut Broker,
    ) -> Option<()> {
        self.is_compiled.then_some(())?;
        draws.clone_into(&mut self.sandbox.mailbox.borrow_mut().draws);
        self.sandbox.start().ok()?;
        let mut epoch = 0;
        let mut met = Occurrences::default();
        let mut answers = VecDeque::new();
        for turn in 0.. {
            for issued in self.sandbox.take_issued() {
                // A halt comes as a call of no tool.
                let flags = *registry.get(&issued.tool)?;
                let site =
                    issued.place.parse().ok().and_then(|index: usize| analysis.sites.get(index));
                let at = site
                    .filter(|site| site.admission.decision != Decision::Refuse)
                    .map(|site| site.bytes.start);
                let request = Request { tool: issued.tool, arguments: issued.arguments, epoch };
                answers.push_back(match &broker.guess(request, flags, at, &mut met)?.state {
                    State::Answered(answer) => Some(answer.clone()),
                    State::Running if flags.side_effect_free => None,
                    _ => return None,
                });
                epoch += usize::from(!flags.side_effect_free);
            }
            match answers.pop_front()? {
                Some(answer) => self.sandbox.settle(turn, &answer).ok()?,
                None => self.sandbox.tell("doubt", (turn,)).ok()?,
            }
        }
        Some(())
    }
}
