//! Search and pages, for the lists that are read whole from the database.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::operation::Interface;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Paging {
    /// Only those that have this text in a name or an address.
    #[schemars(length(min = 1, max = 254))]
    search: Option<String>,
    /// Default: all, and over MCP 50.
    #[schemars(range(min = 1, max = 10_000))]
    limit: Option<u16>,
    /// The `next_cursor` of the page before.
    #[schemars(length(min = 1, max = 400))]
    cursor: Option<String>,
}

/// A row of a list.
pub(super) trait Listed {
    /// No other row of the list has it.
    fn cursor(&self) -> String;
    fn names(&self) -> Vec<Option<&str>>;
}

impl Paging {
    pub(super) fn finds(&self, names: &[Option<&str>]) -> bool {
        let has = |search: &String| {
            names.iter().flatten().any(|name| name.to_lowercase().contains(&search.to_lowercase()))
        };
        self.search.as_ref().is_none_or(has)
    }

    /// Cuts the rows down to a page. Returns the cursor of the next.
    pub(super) fn cut(
        &self,
        rows: &mut Vec<impl Listed>,
        interface: Interface,
    ) -> Result<Option<String>> {
        rows.retain(|row| self.finds(&row.names()));
        if let Some(cursor) = &self.cursor {
            let start = rows.iter().position(|row| row.cursor() == *cursor);
            rows.drain(
                ..start.ok_or_else(|| {
                    Error::invalid("cursor", "is no longer in the list; start again without it")
                })?,
            );
        }
        // An agent pays for every token that it reads.
        let limit = self
            .limit
            .or((interface == Interface::Mcp).then_some(50))
            .map_or(usize::MAX, usize::from);
        let next = rows.get(limit).map(Listed::cursor);
        rows.truncate(limit);
        Ok(next)
    }
}
