//! Decides when each call may start, and rewrites the program for the scout.

mod admission;
mod prefix;
mod rewrite;
mod walk;

use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;

pub(crate) use self::admission::Site;
pub use self::admission::{Admission, Class, Decision};
pub(crate) use self::prefix::Prefix;
use crate::Registry;

/// What follows this much of a program is not analysed, so its calls wait their turn.
pub(crate) const MAX_ANALYSED_BYTES: usize = 64 << 10;
/// The parser recurses as deep as a program nests, which can be once for each byte.
const STACK_PER_BYTE: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Analysis {
    pub(crate) sites: Vec<Site>,
    /// The body of the function that the scout runs.
    pub(crate) scout: String,
}

/// `written` is the length of the model's own text; the rest only closes its brackets.
pub(crate) fn analyse(text: &str, written: usize, registry: &Registry) -> Option<Analysis> {
    let stack = (text.len() + 64) * STACK_PER_BYTE;
    stacker::maybe_grow(stack, 2 * stack, || {
        let allocator = Allocator::default();
        let options =
            ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
        // An unfinished program has faults that the parser gets past, such as a `try` with no `catch` yet.
        let parsed = Parser::new(&allocator, text, SourceType::mjs()).with_options(options).parse();
        if parsed.panicked {
            return None;
        }
        let scoping = SemanticBuilder::new().build(&parsed.program).semantic.into_scoping();
        walk::walk(&parsed.program, &scoping, written as u32, registry)
    })
}
