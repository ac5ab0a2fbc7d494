//! An agent in a pseudo-terminal, as a person starts it.

use std::num::NonZeroU16;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use proxium_simulator::Provider;
use pty_process::{OwnedWritePty, Size};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::workplace::Workplace;

/// Rows and columns. A whole session fits on the screen.
const SIZE: NonZeroU16 = NonZeroU16::new(200).unwrap();

pub(crate) struct Terminal {
    keyboard: OwnedWritePty,
    screen: Arc<Mutex<vt100::Parser>>,
    _agent: tokio::process::Child,
}

impl Terminal {
    /// Starts Claude Code with this line, and waits for its prompt.
    pub(crate) async fn claude(place: &Workplace, provider: &Provider, line: &str) -> Self {
        let terminal = Self::start(place, provider, line);
        terminal.wait_for("auto mode on").await;
        terminal
    }

    pub(crate) fn start(place: &Workplace, provider: &Provider, line: &str) -> Self {
        let (pty, pts) = pty_process::open().unwrap();
        pty.resize(Size::new(SIZE.get(), SIZE.get())).unwrap();
        let command = pty_process::Command::new("sh").arg("-c").arg(format!("exec env {line}"));
        let command =
            command.env_clear().envs(place.variables(provider)).env("TERM", "xterm-256color");
        let agent = command.current_dir(place.repository()).kill_on_drop(true).spawn(pts).unwrap();
        let (mut output, keyboard) = pty.into_split();
        let screen = Arc::new(Mutex::new(vt100::Parser::new(SIZE, SIZE, 0)));
        let shown = screen.clone();
        tokio::spawn(async move {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer).await {
                shown.lock().unwrap().process(&buffer[..length]);
            }
        });
        Self { keyboard, screen, _agent: agent }
    }

    /// Waits for a link that has these words in it.
    pub(crate) async fn link(&self, words: &str) -> String {
        self.wait_for(words).await;
        self.text().split_whitespace().find(|word| word.contains(words)).unwrap().to_owned()
    }

    pub(crate) fn text(&self) -> String {
        self.screen.lock().unwrap().screen().contents()
    }

    /// The deadline only keeps a failure from hanging.
    pub(crate) async fn wait_for(&self, words: &str) {
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let text = self.text();
            // The notice that a call without a verdict brings up. It blocks the session.
            assert!(
                !text.contains("can't check actions") && Instant::now() < deadline,
                "no {words:?} in:\n{text}"
            );
            if text.contains(words) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    }

    pub(crate) async fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).await.unwrap();
    }

    /// Enter must come on its own, or it is taken for part of a paste.
    pub(crate) async fn say(&mut self, words: &str) {
        self.press(words).await;
        self.wait_for(words).await;
        self.press("\r").await;
    }
}
