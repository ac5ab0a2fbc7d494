//! QuickJS with no files, network or environment, under limits.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use nix::time::ClockId;
use rquickjs::context::EvalOptions;
use rquickjs::function::IntoArgs;
use rquickjs::{CatchResultExt, Context, Ctx, Function, Object, Runtime};
use tokio_util::sync::CancellationToken;

use crate::{Answer, Registry};

pub(crate) const MAX_CALLS: usize = 1000;
const MAX_MEMORY: usize = 128 << 20;
const MAX_STACK: usize = 512 << 10;
/// Of all calls together.
const MAX_ARGUMENT_BYTES: usize = 32 << 20;
/// Later readings of the clock and of chance are not kept for replay.
const MAX_DRAWS: usize = 100_000;

/// Globals that hold the two ends of the bridge. Their names are no identifiers.
const BOX: &str = " box";
const PROGRAM: &str = " program";

const SANDBOX: &str =
    concat!(include_str!("numbers.js"), include_str!("limits.js"), include_str!("sandbox.js"));

/// A call that the program made. Its turn is its place among all of them.
pub(crate) struct Issued {
    pub(crate) tool: String,
    pub(crate) arguments: String,
    /// A stack trace; or, from the scout, the site's index.
    pub(crate) place: String,
}

/// What the program and its host tell each other.
#[derive(Default)]
pub(crate) struct Mailbox {
    pub(crate) issued: Vec<Issued>,
    /// The returned JSON, or what was thrown.
    pub(crate) end: Option<Result<String, String>>,
    /// Readings of the clock and of chance, in order.
    pub(crate) draws: Vec<f64>,
    drawn: usize,
    calls: usize,
    argument_bytes: usize,
    /// The thread's CPU time at which the program is stopped.
    deadline: Duration,
    /// The limit that was passed.
    fatal: Option<String>,
}

impl Mailbox {
    fn may_go_on(&mut self, purpose: Purpose) -> bool {
        if cpu_time() > self.deadline {
            self.fatal.get_or_insert_with(|| {
                format!("the program used more than {} s of CPU time", purpose.cpu().as_secs())
            });
        }
        self.fatal.is_none()
    }
}

pub(crate) struct Sandbox {
    context: Context,
    pub(crate) mailbox: Rc<RefCell<Mailbox>>,
    purpose: Purpose,
    pub(crate) cpu_used: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Run,
    Scout,
}

impl Purpose {
    fn cpu(self) -> Duration {
        Duration::from_secs(if self == Self::Run { 5 } else { 1 })
    }
}

fn cpu_time() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Duration::from).unwrap_or_default()
}

impl Sandbox {
    pub(crate) fn new(
        purpose: Purpose,
        registry: &Registry,
        cancel: CancellationToken,
    ) -> Result<Self, String> {
        let runtime = Runtime::new().map_err(|error| error.to_string())?;
        runtime.set_memory_limit(MAX_MEMORY);
        runtime.set_max_stack_size(MAX_STACK);
        let context = Context::full(&runtime).map_err(|error| error.to_string())?;
        let mut sandbox =
            Self { context, mailbox: Rc::default(), purpose, cpu_used: Duration::ZERO };

        let mailbox = sandbox.mailbox.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || {
            let mut mailbox = mailbox.borrow_mut();
            if cancel.is_cancelled() {
                mailbox.fatal.get_or_insert_with(|| "the plan was cancelled".to_owned());
            }
            !mailbox.may_go_on(purpose)
        })));
        let mailbox = sandbox.mailbox.clone();
        sandbox.enter(|ctx| {
            let host = host(&ctx, mailbox, purpose)?;
            let define = |text: &str, name: &str| {
                ctx.eval::<Function<'_>, _>(format!("(() => {{{text}; return {name}}})()"))
            };
            let names: Vec<_> = registry.keys().cloned().collect();
            let mut bridge: Object<'_> = define(SANDBOX, "sandbox")?.call((host.clone(), names))?;
            if purpose == Purpose::Scout {
                bridge = define(include_str!("scout.js"), "scout")?.call((bridge, host))?;
            }
            ctx.globals().set(BOX, bridge)
        })?;
        Ok(sandbox)
    }

    /// Parses the body of an async function. Its first line is the second of the file `plan`.
    pub(crate) fn compile(&mut self, body: &str) -> Result<(), String> {
        self.enter(|ctx| {
            let mut options = EvalOptions::default();
            options.strict = false;
            options.filename = Some("plan".to_owned());
            let program: Function<'_> =
                ctx.eval_with_options(format!("(async function () {{\n{body}\n}})"), options)?;
            ctx.globals().set(PROGRAM, program)
        })
    }

    /// Runs what was compiled, until it waits.
    pub(crate) fn start(&mut self) -> Result<(), String> {
        self.mailbox.replace_with(|old| Mailbox {
            draws: std::mem::take(&mut old.draws),
            fatal: old.fatal.take(),
            ..Mailbox::default()
        });
        self.enter(|ctx| bridge(&ctx, "start", (ctx.globals().get::<_, Function<'_>>(PROGRAM)?,)))
    }

    /// Answers a call, and runs the program until it waits again.
    pub(crate) fn settle(&mut self, turn: usize, answer: &Answer) -> Result<(), String> {
        let text = answer.as_deref().unwrap_or_else(|message| message);
        self.tell("settle", (turn, answer.is_ok(), text))
    }

    /// Calls a function of the JavaScript side.
    pub(crate) fn tell(
        &mut self,
        name: &str,
        arguments: impl for<'js> IntoArgs<'js>,
    ) -> Result<(), String> {
        self.enter(|ctx| bridge(&ctx, name, arguments))
    }

    pub(crate) fn take_issued(&self) -> Vec<Issued> {
        std::mem::take(&mut self.mailbox.borrow_mut().issued)
    }

    fn enter(&mut self, work: impl FnOnce(Ctx<'_>) -> rquickjs::Result<()>) -> Result<(), String> {
        let entered = cpu_time();
        self.mailbox.borrow_mut().deadline =
            entered + self.purpose.cpu().saturating_sub(self.cpu_used);
        let outcome = self.context.with(|ctx| {
            work(ctx.clone()).catch(&ctx).map_err(|error| match error {
                rquickjs::CaughtError::Exception(exception) => {
                    format!(
                        "{}\n{}",
                        exception.message().unwrap_or_default(),
                        exception.stack().unwrap_or_default()
                    )
                }
                other => other.to_string(),
            })?;
            ctx.drain_jobs().map_err(|_| {
                format!("the program ran out of memory; it may use {} MiB", MAX_MEMORY >> 20)
            })
        });
        self.cpu_used += cpu_time().saturating_sub(entered);
        self.mailbox.borrow().fatal.clone().map_or(outcome, Err)
    }
}

fn bridge<'js>(ctx: &Ctx<'js>, name: &str, arguments: impl IntoArgs<'js>) -> rquickjs::Result<()> {
    ctx.globals().get::<_, Object<'js>>(BOX)?.get::<_, Function<'js>>(name)?.call(arguments)
}

fn host<'js>(
    ctx: &Ctx<'js>,
    mailbox: Rc<RefCell<Mailbox>>,
    purpose: Purpose,
) -> rquickjs::Result<Object<'js>> {
    let for_calls = mailbox.clone();
    let for_draws = mailbox.clone();
    let for_time = mailbox.clone();
    let issue = move |tool: String, arguments: String, place: String| {
        let mut mailbox = for_calls.borrow_mut();
        mailbox.calls += 1;
        mailbox.argument_bytes += arguments.len();
        if mailbox.calls > MAX_CALLS {
            mailbox.fatal = Some(format!("the program made more than {MAX_CALLS} calls"));
        } else if mailbox.argument_bytes > MAX_ARGUMENT_BYTES {
            mailbox.fatal =
                Some(format!("the calls' arguments are over {} MiB", MAX_ARGUMENT_BYTES >> 20));
        } else {
            mailbox.issued.push(Issued { tool, arguments, place });
        }
    };
    let draw = move |fresh: f64| {
        let mut mailbox = for_draws.borrow_mut();
        let fresh = Some(fresh).filter(|_| purpose == Purpose::Run);
        let replayed = mailbox.draws.get(mailbox.drawn).copied();
        if replayed.is_none() && mailbox.draws.len() < MAX_DRAWS {
            mailbox.draws.extend(fresh);
        }
        mailbox.drawn += 1;
        replayed.or(fresh)
    };
    let end = move |is_returned: bool, text: String| {
        mailbox.borrow_mut().end = Some(if is_returned { Ok(text) } else { Err(text) });
    };
    let host = Object::new(ctx.clone())?;
    host.set("issue", Function::new(ctx.clone(), issue)?)?;
    host.set("draw", Function::new(ctx.clone(), draw)?)?;
    host.set(
        "hasTime",
        Function::new(ctx.clone(), move || for_time.borrow_mut().may_go_on(purpose))?,
    )?;
    host.set("end", Function::new(ctx.clone(), end)?)?;
    Ok(host)
}

/// The line and column in the program, from 1, of the innermost frame of a stack trace that is in it.
pub(crate) fn position(trace: &str) -> Option<(usize, usize)> {
    let frame = trace
        .lines()
        .filter(|line| line.starts_with("    at "))
        .find_map(|line| line.split_once("plan:"))?
        .1;
    let (line, column) = frame.trim_end_matches(')').split_once(':')?;
    Some((line.parse::<usize>().ok()?.checked_sub(1)?, column.parse().ok()?))
}

/// An error's message, with its place in the program in place of its stack trace.
pub(crate) fn explain(thrown: &str) -> String {
    let message = thrown.split("\n    at ").next().unwrap_or_default().trim_end();
    match position(thrown) {
        _ if message.ends_with("out of memory") => {
            format!("{message}; a program may use {} MiB", MAX_MEMORY >> 20)
        }
        Some((line, column)) => format!("{message} (line {line}, column {column})"),
        None => message.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_program_is_stopped_when_its_cpu_time_is_used_up() {
        for endless in [
            "while (true) { try { while (true); } catch {} }",
            "const holes = new Array(1e7); for (;;) holes.lastIndexOf(1)",
        ] {
            let mut sandbox =
                Sandbox::new(Purpose::Run, &Registry::default(), CancellationToken::new()).unwrap();
            sandbox.compile(endless).unwrap();
            sandbox.cpu_used = Purpose::Run.cpu() - Duration::from_millis(200);
            assert_eq!(
                sandbox.start().unwrap_err(),
                "the program used more than 5 s of CPU time",
                "{endless}"
            );
        }
    }
}
