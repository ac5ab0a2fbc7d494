//! An error, as a person reads it.

use crate::error::Error;

pub(super) trait Sentence {
    fn sentence(&self) -> String;
}

/// An argument's name reads as its field's label does.
impl Sentence for Error {
    fn sentence(&self) -> String {
        let text = match self {
            Self::Invalid { argument, problem } => {
                format!("{} {problem}", argument.replace('_', " ").replace("url", "URL"))
            }
            other => other.to_string(),
        };
        let mut letters = text.chars().filter(|letter| *letter != '`');
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
    }
}
