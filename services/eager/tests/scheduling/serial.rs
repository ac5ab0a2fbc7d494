//! The one guarantee, against a plain serial run that shares no code with the scheduler.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use proxium_eager::{Command, Execution, Schedule};
use rand::rngs::StdRng;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use rquickjs::{Context, Function, Runtime};
use serde_json::{Value, json};

use crate::programs::program;
use crate::registry;

/// For each of two tests.
const PROGRAMS: u64 = 1000;

#[derive(Default)]
struct World {
    changed: BTreeMap<String, String>,
    effects: Vec<String>,
}

impl World {
    fn call(&mut self, tool: &str, arguments: &str) -> Result<Value, String> {
        let given: Value = serde_json::from_str(arguments).unwrap();
        let key = given["k"].as_str().unwrap_or("none");
        let first =
            ["a", "b", "c"].iter().position(|known| *known == key).map(|at| ["b", "c", "a"][at]);
        let held = self.changed.get(key).map(String::as_str).or(first).map(str::to_owned);
        if tool == "write" {
            self.effects.push(arguments.to_owned());
            self.changed.insert(key.to_owned(), given["v"].as_str().unwrap_or("a").to_owned());
        }
        let held = held.ok_or(format!("no {key}"))?;
        Ok(if tool == "list" { json!([held, "c"]) } else { json!(held) })
    }
}

/// The result, or the message thrown; and the side effects.
type Outcome = (Result<Value, String>, Vec<String>);

fn serially(program: &str) -> Outcome {
    let world = Rc::new(RefCell::new(World::default()));
    let for_calls = world.clone();
    let end: String = Context::full(&Runtime::new().unwrap()).unwrap().with(|ctx| {
        let call = move |tool: String, arguments: String| json!(for_calls.borrow_mut().call(&tool, &arguments)).to_string();
        ctx.globals().set("perform", Function::new(ctx.clone(), call).unwrap()).unwrap();
        let runner = format!(
            "var line = [], end, tools = {{}};
             for (const name of ['read', 'list', 'peek', 'write'])
               tools[name] = given => new Promise((yes, no) => line.push([name, JSON.stringify(given), yes, no]));
             function next() {{
               if (!line.length) return false;
               const [name, given, yes, no] = line.shift(), answer = JSON.parse(perform(name, given));
               'Ok' in answer ? yes(answer.Ok) : no(new Error(answer.Err));
               return true;
             }}
             (async () => {{ {program} }})().then(Ok => end = JSON.stringify({{Ok}})).catch(error => end = JSON.stringify({{Err: `${{error}}`}}));"
        );
        ctx.eval::<(), _>(runner).unwrap();
        while ctx.drain_jobs().is_ok() && ctx.eval("next()").unwrap() {}
        ctx.eval("end").unwrap()
    });
    (serde_json::from_str(&end).unwrap(), world.take().effects)
}

/// Text arrives in random pieces, and each call acts and answers at random moments. Also counts calls started early.
fn scheduled(program: &str, schedule: Schedule, random: &mut StdRng) -> (Outcome, usize) {
    let mut execution = Execution::new(registry(), schedule, &Default::default()).unwrap();
    let (mut world, mut unwritten, mut running, mut early) =
        (World::default(), Some(program), BTreeMap::new(), 0);
    let (longest_piece, haste) = (random.random_range(20..400), random.random_range(0.1..0.9));
    while execution.result().is_none() {
        match (unwritten, running.keys().copied().choose(random)) {
            (_, Some(id)) if unwritten.is_none() || random.random_bool(haste) => {
                match running.remove(&id).unwrap() {
                    Err::<_, std::sync::Arc<proxium_eager::Request>>(request) => {
                        drop(running.insert(id, Ok(world.call(&request.tool, &request.arguments))))
                    }
                    Ok::<Result<Value, String>, _>(answer) => {
                        execution.answer([(id, answer.map(|value| value.to_string().into()))])
                    }
                }
            }
            (Some(""), _) => {
                assert!(
                    world.effects.is_empty(),
                    "a side effect ran before the program was whole:\n{program}"
                );
                unwritten = None;
                execution.finish().unwrap();
            }
            (Some(rest), _) => {
                let (piece, rest) =
                    rest.split_at(random.random_range(1..longest_piece).min(rest.len()));
                unwritten = Some(rest);
                execution.write(piece).unwrap();
            }
            (None, _) => panic!("it waits with no call running:\n{program}"),
        }
        for command in execution.commands() {
            match command {
                Command::Start(id, request) => {
                    early += usize::from(unwritten.is_some());
                    running.insert(id, Err(request))
                }
                Command::Cancel(id) => running.remove(&id),
            };
        }
    }
    assert!(running.is_empty(), "a call was left running:\n{program}");
    let thrown = |error: String| {
        error["the program threw ".len()..].split(" (line").next().unwrap().to_owned()
    };
    ((execution.result().unwrap().clone().map_err(thrown), world.effects), early)
}

#[test]
fn the_result_and_the_side_effects_are_those_of_a_serial_run() {
    check_from(0);
}

#[test]
fn and_so_they_are_for_as_many_programs_again() {
    check_from(PROGRAMS);
}

fn check_from(first_seed: u64) {
    let (mut returned, mut with_effects, mut with_early_calls) = (0, 0, 0);
    for seed in first_seed..first_seed + PROGRAMS {
        let random = &mut StdRng::seed_from_u64(seed);
        let (program, schedule) =
            (program(random), if seed % 10 == 0 { Schedule::Parallel } else { Schedule::Eager });
        let (outcome, early) = scheduled(&program, schedule, random);
        assert_eq!(outcome, serially(&program), "seed {seed}:\n{program}");
        returned += u64::from(outcome.0.is_ok());
        with_effects += u64::from(!outcome.1.is_empty());
        with_early_calls += u64::from(early > 0);
    }
    // The programs must put the guarantee at risk.
    for count in [returned, PROGRAMS - returned, with_effects, with_early_calls] {
        assert!(
            count > PROGRAMS / 10,
            "{returned} returned, {with_effects} had effects, {with_early_calls} started early"
        );
    }
}
