//! What a gateway pod reads and writes. It serves every tenant, so each query names its projects.

mod activity;
mod alerts;
mod apps;
mod backend;
mod budgets;
mod changes;
mod commit;
mod config;
mod journal;
mod keys;
mod marks;
mod requests;
mod spend;
mod steps;
mod sums;
mod units;

pub use backend::PodBackend;
pub(crate) use changes::announce;
pub(crate) use journal::SEALED;
use proxium_backend::Record;
use proxium_engine::conversation::Key;
use serde::{Serialize, Serializer};
use uuid::Uuid;

fn uuid(key: Key) -> Uuid {
    Uuid::from_u128(key.0)
}

/// Bytes in a row that is sent as JSON, for a column of the type `bytea`.
struct Bytea(Vec<u8>);

impl Serialize for Bytea {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format!(r"\x{}", hex::encode(&self.0)))
    }
}
