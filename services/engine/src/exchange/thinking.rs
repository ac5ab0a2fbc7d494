//! Which of a history's thinking blocks the provider still gets. A repair or a mark leaves some out for good.

use crate::conversation::Repairs;
use crate::keys::Key;
use crate::wire::{Request, Thinking};

pub(super) struct ThinkingBlocks<'a>(Vec<Block<'a>>);

struct Block<'a> {
    turn: usize,
    thinking: Thinking<'a>,
    is_kept: bool,
}

impl<'a> ThinkingBlocks<'a> {
    pub(super) fn of(request: &Request<'a>, repairs: &Repairs, by_marks: &[u64]) -> Self {
        let is_kept = |block: &Thinking<'_>| {
            by_marks.is_empty() || by_marks.binary_search(&Key::of_thinking(block).short()).is_err()
        };
        let mut blocks = Vec::new();
        for (turn, answer) in request.history.turns.iter().enumerate() {
            blocks.extend(answer.thinking.iter().map(|block| Block {
                turn,
                thinking: *block,
                is_kept: is_kept(block),
            }));
        }
        let place_of =
            |last: Key| blocks.iter().rposition(|block| Key::of_thinking(&block.thinking) == last);
        if let Some(last) = repairs.thinking_dropped_through.and_then(place_of) {
            blocks[..=last].iter_mut().for_each(|block| block.is_kept = false);
        }
        Self(blocks)
    }

    pub(super) fn first_kept_turn(&self) -> Option<usize> {
        self.0.iter().find(|block| block.is_kept).map(|block| block.turn)
    }

    pub(super) fn keeps_a_signature(&self) -> bool {
        self.0.iter().any(|block| block.is_kept && block.thinking.signature.is_filled())
    }

    pub(super) fn last_key(&self) -> Option<Key> {
        self.0.last().map(|block| Key::of_thinking(&block.thinking))
    }

    pub(super) fn dropped(self) -> impl Iterator<Item = Thinking<'a>> {
        self.0.into_iter().filter(|block| !block.is_kept).map(|block| block.thinking)
    }
}
