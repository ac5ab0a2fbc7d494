//! Keeps every digit of a tool's structured content.
//!
//! The MCP library parses each number into 64 bits, which rounds a longer one. So before the
//! library reads a message, structured content with such a number is wrapped in a string.

use std::io;
use std::sync::LazyLock;

use regex::Regex;
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use rmcp::transport::child_process::process_wrap::tokio::{CommandWrap, CommandWrapper};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStdout, Command};

use super::surrogates;

/// The only key of wrapped content. Its value is the content's JSON text.
const WRAPPER_KEY: &str = "\0json";

/// A number that a double may not hold: 16 digits, or an exponent of 3 digits.
static LONG_NUMBER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"[0-9.]{16}|[0-9][eE][+-]?[0-9]{3}").ok());

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    result: ToolResult<'a>,
}

#[derive(Deserialize)]
struct ToolResult<'a> {
    #[serde(borrow, rename = "structuredContent")]
    structured: &'a RawValue,
}

/// The message in a form that the library reads without loss.
pub(super) fn prepare(message: &str) -> String {
    let message = surrogates::replace_lone(message);
    wrap(&message).unwrap_or_else(|| message.into_owned())
}

/// The message with its structured content wrapped, or `None` if it needs no change.
fn wrap(message: &str) -> Option<String> {
    let message = message.trim_start_matches('\u{feff}');
    let content = serde_json::from_str::<Message<'_>>(message).ok()?.result.structured.get();
    if !LONG_NUMBER.as_ref()?.is_match(content) {
        return None;
    }
    // The content is a slice of the message.
    let start = content.as_ptr().addr().checked_sub(message.as_ptr().addr())?;
    let (before, after) = (message.get(..start)?, message.get(start + content.len()..)?);
    Some(format!("{before}{}{after}", json!({WRAPPER_KEY: content})))
}

/// The JSON text of structured content, wrapped or not.
pub(super) fn json_text(structured: &Value) -> String {
    match structured[WRAPPER_KEY].as_str() {
        Some(text) if serde_json::from_str::<IgnoredAny>(text).is_ok() => text.to_owned(),
        _ => structured.to_string(),
    }
}

/// A hook that sends each line of a server's standard output through [`prepare`].
#[derive(Debug)]
pub(super) struct WrapOutput;

impl CommandWrapper for WrapOutput {
    fn post_spawn(
        &mut self,
        _: &mut Command,
        child: &mut Child,
        _: &CommandWrap,
    ) -> io::Result<()> {
        let (sender, receiver) = pipe::pipe()?;
        let wrapped = std::process::ChildStdout::from(receiver.into_blocking_fd()?);
        if let Some(output) = child.stdout.replace(ChildStdout::from_std(wrapped)?) {
            tokio::spawn(copy_lines(output, sender));
        }
        Ok(())
    }
}

/// A line over the library's limit is copied in pieces, and the library refuses it.
async fn copy_lines(output: ChildStdout, mut sender: pipe::Sender) -> io::Result<()> {
    let mut output = BufReader::new(output);
    loop {
        let mut line = Vec::new();
        let mut limited = (&mut output).take(DEFAULT_MAX_LINE_LENGTH as u64);
        if limited.read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        let line = prepare(&String::from_utf8_lossy(&line));
        sender.write_all(line.as_bytes()).await?;
    }
}
