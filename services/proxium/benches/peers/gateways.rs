//! The peers as processes, and what a process has used.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::load::Target;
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

pub(crate) async fn nginx(dir: &Path, model: &str) -> Peer {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let config = include_str!("nginx.conf").replace("LISTEN", &address.to_string()).replace("MODEL", model);
    std::fs::write(dir.join("nginx.conf"), config).unwrap();
    let process =
        Command::new("nginx").arg("-p").arg(dir).args(["-e", "stderr", "-c", "nginx.conf"]).spawn().unwrap();
    let peer = Peer {
        target: Target { url: format!("http://{address}/v1/chat/completions"), ..Target::default() },
        process,
    };
    eventually("nginx listens", async || std::net::TcpStream::connect(address).is_ok()).await;
    peer
}

/// `python` must have the package.
pub(crate) fn tensorzero(dir: &Path, model: &str, python: &str) -> Peer {
    std::fs::write(dir.join("tensorzero.toml"), include_str!("tensorzero.toml").replace("MODEL", model))
        .unwrap();
    let start = "import signal, tensorzero
gateway = tensorzero._start_http_gateway(config_file='tensorzero.toml', clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False)
print(gateway.base_url, flush=True)
signal.pause()";
    let mut command = Command::new(python);
    command.args(["-c", start]).current_dir(dir).env_clear().env("RUST_LOG", "off");
    let mut process = command
        .env("TENSORZERO_DISABLE_PSEUDONYMOUS_USAGE_ANALYTICS", "1")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let base_url = BufReader::new(process.stdout.as_mut().unwrap())
        .lines()
        .map(Result::unwrap)
        .find(|line| line.starts_with("http"));
    let url = format!("{}/chat/completions", base_url.unwrap().trim_end_matches('/'));
    Peer { target: Target { url, key: String::new(), model: "tensorzero::model_name::simulated" }, process }
}

/// A process and all below it.
pub(crate) fn tree(root: u32) -> Vec<u32> {
    let children = Command::new("pgrep").args(["-P", &root.to_string()]).output().unwrap().stdout;
    let below =
        String::from_utf8(children).unwrap().lines().flat_map(|id| tree(id.parse().unwrap())).collect();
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
