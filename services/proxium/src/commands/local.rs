//! `proxium local`: the router on this machine, alone or around one run of an agent.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::Args;
use clap::builder::BoolishValueParser;
use proxium_control::link;
use proxium_engine::savers::AppSettings;
use proxium_engine::units::BasisPoints;
use proxium_engine::{autopilot, plan, prune, warm, window};
use proxium_local::{LocalRouter, Options, Standalone, Upstreams};
use proxium_outbound::Network;
use serde_json::json;
use url::Url;

use super::{print, wrapper};
use crate::cli;
use crate::server::{Roles, Server};

#[derive(Args)]
pub(crate) struct Flags {
    /// A loopback address to serve on [default: 127.0.0.1:8790; with an agent, a free port]
    #[arg(long, env = "PROXIUM_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    pub(super) state: cli::StateDir,
    /// A base URL such as https://host/v1, for all three formats [default: where the agent alone would call; with no agent, ANTHROPIC_BASE_URL and OPENAI_BASE_URL]
    #[arg(long, env = "PROXIUM_UPSTREAM", value_name = "URL", value_parser = base_url)]
    pub(super) upstream: Option<Url>,
    /// Once ready, print one JSON object with `url`
    #[arg(long, env = "PROXIUM_JSON", value_parser = BoolishValueParser::new())]
    pub(super) json: bool,
    #[command(flatten)]
    upstreams: cli::Upstreams,
    #[command(flatten)]
    prices: cli::Prices,
    #[command(flatten)]
    autopilot: Autopilot,
    #[command(flatten)]
    plan_reuse: PlanReuse,
    #[command(flatten)]
    pruning: Pruning,
    #[command(flatten)]
    caching: Caching,
    /// Have the agent compact under this many tokens, such as 300k. A summary can forget details and your rules
    #[arg(long, env = "PROXIUM_WINDOW", value_name = "TOKENS", value_parser = window_tokens, help_heading = "Window")]
    pub(super) window: Option<u32>,
    /// An agent to start, already pointed at the router, such as: -- claude
    #[arg(last = true, value_name = "AGENT")]
    agent: Vec<OsString>,
}

#[derive(Args)]
#[command(next_help_heading = "Autopilot")]
struct Autopilot {
    /// Leave each saver whose mode is not given to the autopilot [default: unless --plan-reuse, --prune or --keep-warm is given]
    #[arg(long, env = "PROXIUM_AUTO", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    auto: Option<bool>,
    /// What its savers may lose together, in basis points of the spend over 30 days
    #[arg(long, env = "PROXIUM_MAX_LOSS_BP", value_name = "BP", default_value_t = autopilot::Settings::default().max_loss_bp.0, value_parser = basis_points())]
    max_loss_bp: u16,
    /// What they may lose however little has been spent
    #[arg(long, env = "PROXIUM_ALLOWANCE_USD", value_name = "DOLLARS", default_value_t = autopilot::Settings::default().allowance_usd, value_parser = dollars)]
    allowance_usd: f64,
}

#[derive(Args)]
#[command(next_help_heading = "Plan reuse")]
struct PlanReuse {
    /// off, shadow, skip or auto
    #[arg(long, env = "PROXIUM_PLAN_REUSE", value_name = "MODE", value_parser = mode)]
    plan_reuse: Option<plan::Mode>,
    /// Samples before a pair's gate can open
    #[arg(long, env = "PROXIUM_MIN_SAMPLES", value_name = "COUNT", default_value_t = plan::Settings::default().min_samples)]
    min_samples: NonZeroU32,
    /// The share of samples that must match, in basis points
    #[arg(long, env = "PROXIUM_MIN_PRECISION_BP", value_name = "BP", default_value_t = plan::Settings::default().min_precision_bp.0, value_parser = basis_points())]
    min_precision_bp: u16,
    /// The share of the regret window that may be regrets, in basis points
    #[arg(long, env = "PROXIUM_MAX_REGRET_BP", value_name = "BP", default_value_t = plan::Settings::default().max_regret_bp.0, value_parser = basis_points())]
    max_regret_bp: u16,
    /// How many of the latest skips are watched for regrets
    #[arg(long, env = "PROXIUM_REGRET_WINDOW", value_name = "COUNT", default_value_t = plan::Settings::default().regret_window)]
    regret_window: NonZeroU32,
    /// The share of answers that must hold a usable plan, in basis points
    #[arg(long, env = "PROXIUM_MIN_FILL_BP", value_name = "BP", default_value_t = plan::Settings::default().min_fill_bp.0, value_parser = basis_points())]
    min_fill_bp: u16,
    /// The answers that this share is taken over
    #[arg(long, env = "PROXIUM_FILL_WINDOW", value_name = "COUNT", default_value_t = plan::Settings::default().fill_window)]
    fill_window: NonZeroU32,
    /// Answers until a model that wrote too few plans is asked again
    #[arg(long, env = "PROXIUM_FILL_RETRY", value_name = "COUNT", default_value_t = plan::Settings::default().fill_retry)]
    fill_retry: NonZeroU32,
    /// Also plan proven shell reads, groups of reads, and arguments from the result
    #[arg(long, env = "PROXIUM_WIDE", value_parser = BoolishValueParser::new())]
    wide: bool,
    /// Show the model its earlier plans, which costs input and sways its samples
    #[arg(long, env = "PROXIUM_KEEP_PLANS", value_parser = BoolishValueParser::new())]
    keep_plans: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Pruning")]
struct Pruning {
    /// Let the model drop outputs that it has finished with
    #[arg(long, env = "PROXIUM_PRUNE", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    prune: Option<bool>,
    /// Outputs of this many characters or more can be pruned
    #[arg(long, env = "PROXIUM_MIN_OUTPUT_CHARS", value_name = "COUNT", default_value_t = prune::Settings::default().min_output_chars)]
    min_output_chars: NonZeroU32,
    /// Also prune conversations with signed thinking, which then lose the thinking after each edit. With =when_cold, only when their cache has expired
    #[arg(long, env = "PROXIUM_DROP_THINKING", value_name = "WHEN", num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true")]
    drop_thinking: prune::DropThinking,
}

#[derive(Args)]
#[command(next_help_heading = "Cache keeping")]
struct Caching {
    /// Keep the prompt cache through pauses, with a longer lifetime or pings. It needs an API key
    #[arg(long, env = "PROXIUM_KEEP_WARM", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    keep_warm: Option<bool>,
    /// The most pings in one pause [default: learned]
    #[arg(long, env = "PROXIUM_PINGS", value_name = "COUNT", value_parser = clap::value_parser!(u8).range(0..=100))]
    pings: Option<u8>,
    /// How long the provider's cache lasts, if not for the usual time
    #[arg(long, env = "PROXIUM_CACHE_LIFETIME", value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=86_400))]
    cache_lifetime: Option<u32>,
    /// Which lifetime to ask the provider for: learn, agent or 1h
    #[arg(long, env = "PROXIUM_LIFETIME", value_name = "CHOICE", default_value = "learn", value_parser = lifetime)]
    lifetime: warm::Lifetime,
}

pub(crate) fn base_url(text: &str) -> anyhow::Result<Url> {
    proxium_outbound::address::base_url(text).map_err(|rule| anyhow::anyhow!("it {rule}"))
}

fn mode(text: &str) -> anyhow::Result<plan::Mode> {
    serde_json::from_value(text.to_lowercase().into())
        .ok()
        .context("it must be off, shadow, skip or auto")
}

fn lifetime(text: &str) -> anyhow::Result<warm::Lifetime> {
    serde_json::from_value(text.to_lowercase().into()).ok().context("it must be learn, agent or 1h")
}

/// 0 is off.
pub(super) fn window_tokens(text: &str) -> anyhow::Result<u32> {
    let digits = text.trim().to_lowercase().replace([',', '_'], "").replace('k', "000");
    let is_allowed =
        |tokens: &u32| *tokens == 0 || (window::MIN_TOKENS..=window::MAX_TOKENS).contains(tokens);
    digits
        .parse()
        .ok()
        .filter(is_allowed)
        .context("it must be from 150k to 1000k; under that, compactions cost more than they save")
}

fn dollars(text: &str) -> anyhow::Result<f64> {
    text.parse()
        .ok()
        .filter(|usd| (0.0..=1e6).contains(usd))
        .context("it must be from 0 to 1000000")
}

fn basis_points() -> clap::builder::RangedI64ValueParser<u16> {
    clap::value_parser!(u16).range(0..=10_000)
}

impl Flags {
    /// Whoever names a saver's mode has chosen by hand, and gets only what they named.
    fn runs_autopilot(&self) -> bool {
        let names_a_mode = self.plan_reuse.plan_reuse.is_some()
            || self.pruning.prune.is_some()
            || self.caching.keep_warm.is_some();
        self.autopilot.auto.unwrap_or(!names_a_mode)
    }
    fn settings(&self) -> AppSettings {
        let Self { plan_reuse, pruning, caching, .. } = self;
        let is_auto = self.runs_autopilot();
        AppSettings::default()
            .with(plan::Settings {
                mode: plan_reuse.plan_reuse.unwrap_or(if is_auto {
                    plan::Mode::Auto
                } else {
                    plan::Mode::Off
                }),
                min_samples: plan_reuse.min_samples,
                min_precision_bp: BasisPoints(plan_reuse.min_precision_bp),
                max_regret_bp: BasisPoints(plan_reuse.max_regret_bp),
                regret_window: plan_reuse.regret_window,
                min_fill_bp: BasisPoints(plan_reuse.min_fill_bp),
                fill_window: plan_reuse.fill_window,
                fill_retry: plan_reuse.fill_retry,
                wide: plan_reuse.wide,
                keep_plans: plan_reuse.keep_plans,
            })
            .with(prune::Settings {
                mode: match pruning.prune {
                    Some(true) => prune::Mode::On,
                    None if is_auto => prune::Mode::Auto,
                    _ => prune::Mode::Off,
                },
                min_output_chars: pruning.min_output_chars,
                drop_thinking: pruning.drop_thinking,
            })
            .with(warm::Settings {
                mode: match caching.keep_warm {
                    Some(true) => warm::Mode::On,
                    None if is_auto => warm::Mode::Auto,
                    _ => warm::Mode::Off,
                },
                pings: caching.pings,
                lifetime: caching.lifetime,
            })
            .with(window::Settings { tokens: self.window.unwrap_or(0) })
            .with(autopilot::Settings {
                allowance_usd: self.autopilot.allowance_usd,
                max_loss_bp: BasisPoints(self.autopilot.max_loss_bp),
            })
    }

    pub(super) fn options(&self, upstreams: Upstreams) -> anyhow::Result<Options> {
        Ok(Options {
            state_dir: self.state.path()?,
            upstreams,
            allow_private_upstreams: self.upstreams.allows_private(true),
            settings: self.settings(),
            apps_without_window: Vec::new(),
            cache_lifetime_seconds: self.caching.cache_lifetime,
            prices: self.prices.by_model(),
            agent_folder: std::env::current_dir().ok().filter(|_| !self.agent.is_empty()),
        })
    }
}

pub(crate) async fn run(flags: Flags) -> anyhow::Result<ExitCode> {
    let default_address = if flags.agent.is_empty() { cli::DEFAULT_ADDRESS } else { "127.0.0.1:0" };
    let serving =
        cli::Server::on(flags.listen.clone().unwrap_or_else(|| default_address.to_owned()));
    let server = wrapper::bind(&serving).await?;
    ensure!(
        server.is_on_loopback(),
        "the local router has no keys, so --listen must be a loopback address"
    );
    match flags.agent.split_first() {
        Some((program, arguments)) => wrapper::run(&flags, server, program, arguments).await,
        None => serve(&flags, server).await.map(|()| ExitCode::SUCCESS),
    }
}

pub(super) async fn start_router(
    options: Options,
    network: &Network,
) -> anyhow::Result<LocalRouter> {
    let router = LocalRouter::start(options, network).await?;
    if let Some(notice) = router.notice() {
        eprintln!("Proxium: {notice}");
    }
    Ok(router)
}

async fn serve(flags: &Flags, server: Server<'_>) -> anyhow::Result<()> {
    let url = server.url()?;
    if flags.window.is_some_and(|tokens| tokens > 0) {
        eprintln!(
            "Proxium: with no agent to start, --window only keeps the ledger. Set the same window in the agent itself."
        );
    }
    let standalone = Standalone::prepare(&url, flags.upstream.as_ref())?;
    let options = flags.options(standalone.upstreams.clone())?;
    let router = start_router(options, &standalone.network).await?;
    if flags.json {
        print(json!({"url": link(&url, "")}));
    } else {
        print(standalone.instructions);
    }
    server
        .serve(router.routes(), Roles { gateway: Some(router.gateway.clone()), store: None })
        .await
}
