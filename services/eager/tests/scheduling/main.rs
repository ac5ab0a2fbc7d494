//! What starts when, with no clock and no sockets: each test says what has been written and answered.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

mod admission;
mod limits;
mod programs;
mod serial;

use std::collections::BTreeMap;
use std::sync::Arc;

use proxium_eager::{CallId, Command, Execution, Flags, Registry, Schedule};
use serde_json::{Value, json};

/// `read` and `list` may start early, `peek` may not, and `write` has a side effect.
fn registry() -> Arc<Registry> {
    let flags = |speculatable, side_effect_free, deterministic| Flags {
        speculatable,
        side_effect_free,
        deterministic,
    };
    let tools = [
        ("read", flags(true, true, true)),
        ("list", flags(true, true, false)),
        ("peek", flags(false, true, false)),
        ("write", Flags::default()),
    ];
    Arc::new(tools.into_iter().map(|(name, flags)| (name.to_owned(), flags)).collect())
}

/// A call is named by its tool and its argument `k`, as in `read a`.
struct Plan {
    execution: Execution,
    running: BTreeMap<CallId, String>,
}

impl Plan {
    fn writing(code: &str) -> Self {
        let execution = Execution::new(registry(), Schedule::Eager, &Default::default()).unwrap();
        let mut plan = Self { execution, running: BTreeMap::new() };
        code.chars().for_each(|character| plan.execution.write(&character.to_string()).unwrap());
        plan
    }

    fn whole(code: &str) -> Self {
        let mut plan = Self::writing(code);
        plan.execution.finish().unwrap();
        plan
    }

    fn running(&mut self) -> String {
        for command in self.execution.commands() {
            match command {
                Command::Cancel(id) => self.running.remove(&id),
                Command::Start(id, request) => {
                    let arguments: Value = serde_json::from_str(&request.arguments).unwrap();
                    self.running.insert(
                        id,
                        format!("{} {}", request.tool, arguments["k"].as_str().unwrap_or("?")),
                    )
                }
            };
        }
        self.running.values().cloned().collect::<Vec<_>>().join(", ")
    }

    /// A null is a failure. Returns what runs afterwards.
    fn answer(&mut self, call: &str, value: Value) -> String {
        self.running();
        let id = *self.running.iter().find(|(_, name)| *name == call).unwrap().0;
        self.running.remove(&id);
        self.execution.answer([(
            id,
            if value.is_null() { Err("no".to_owned()) } else { Ok(value.to_string().into()) },
        )]);
        self.running()
    }

    fn result(&self) -> Result<Value, String> {
        self.execution.result().unwrap().clone()
    }
}

#[test]
fn a_call_starts_as_soon_as_it_is_whole_and_no_sooner() {
    for (written, running) in [
        ("const a = await tools.read({k: 'a'})", "read a"),
        ("const a = await tools.read({k: String('a')", ""),
        (
            "const k = 'a' + 'b'; await tools.read({k}); await tools.list({k: `${k}c`})",
            "read ab, list abc",
        ),
        (
            "return {a: await tools.read({k: 'a'}), b: (await tools.read({k: 'b'}))",
            "read a, read b",
        ),
        ("try { await tools.read({k: 'a'})", "read a"),
        (
            "return [(await tools.read({k: 'a'})).length, `${await tools.read({k: 'b'})} ${(await tools.read({k: 'c'})).trim()}`];",
            "read a, read b, read c",
        ),
        (
            "(await Promise.all(['a', 'b'].map(k => tools.read({k})))).join() + 1; await tools.read({k: 'c'})",
            "read a, read b, read c",
        ),
        (
            "await tools.read({k: 'a'}).catch(() => tools.write({})); await tools.read({k: 'b'})",
            "read a",
        ),
        ("await Promise.all([tools.read({k: 'a'}), tools.list({k: 'b'})", "read a, list b"),
        // The rest of the loop's body may hold a barrier.
        ("for (const k of ['a', 'b']) { await tools.read({k});", "read a"),
        ("for (const k of ['a', 'b']) await tools.read({k})", "read a"),
        ("await Promise.all(['a', 'b'].map(k => tools.read({k})", "read a"),
        ("await Promise.all(['a', 'b'].map(k => { tools.read({k});", "read a"),
        ("for (const k of ['a', 'b']) { await tools.read({k}); }\nx()", "read a, read b"),
        ("await tools.write({k: 'a'}); await tools.read({k: 'b'});", ""),
        ("await tools.peek({k: 'a'}); await tools.read({k: 'b'});", ""),
        (
            "// This is safe to start early.\nawait tools.read({k: 'a' + Math.random()}); await tools.read({k: 'b'});",
            "",
        ),
    ] {
        assert_eq!(Plan::writing(written).running(), running, "{written}");
    }
}

#[test]
fn a_call_that_waits_only_for_its_input_holds_nothing_back() {
    for between in [
        "const b = await tools.read({k: a.next});",
        "const {next, other = 1} = a, b = next.trim()\nawait tools.read({k: b})",
        "const get = async k => (await tools.read({k})).length; await get(a.next);",
        "async function get(k) { const r = await tools.read({k}); return r } await get(a.next);",
        "let k = 'x'; if (a.next) k = a.next; await tools.read({k});",
        "const all = []; for (const c of a.next) all.push(c); await tools.read({k: all[0]});",
        "await tools.read({k: a.next === 'b' ? 'b' : 'x'});",
        "try { JSON.parse(a) } catch {} await tools.read({k: [a].filter(Boolean)[0].next});",
    ] {
        let mut plan = Plan::writing(&format!(
            "const a = await tools.read({{k: 'a'}}); {between}\nawait tools.list({{k: 'c'}});"
        ));
        assert_eq!(plan.running(), "read a, list c", "{between}");
        assert_eq!(plan.answer("read a", json!({"next": "b"})), "list c, read b", "{between}");
    }
}

#[test]
fn only_the_arm_that_is_taken_starts_and_nothing_after_it_goes_first() {
    for (choice, then) in [
        (
            "if (a) await tools.read({k: 'yes'}); else { await tools.read({k: 'no'}) }",
            "read yes, list c",
        ),
        ("await (!a ? tools.read({k: 'no'}) : tools.read({k: 'yes'}));", "read yes, list c"),
        ("a && await tools.read({k: 'yes'});", "read yes, list c"),
        ("if (typeof a !== 'object') return;", "list c"),
        ("if (!Array.isArray(a)) throw new Error();", "list c"),
        (
            "switch (a) { case 1: await tools.read({k: 'no'}); break; default: await tools.read({k: 'yes'}) }",
            "read yes, list c",
        ),
        ("for (const k of a) await tools.read({k});", "read x, read y, list c"),
        (
            "const keep = [a.length > 5, a[0].startsWith('x')]; for (const k of ['no', 'yes'].filter((_, i) => keep[i])) await tools.read({k});",
            "read yes, list c",
        ),
        (
            "const all = [{}]; for (const it of all) it.first = a[0].trim(); if (!all[0].first) await tools.read({k: 'no'});",
            "list c",
        ),
        ("if (new Set([a[0], a[1]]).size === 1) await tools.read({k: 'no'});", "list c"),
        (
            "await Promise.all(a.map(async k => { const r = await tools.read({k}); return r.length }));",
            "read x, read y, list c",
        ),
        ("try { a.length } catch ({message}) { await tools.read({k: 'no'}) }", "list c"),
    ] {
        let mut plan = Plan::writing(&format!(
            "const a = await tools.read({{k: 'a'}}); {choice} await tools.list({{k: 'c'}});"
        ));
        assert_eq!(plan.running(), "read a", "{choice}");
        assert_eq!(plan.answer("read a", json!(["x", "y"])), then, "{choice}");
    }
}

#[test]
fn turns_of_a_loop_run_together_unless_one_can_end_it() {
    for (rest, running) in [
        ("if (text.includes('x')) found.push(k)", "read a, read b"),
        ("if (!text) continue; found.push(k)", "read a, read b"),
        ("try { found.push(JSON.parse(text)) } catch { continue }", "read a, read b"),
        ("if (!text) continue; await tools.list({k})", "read a"),
        ("if (text) break", "read a"),
        (
            "try { found.push(await tools.list({k})) } catch { found.push(null) }",
            "read a, list a, read b, list b",
        ),
        ("found.push({k, n: (await tools.list({k})).length})", "read a, list a, read b, list b"),
        ("found.push(...(await tools.list({k})).files)", "read a, list a, read b, list b"),
        ("if (text) return k", "read a"),
    ] {
        let code = format!(
            "const found = []; for (const k of ['a', 'b']) {{ const text = await tools.read({{k}}); {rest} }}"
        );
        assert_eq!(Plan::whole(&code).running(), running, "{rest}");
    }
}

#[test]
fn a_side_effect_waits_for_all_before_it_and_reads_run_together_again_after_it() {
    let read = "await tools.read({k: 'a'}), await tools.read({k: 'a'}), await tools.list({k: 'b'})";
    let mut plan = Plan::whole(&format!("return [{read}, await tools.write({{k: 'a'}}), {read}]"));
    assert_eq!(plan.running(), "read a, list b");
    assert_eq!(plan.answer("list b", json!(2)), "read a");
    assert_eq!(plan.answer("read a", json!("old")), "write a");
    assert_eq!(plan.answer("write a", json!(3)), "read a, list b");
    plan.answer("read a", json!("new"));
    plan.answer("list b", json!(4));
    assert_eq!(plan.result(), Ok(json!(["old", "old", 2, 3, "new", "new", 4])));
}

#[test]
fn under_promise_all_calls_take_effect_in_the_order_issued() {
    let mut plan = Plan::whole(
        "await Promise.all([tools.list({k: 'a'}), tools.list({k: 'a'}), tools.write({k: 'b'}), tools.read({k: 'c'})])",
    );
    assert_eq!(plan.running(), "list a, list a");
    assert_eq!(plan.answer("list a", json!(1)), "list a");
    assert_eq!(plan.answer("list a", json!(1)), "write b");
    assert_eq!(plan.answer("write b", json!(1)), "read c");
}

#[test]
fn calls_run_together_past_one_that_was_refused() {
    let mut plan = Plan::whole(
        "await tools.read({k: String(Math.random() < 2 && Date.now() > 0)}); await tools.read({k: 'b'})",
    );
    assert_eq!(plan.running(), "read true, read b");
}

#[test]
fn a_failure_is_seen_where_a_serial_run_would_see_it_or_not_at_all() {
    let code =
        "await tools.read({k: 'a'});\nawait tools.read({k: 'b'});\nawait tools.read({k: 'c'})";
    let mut plan = Plan::whole(code);
    assert_eq!(plan.answer("read b", Value::Null), "read a, read c");
    assert_eq!(plan.answer("read a", json!(1)), "");
    assert_eq!(plan.result(), Err("the program threw Error: no (line 2, column 13)".to_owned()));

    let mut plan = Plan::whole(&format!("try {{ {code} }} catch (error) {{ return 'caught' }}"));
    plan.answer("read c", Value::Null);
    plan.answer("read a", Value::Null);
    assert_eq!((plan.running().as_str(), plan.result()), ("", Ok(json!("caught"))));
}
