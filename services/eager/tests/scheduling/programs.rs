//! Random programs, in the shapes that models write and some that they should not.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

/// Capitals stand for a random part: Statement, Block, Value, Call, Key and Test. `@` is a new name and `#` an old one.
const STATEMENTS: [&str; 30] = [
    "const @ = await C;",
    "const @ = await C;",
    "let @ = V\n",
    "await C;",
    "out.push(V);",
    "out.push(await C);",
    "await tools.write({k: K, v: V});",
    "last = V;",
    "box[K] = V;",
    "alias.push(V);",
    "if (T) B",
    "if (T) B else B",
    "if (T) return [V, out];",
    "if (T) throw new Error(V);",
    "for (const k of await tools.list({k: K})) { S if (T) continue; out.push(await tools.read({k})); }",
    "for (const k of ['a', 'b']) { last = await tools.read({k}); if (T) break; S }",
    "for (let i = 0; i < 2; i++) B",
    "{ let n = 0; while (n++ < 2 && T) B }",
    "try B catch (error) { out.push(error.message); S }",
    "try B catch B finally B",
    "out.push(await Promise.all([C, C, C]));",
    "out.push(await Promise.all(['a', 'b', 'c'].map(async k => { S return await tools.read({k}) })));",
    "out.push((await Promise.allSettled([C, C])).map(r => r.status));",
    "out.push(await Promise.race([C, C]));",
    "const [@ = 'b'] = await tools.list({k: K});",
    "C.then(v => out.push(v), () => {});",
    "await swap(K);",
    "switch (V) { case 'a': B break; default: B }",
    "if (Math.random() < 2) B",
    "await tools[T ? 'write' : 'read']({k: K, v: 'c'});",
];
const CALLS: [&str; 7] = [
    "tools.read({k: K})",
    "tools.read({k: K})",
    "tools.read({k: K}).catch(() => 'a')",
    "tools.list({k: K})",
    "tools.peek({k: K})",
    "tools.write({k: K, v: K})",
    "get(K)",
];
const VALUES: [&str; 10] = [
    "K",
    "#",
    "#",
    "await C",
    "`${#}`",
    "(T ? K : await C)",
    "(# ?? K)",
    "box.a",
    "out.length",
    "String(#).slice(0, 1)",
];
const KEYS: [&str; 8] =
    ["'a'", "'a'", "'b'", "'b'", "'c'", "'c'", "String(#)[0]", "'abc'[out.length % 4]"];
const TESTS: [&str; 7] = [
    "# === K",
    "# !== K",
    "String(#).includes('a')",
    "!box.b",
    "out.length % 2",
    "await C === K",
    "out.includes(K)",
];
const OPENING: &str = "const out = [], alias = out, box = {}; let last = 'a';
const get = async k => (await tools.read({k})).toUpperCase().toLowerCase();
async function swap(k) { const v = await tools.read({k}); await tools.write({k: v, v: k}); last = v }
";

pub(crate) fn program(random: &mut StdRng) -> String {
    let pattern = "S\n".repeat(random.random_range(2..8));
    let body = Writer { random, names: vec!["last".to_owned()], made: 0 }.fill(&pattern, 0);
    format!("{OPENING}{body}return {{out, last, box}}")
}

struct Writer<'r> {
    random: &'r mut StdRng,
    names: Vec<String>,
    made: usize,
}

impl Writer<'_> {
    fn fill(&mut self, pattern: &str, depth: usize) -> String {
        let (mut text, mut declared, in_scope) = (String::new(), None, self.names.len());
        for (at, character) in pattern.char_indices() {
            let is_alone = !pattern[at + 1..].starts_with(char::is_alphabetic);
            let choices: &[&str] = match character {
                'S' if is_alone => &STATEMENTS,
                'B' if is_alone => &["{ S }", "{ S S }"],
                'V' if is_alone => &VALUES,
                'C' if is_alone => &CALLS,
                'K' if is_alone => &KEYS,
                'T' if is_alone => &TESTS,
                '#' => {
                    text += self.names.choose(self.random).unwrap();
                    continue;
                }
                '@' => {
                    self.made += 1;
                    text += declared.insert(format!("v{}", self.made));
                    continue;
                }
                _ => {
                    text.push(character);
                    continue;
                }
            };
            let choice =
                *choices[..if depth > 3 { 1 } else { choices.len() }].choose(self.random).unwrap();
            text += &self.fill(choice, depth + 1);
        }
        self.names.truncate(in_scope);
        self.names.extend(declared);
        text
    }
}
