//! Anthropic Messages.

mod answer;
mod edit;
mod reply;
mod request;
mod stream;

pub(super) use answer::read_answer;
pub(super) use edit::{hide_synthetic_id, instruct, keep_what_folding_would_lose};
pub(super) use reply::reply;
pub(super) use request::read;
pub(super) use stream::Stream;
