//! The peers as processes, and what a process has used.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::load::{Agent, Target};
use crate::model::Server;
use crate::support::eventually;

pub(crate) struct Peer {
    pub(crate) target: Target,
    pub(crate) process: Child,
}

impl Drop for Peer {
    fn drop(&mut self) {
        kill(Pid::from_raw(self.process.id() as i32), Signal::SIGTERM).unwrap();
        self.process.wait().unwrap();
    }
}

fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

async fn listening(address: SocketAddr, process: Child) -> Peer {
    let peer = Peer {
        target: Target {
            root: format!("http://{address}"),
            key: "sk-bench".to_owned(),
            model: "simulated",
            ..Target::default()
        },
        process,
    };
    eventually("the peer listens", async || TcpStream::connect(address).is_ok()).await;
    peer
}

pub(crate) async fn nginx(dir: &Path, model: &Server) -> Peer {
    let address = free_address();
    let config = include_str!("nginx.conf")
        .replace("LISTEN", &address.to_string())
        .replace("PORT", &model.port.to_string());
    std::fs::write(dir.join("nginx.conf"), config).unwrap();
    let process = Command::new("nginx")
        .arg("-p")
        .arg(dir)
        .args(["-e", "stderr", "-c", "nginx.conf"])
        .spawn()
        .unwrap();
    listening(address, process).await
}

/// Its Rust path serves only Messages, and Python serves Responses.
pub(crate) async fn litellm(dir: &Path, model: &Server, python: &str) -> Peer {
    let address = free_address();
    let entry = |name: &str, upstream: &str, base: String| {
        let parameters = json!({"model": upstream, "api_base": base, "api_key": "none"});
        json!({"model_name": name, "litellm_params": parameters})
    };
    let models = [
        entry("simulated", "anthropic/simulated", model.root()),
        entry("of-openai", "openai/gpt-5", model.root() + "/v1"),
    ];
    let config = json!({"model_list": models, "general_settings": {"master_key": "sk-bench"}});
    std::fs::write(dir.join("litellm.yaml"), config.to_string()).unwrap();
    let mut command = Command::new(Path::new(python).with_file_name("litellm"));
    command.args([
        "--config",
        "litellm.yaml",
        "--host",
        "127.0.0.1",
        "--port",
        &address.port().to_string(),
    ]);
    command
        .current_dir(dir)
        .env_clear()
        .env("HOME", dir)
        .env("SSL_CERT_FILE", model.certificate.path())
        .env("LITELLM_LOG", "ERROR");
    command.envs(
        [
            "LITELLM_RUST_FIRST",
            "LITELLM_LOCAL_MODEL_COST_MAP",
            "LITELLM_OFFLINE_MODE",
            "DO_NOT_TRACK",
        ]
        .map(|name| (name, "true")),
    );
    let peer =
        listening(address, command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
            .await;
    let answer = Agent::new(&peer.target, crate::MESSAGES).send().await;
    assert_eq!(answer.headers()["x-litellm-gateway"], "rust");
    peer
}

/// `python` must have the package.
pub(crate) fn tensorzero(dir: &Path, model: &Server, python: &str) -> Peer {
    std::fs::write(
        dir.join("tensorzero.toml"),
        include_str!("tensorzero.toml").replace("MODEL", &model.root()),
    )
    .unwrap();
    let start = "import signal, tensorzero
gateway = tensorzero._start_http_gateway(config_file='tensorzero.toml', clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False)
print(gateway.base_url, flush=True)
signal.pause()";
    let mut command = Command::new(python);
    command
        .args(["-c", start])
        .current_dir(dir)
        .env_clear()
        .env("RUST_LOG", "off")
        .env("SSL_CERT_FILE", model.certificate.path());
    let mut process = command
        .env("TENSORZERO_DISABLE_PSEUDONYMOUS_USAGE_ANALYTICS", "1")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let base_url = BufReader::new(process.stdout.as_mut().unwrap())
        .lines()
        .map(Result::unwrap)
        .find(|line| line.starts_with("http"));
    let root = base_url.unwrap().trim_end_matches('/').trim_end_matches("/v1").to_owned();
    Peer {
        target: Target { root, model: "tensorzero::model_name::simulated", ..Target::default() },
        process,
    }
}

/// A process and all below it.
pub(crate) fn tree(root: u32) -> Vec<u32> {
    let children = Command::new("pgrep").args(["-P", &root.to_string()]).output().unwrap().stdout;
    let below = String::from_utf8(children)
        .unwrap()
        .lines()
        .flat_map(|id| tree(id.parse().unwrap()))
        .collect();
    [vec![root], below].concat()
}

pub(crate) fn cpu(process: u32) -> Duration {
    let clock = nix::time::clock_getcpuclockid(Pid::from_raw(process as i32));
    clock.and_then(|clock| clock.now()).map(Duration::from).unwrap_or_default()
}

/// `field` is `VmRSS`, or `VmHWM` for the peak.
pub(crate) fn megabytes(root: u32, field: &str) -> f64 {
    let own = |process: u32| {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        status
            .lines()
            .find(|line| line.starts_with(field))
            .unwrap()
            .split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<f64>()
            .unwrap()
    };
    tree(root).into_iter().map(own).sum::<f64>() / 1024.0
}
