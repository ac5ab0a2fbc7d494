//! A scripted planner, and the example of eager plans.

use std::io;
use std::time::Duration;

use serde_json::json;

use crate::{Provider, Raw, Toolbox};

pub const EXAMPLE_GOAL: &str = "Review every file that has a TODO, and write the notes to notes.md";

/// It starts with a read and a search, then reviews each of the four files found.
pub const EXAMPLE_PROGRAM: &str = r#"const guide = await tools.read({path: "guide.md", ms: 300});
const found = await tools.search({text: "TODO", ms: 400});
const notes = [];
for (const path of found.files) {
  notes.push(await tools.review({path, guide, ms: 1200}));
}
const heading = `# Notes on ${notes.length} files`;
const text = [heading, ...notes].join("\n");
await tools.write({path: "notes.md", text, ms: 100});
return notes;"#;

/// The `[servers.NAME.tools]` table for a [`Toolbox`].
pub const TOOL_FLAGS: &str =
    "read = {speculatable = true, side_effect_free = true, deterministic = true}
search = {speculatable = true, side_effect_free = true}
review = {speculatable = true, side_effect_free = true}
write = {}
";

pub fn example_toolbox() -> Toolbox {
    let todo = "TODO handle the empty case";
    Toolbox::with_files(&[
        ("guide.md", "Be brief."),
        ("a.rs", todo),
        ("b.rs", todo),
        ("c.rs", todo),
        ("d.rs", todo),
    ])
}

/// A Chat Completions answer that holds `program`, each line after a pause. The closing fence comes with the last.
pub fn written_slowly(program: &str, pause: Duration) -> Raw {
    let mut lines: Vec<String> = program.lines().map(|line| format!("{line}\n")).collect();
    lines.first_mut().into_iter().for_each(|first| first.insert_str(0, "```js\n"));
    lines.last_mut().into_iter().for_each(|last| last.push_str("```\n"));
    let event = |line: &String| {
        format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": {"content": line}}]}))
    };
    let mut answer = Raw::events(lines.iter().map(event));
    answer.chunks.iter_mut().for_each(|chunk| chunk.0 = pause);
    answer
}

/// Answers every goal with the example's program.
pub async fn example_planner() -> io::Result<Provider> {
    Provider::forgetful(|_| written_slowly(EXAMPLE_PROGRAM, Duration::from_millis(250)).into())
        .await
}
