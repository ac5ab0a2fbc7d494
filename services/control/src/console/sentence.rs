//! An error, as a person reads it.

use crate::error::Error;

pub(super) trait Sentence {
    fn sentence(&self) -> String;
}

/// An argument's name reads as its field's label does.
impl Sentence for Error {
    fn sentence(&self) -> String {
        let text = match self {
            Self::Invalid { problem, .. } if problem.starts_with("is a target of") => {
                format!("the provider {problem}")
            }
            Self::Invalid { argument, problem } => {
                format!("{} {problem}", label(argument))
            }

            other => other.to_string(),
        };
        let mut letters = text.chars().filter(|letter| *letter != '`');
        letters
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(letters)
            .chain(['.'])
            .collect()
    }
}

fn label(argument: &str) -> String {
    let words = argument.split('_').filter_map(|word| match word {
        "usd" | "bp" | "percent" => None,
        "api" | "aws" | "url" => Some(word.to_uppercase()),
        other => Some(other.to_owned()),
    });
    match argument {
        "id" => "the id".to_owned(),
        "source" => "app".to_owned(),
        "from" => "the first day".to_owned(),
        "to" => "the last day".to_owned(),
        "min_usd" => "the least cost".to_owned(),
        _ => words.collect::<Vec<_>>().join(" "),
    }
}
