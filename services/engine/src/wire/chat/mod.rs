//! OpenAI Chat Completions, and the servers that imitate it.

mod answer;
mod held;
mod reply;
mod request;
mod stream;

pub(super) use answer::read_answer;
pub(super) use reply::reply;
pub(super) use request::{ask_for_usage, instruct, read};
pub(super) use stream::Stream;
