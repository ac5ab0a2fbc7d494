//! What a person saw and agreed to before they submitted a form. A change is kept only if it agrees with that.

use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Error, Result};

/// What a form for a new object has seen, in place of a fingerprint.
const NEW: &str = "new";

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Expectation<'a> {
    /// The [`fingerprint`] of the object as the page showed it.
    pub(crate) seen: Option<&'a str>,
    /// The fingerprint of the question that the person has said yes to. `None` if nobody can be asked.
    pub(crate) agreed: Option<&'a str>,
}

pub(crate) fn fingerprint(shown: &impl Serialize) -> String {
    hex::encode(&proxium_store::digest(&json!(shown).to_string())[..12])
}

impl Expectation<'_> {
    /// `before` is the object as the change found it. `losses` say what the change destroys on its way.
    pub(super) fn check(self, subject: &str, before: &Value, losses: &[String]) -> Result<()> {
        match self.seen {
            Some(NEW) if !before.is_null() => {
                let problem =
                    format!("there is one for {subject} already. Edit that entry instead");
                return Err(Error::Conflict(problem));
            }
            Some(seen) if seen != NEW && seen != fingerprint(before) => {
                return Err(Error::Conflict(format!(
                    "someone changed {subject} after this page was loaded, so nothing was saved. Look at it again first"
                )));
            }
            _ => {}
        }
        let question = format!("{} Go ahead?", losses.join(" "));
        if !losses.is_empty() && self.agreed.is_some_and(|agreed| agreed != fingerprint(&question))
        {
            return Err(Error::Unconfirmed(question));
        }
        Ok(())
    }
}
