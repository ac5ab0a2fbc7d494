//! An agent's command line.

use std::ffi::OsString;
use std::ops::Range;

#[derive(Clone, Debug)]
pub(super) struct Arguments(pub(super) Vec<OsString>);

impl Arguments {
    /// Those before any `--`. One that is not UTF-8 is no flag, and reads as empty.
    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|word| word.to_str().unwrap_or_default()).take_while(|word| *word != "--")
    }

    pub(super) fn has(&self, names: &[&str]) -> bool {
        self.words().any(|word| names.contains(&word.split('=').next().unwrap_or_default()))
    }

    /// Each value of an option, spelled `--name value`, `--name=value` or `-nvalue`, with the words that it takes up.
    pub(super) fn values(&self, names: &[&str]) -> Vec<(Range<usize>, String)> {
        let mut found = Vec::new();
        let mut words = self.words().enumerate();
        while let Some((place, word)) = words.next() {
            let joined = |name: &&str| {
                let rest = word.strip_prefix(name)?;
                rest.strip_prefix('=').or((!name.starts_with("--")).then_some(rest))
            };
            if names.contains(&word) {
                found.extend(words.next().map(|(_, value)| (place..place + 2, value.to_owned())));
            } else if let Some(value) = names.iter().find_map(joined) {
                found.push((place..place + 1, value.to_owned()));
            }
        }
        found
    }

    pub(super) fn last_value(&self, names: &[&str]) -> Option<String> {
        self.values(names).pop().map(|(_, value)| value)
    }

    /// Adds an option where it wins over the user's own uses of it: after the last of them.
    pub(super) fn add_last(&mut self, names: &[&str], value: impl Into<OsString>) {
        let place = self.values(names).last().map_or(0, |(words, _)| words.end);
        self.0.splice(place..place, [names[0].into(), value.into()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Arguments {
        Arguments(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn an_option_is_found_in_every_spelling_and_not_after_two_dashes() {
        let arguments = parsed("-c a=1 exec --config=b=2 -cc=3 --configure --config d=4 -- -c e=5");
        let values: Vec<String> =
            arguments.values(&["-c", "--config"]).into_iter().map(|(_, value)| value).collect();
        assert_eq!(values, ["a=1", "b=2", "c=3", "d=4"]);
    }

    #[test]
    fn an_added_option_follows_the_users_own() {
        for (line, expected) in [("exec Go", "-c x exec Go"), ("exec -c a Go", "exec -c a -c x Go")]
        {
            let mut arguments = parsed(line);
            arguments.add_last(&["-c"], "x");
            assert_eq!(arguments.0, parsed(expected).0);
        }
    }
}
