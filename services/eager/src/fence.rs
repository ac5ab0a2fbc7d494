//! Finds the program in a planner's answer, as it arrives.

const LANGUAGES: [&str; 2] = ["js", "javascript"];

/// Reads the first fenced `js` block.
#[derive(Default)]
pub(crate) struct Fence {
    place: Place,
    /// The part of the present line that has not been handed on.
    line: String,
    /// The present line is known to be code.
    is_code: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Before,
    /// With the number of backticks that opened it.
    Inside(usize),
    After,
}

impl Fence {
    /// Returns the code in `text`.
    pub(crate) fn read(&mut self, text: &str) -> String {
        let mut code = String::new();
        for character in text.chars() {
            match self.place {
                Place::After => break,
                _ if self.is_code => code.push(character),
                _ if character == '\n' => code.push_str(&self.end_line()),
                Place::Inside(_) if character != '`' && !character.is_whitespace() => {
                    code.push_str(&std::mem::take(&mut self.line));
                    code.push(character);
                    self.is_code = true;
                }
                _ => self.line.push(character),
            }
            self.is_code &= character != '\n';
        }
        code
    }

    /// The answer is over, so its last line is whole.
    pub(crate) fn end(&mut self) {
        self.end_line();
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.place == Place::After
    }

    pub(crate) fn is_open(&self) -> bool {
        matches!(self.place, Place::Inside(_))
    }

    fn end_line(&mut self) -> String {
        let line = std::mem::take(&mut self.line);
        let rest = line.trim().trim_start_matches('`');
        let ticks = line.trim().len() - rest.len();
        match self.place {
            Place::Before
                if ticks >= 3 && LANGUAGES.contains(&rest.trim().to_lowercase().as_str()) =>
            {
                self.place = Place::Inside(ticks);
            }
            Place::Inside(opened) if ticks >= opened && rest.is_empty() => {
                self.place = Place::After
            }
            Place::Inside(_) => return line + "\n",
            _ => {}
        }
        String::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_js_block_is_found_in_any_chunking() {
        for (answer, expected) in [
            ("```js\na\n\n  `b`\n```", Some("a\n\n  `b`\n")),
            (
                "So:\r\n```json\r\n1\r\n```\r\n ``` JavaScript\r\né\r\n```\r\n```js\nb\n```",
                Some("é\r\n"),
            ),
            ("````js\n```\n````\n", Some("```\n")),
            ("```js\ncut off", None),
            ("no code", None),
        ] {
            for size in 1..6 {
                let (mut fence, characters) =
                    (Fence::default(), answer.chars().collect::<Vec<_>>());
                let code: String = characters
                    .chunks(size)
                    .map(|chunk| fence.read(&String::from_iter(chunk)))
                    .collect();
                fence.end();
                assert_eq!(fence.is_closed().then_some(code.as_str()), expected, "{answer:?}");
            }
        }
    }
}
