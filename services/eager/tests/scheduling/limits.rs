//! Programs that cannot be run, or are large.

use proxium_eager::{Execution, Schedule};
use serde_json::json;

use crate::{Plan, registry};

#[test]
fn a_bad_program_gets_a_clear_error_and_leaves_no_call_running() {
    for (bad, error) in [
        ("while (true) { try { while (true); } catch {} }", "more than 5 s of CPU time"),
        (
            "const all = []; for (let n = 0; ; n++) all.push(new Uint8Array(1 << 20))",
            "may use 128 MiB",
        ),
        ("const f = () => f(); f()", "stack"),
        ("new Array(2 ** 32 - 1).includes(1)", "holes included"),
        ("[].indexOf.call({length: 2 ** 50}, 1)", "holes included"),
        ("[[].concat(new Array(4e9))]", "holes included"),
        ("[1].flatMap(() => new Array(4e9))", "holes included"),
        ("new Array(4e9).values().drop(3.9e9).next()", "holes included"),
        ("String.raw({raw: new Array(4e9)})", "holes included"),
        ("[].concat({length: 2 ** 40, [Symbol.isConcatSpreadable]: true})", "holes included"),
        (
            "await tools.write({id: 9007199254740993})",
            "\"id\" is 9007199254740992, which may have been rounded",
        ),
        ("await tools.write({id: 2n ** 64n})", "more than 64 bits"),
        (
            "await tools.write({sum: -0.12345678901234567891})",
            "0.12345678901234567891 has more digits",
        ),
        ("return 9_007_199_254_740_993", "9007199254740993 has more digits"),
        ("await tools.write(JSON.parse('{\"sum\": 1.00000000000000000001}'))", "send it as text"),
        ("JSON.parse('1e400') * 2", "parseFloat() to round it"),
        ("await tools.erase({})", "no tool \"erase\"; a plan can call: list, peek, read, write"),
        ("await tools.read('a')", "tools.read takes one object"),
        ("for (;;) tools.write({})", "more than 1000 calls"),
        ("await new Promise(() => {})", "will never happen"),
        ("await fetch('x')", "fetch is not defined (line 2"),
        ("await import('os')", "module"),
        ("throw 2n ** 70n", "threw 1180591620717411303424"),
        ("throw {code: 7}", "threw {\"code\":7}"),
    ] {
        let mut plan = Plan::writing("const a = await tools.read({k: 'a'}); a.length;\n");
        plan.execution.write(&format!("{bad};\nawait tools.list({{k: 'b'}})")).unwrap();
        plan.execution.finish().unwrap();
        assert_eq!(plan.answer("read a", json!("x")), "", "{bad}");
        assert!(plan.result().unwrap_err().contains(error), "{bad}: {:?}", plan.result());
    }
}

#[test]
fn nothing_runs_of_a_program_that_does_not_parse() {
    let mut plan = Plan::writing("await tools.write({k: 'a'});\nconst = 1;");
    let error = plan.execution.finish().unwrap_err();
    assert!(error.starts_with("the program does not parse") && error.contains("line 2"), "{error}");
    assert_eq!(plan.running(), "");
}

#[test]
fn deep_nesting_and_great_length_do_not_bring_the_analyser_down() {
    for deep in ["(", "[{a:", "!", "a=>", "if(a)", "a+", "`${", "a="] {
        let mut execution =
            Execution::new(registry(), Schedule::Eager, &Default::default()).unwrap();
        execution.write(&format!("{}a;", deep.repeat(8000))).unwrap();
        assert!(execution.finish().is_err() || execution.result().is_some(), "{deep}");
    }
    let mut plan = Plan::writing("await tools.read({k: 'a'});");
    plan.execution
        .write(&format!("'{}'; return await tools.read({{k: 'b'}})", "x".repeat(100_000)))
        .unwrap();
    assert!(plan.execution.write(&" ".repeat(1 << 20)).unwrap_err().contains("over 1 MiB"));
    plan.execution.finish().unwrap();
    assert_eq!(plan.answer("read a", json!(1)), "read b");
}

#[test]
fn the_work_of_looking_ahead_grows_no_faster_than_the_program() {
    let work = |lines: usize| {
        let mut execution =
            Execution::new(registry(), Schedule::Eager, &Default::default()).unwrap();
        (0..lines).for_each(|n| {
            execution.write(&format!("const v{n:04} = String('{:030}');\n", 0)).unwrap()
        });
        execution.work()
    };
    assert!(work(1000) < 2 * work(500));
}

#[test]
fn text_that_is_cut_through_a_character_is_still_sent() {
    let mut plan =
        Plan::whole(r"const k = 'a😀'.slice(0, 2); await tools.write({k}); return [k, '\\ud83d']");
    plan.answer("write a\u{fffd}", json!(1));
    assert_eq!(plan.result(), Ok(json!(["a\u{fffd}", "\\ud83d"])));
}
