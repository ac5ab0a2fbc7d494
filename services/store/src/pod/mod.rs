//! What a gateway pod reads and writes. It serves every tenant, so each query names its projects.

mod changes;
mod commit;
mod config;
mod journal;
mod marks;
mod sums;

pub(crate) use changes::announce;
pub use changes::{Change, Changes};
pub use commit::{Record, RequestLog};
pub use config::{KeyConfig, ProjectConfig};
