//! The machine's Postgres programs, and new clusters.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use proxium_store::cluster::Cluster;
use tempfile::TempDir;

use super::{scratch, succeed};

/// A data folder with a cluster that has no schema yet. It is a copy, which takes a tenth of `initdb`'s time.
pub(crate) fn scratch_with_cluster() -> TempDir {
    static ARCHIVE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let original = scratch();
        drop(Cluster::start(original.path()).unwrap());
        let packed = Command::new("tar")
            .args(["-cf", "-", "postgres"])
            .current_dir(&original)
            .output()
            .unwrap();
        assert!(packed.status.success());
        packed.stdout
    });
    let copy = scratch();
    let mut unpacking = Command::new("tar")
        .args(["-xpf", "-"])
        .current_dir(&copy)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    unpacking.stdin.take().unwrap().write_all(&ARCHIVE).unwrap();
    assert!(unpacking.wait().unwrap().success());
    copy
}

pub(crate) fn postgres_program(name: &str) -> Command {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/postgres-bin.sh");
        succeed(&mut Command::new(script)).trim().into()
    });
    Command::new(FOLDER.join(name))
}

pub(crate) fn psql(database_url: &str, sql: &str) -> String {
    succeed(postgres_program("psql").args([
        database_url,
        "-qAtX",
        "-v",
        "ON_ERROR_STOP=1",
        "-c",
        sql,
    ]))
    .trim()
    .to_owned()
}

/// The statements that give each person a key, and a row of spend for each model and day of the last year.
pub(crate) fn year_of_spend(project: &str, people: usize, models: usize) -> String {
    format!(
        "INSERT INTO gateway_keys (id, project_id, name, hash, hint)
         SELECT gen_random_uuid(), '{project}', 'person' || n || '@example.com', sha256(gen_random_uuid()::text::bytea), 'year'
         FROM generate_series(1, {people}) n;
         INSERT INTO spend_sums (project_id, grain_seconds, bucket, source, model, key_id, person, team, repository,
                                 requests, priced, unpriced, cost, net)
         SELECT project_id, 86400, date_bin('1 day', now(), 'epoch') - day * interval '24 hours', 'claude-code',
                'model ' || model, id, name, '', '', 34, 34, 0, 1e9, 1e8
         FROM gateway_keys, generate_series(0, 364) day, generate_series(1, {models}) model
         WHERE project_id = '{project}' AND hint = 'year';
         ANALYZE spend_sums"
    )
}
