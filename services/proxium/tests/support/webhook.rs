//! A receiver of alerts.

use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use proxium_simulator::{Provider, Raw, Seen};
use serde_json::json;

use super::{App, eventually, root_of};

pub(crate) struct Receiver {
    pub(crate) server: Provider,
    answer: Arc<Mutex<Raw>>,
    secret: String,
}

impl Receiver {
    pub(crate) async fn of(app: &App) -> Self {
        let answer = Arc::new(Mutex::new(Raw::json(200, json!({}))));
        let next = answer.clone();
        let server =
            Provider::recording(move |_| next.lock().unwrap().clone().into()).await.unwrap();
        let set = app.op("set_alerts", json!({"url": format!("{}/hook", root_of(&server))})).await;
        Self { server, answer, secret: set["secret"].as_str().unwrap().to_owned() }
    }

    pub(crate) fn answers(&self, answer: Raw) {
        *self.answer.lock().unwrap() = answer;
    }

    /// Waits until `count` alerts are sent. Returns the text of each delivery, whose signature it checks.
    pub(crate) async fn texts(&self, app: &App, count: usize) -> Vec<String> {
        eventually("the alerts are sent", async || {
            let alerts = app.op("read_alerts", json!({})).await["alerts"].take();
            alerts.as_array().unwrap().iter().filter(|alert| alert["sent_at"].is_string()).count()
                >= count
        })
        .await;
        let key = BASE64_STANDARD.decode(&self.secret["whsec_".len()..]).unwrap();
        let checked = |seen: &Arc<Seen>| {
            let [id, time, signature] = ["id", "timestamp", "signature"]
                .map(|name| seen.headers[format!("webhook-{name}")].to_str().unwrap());
            let mac = Hmac::<sha2::Sha256>::new_from_slice(&key)
                .unwrap()
                .chain_update(format!("{id}.{time}."))
                .chain_update(&seen.raw);
            assert_eq!(
                signature,
                format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
            );
            seen.body["text"].as_str().unwrap().to_owned()
        };
        self.server.seen().iter().map(checked).collect()
    }
}
