//! OpenAI Responses.

mod answer;
mod reply;
mod request;
mod stream;

pub(super) use answer::read_answer;
pub(super) use reply::reply;
pub(super) use request::{hide_synthetic_ids, instruct, instruction_is_in_history, read};
pub(super) use stream::Stream;
