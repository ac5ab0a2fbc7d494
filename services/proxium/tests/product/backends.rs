//! One suite for the three backends: Postgres, the local router's file, and memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use proxium_backend::journal::{self, NewRow};
use proxium_backend::{Backend, Memory, ProjectConfig, ProjectId, Record, RequestLog};
use proxium_engine::autopilot::Cap;
use proxium_engine::cache::Activity;
use proxium_engine::conversation::{Entry, Key};
use proxium_engine::ledger::Metric;
use proxium_engine::savers::Facts;
use proxium_engine::units::Money;
use proxium_local::{Options, StateFile, Upstreams};
use proxium_store::{PodBackend, Secret, Store};
use serde_json::json;
use uuid::Uuid;

use crate::support::*;

#[tokio::test]
async fn postgres_passes() {
    let app = App::new().await;
    let project = app.op("list_projects", json!({})).await["projects"][0]["id"].take();
    let url = app.deployment().process.get("database_url");
    let store = Store::open(&url, Secret::new(SECRET, None).unwrap()).await.unwrap();
    suite(&*PodBackend::new(store), serde_json::from_value(project).unwrap()).await;
}

#[tokio::test]
async fn the_state_file_passes() {
    let folder = scratch();
    let options = Options {
        state_dir: folder.path().to_owned(),
        upstreams: Upstreams::all_at(&"https://unused.example/v1".parse().unwrap()),
        allow_private_upstreams: false,
        settings: Default::default(),
        prices: Default::default(),
        cache_lifetime_seconds: None,
        agent_folder: None,
        apps_without_window: Vec::new(),
    };
    suite(&StateFile::open(options).unwrap(), ProjectId::default()).await;
}

#[tokio::test]
async fn memory_passes() {
    suite(&Memory::new(ProjectConfig::default()), ProjectId::default()).await;
}

async fn suite(backend: &dyn Backend, project: ProjectId) {
    an_entry_is_found_again_and_a_damaged_one_is_counted(backend, project).await;
    a_key_with_two_different_plans_is_ambiguous_for_good(backend, project).await;
    a_delta_is_written_only_after_its_base(backend, project).await;
    a_call_counts_once_however_often_it_is_committed(backend, project).await;
    activity_keeps_the_later_of_each_time(backend, project).await;
}

/// Returns whether the row was written.
async fn write(backend: &dyn Backend, project: ProjectId, key: u128, row: NewRow) -> bool {
    let id = (project, Key(key));
    backend.write_rows(BTreeMap::from([(id, row)])).await.unwrap().contains(&id)
}

async fn an_entry_is_found_again_and_a_damaged_one_is_counted(
    backend: &dyn Backend,
    project: ProjectId,
) {
    let mut entry = Entry::default();
    entry.conversation.id = 7;
    let entries = [((project, Key(1)), Arc::new(entry))];
    for _ in 0..2 {
        journal::remember(backend, &entries).await.unwrap();
    }
    write(backend, project, 2, NewRow { bytes: b"not JSON".to_vec(), ..NewRow::default() }).await;
    let recall = journal::recall(backend, project, &[Key(3), Key(2), Key(1)]).await.unwrap();
    assert_eq!(
        (recall.entries.len(), recall.entries[&Key(1)].conversation.id, recall.damaged_rows),
        (1, 7, 1)
    );
}

async fn a_key_with_two_different_plans_is_ambiguous_for_good(
    backend: &dyn Backend,
    project: ProjectId,
) {
    for (plans_digest, is_ambiguous) in [(1, false), (1, false), (2, true), (2, true)] {
        write(backend, project, 10, NewRow { plans_digest, ..NewRow::default() }).await;
        assert_eq!(
            backend.read_rows(project, &[Key(10)]).await.unwrap()[0].is_ambiguous,
            is_ambiguous
        );
    }
}

async fn a_delta_is_written_only_after_its_base(backend: &dyn Backend, project: ProjectId) {
    let bytes = |base: Option<Key>| serde_json::to_vec(&json!({"base": base})).unwrap();
    let row = |base| NewRow { bytes: bytes(base), base, needs: base, ..NewRow::default() };
    assert!(!write(backend, project, 21, row(Some(Key(20)))).await);
    assert!(
        write(backend, project, 20, row(None)).await
            && write(backend, project, 21, row(Some(Key(20)))).await
    );
    let chain = journal::recall_state(backend, project, Key(21)).await.unwrap();
    assert_eq!(chain.unwrap(), [bytes(Some(Key(20))), bytes(None)]);
}

async fn a_call_counts_once_however_often_it_is_committed(
    backend: &dyn Backend,
    project: ProjectId,
) {
    let now = chrono::Utc::now();
    let [first, second] = [3, 4].map(|spend| {
        let mut facts = Facts {
            at_ms: now.timestamp_millis(),
            cap: Some(Cap::of(&Default::default())),
            ..Facts::default()
        };
        facts.counts.add(Metric::Spend, spend);
        let request = RequestLog {
            id: Uuid::now_v7(),
            started_at: now,
            source: "app".to_owned(),
            status: 200,
            ..RequestLog::default()
        };
        Record {
            organisation: Default::default(),
            project,
            key: Arc::default(),
            repository: None,
            asked_for: "m".to_owned(),
            request,
            entry: None,
            handover: None,
            facts,
        }
    });
    for batch in [&[&first][..], &[&first, &second, &second], &[&second]] {
        backend.commit(batch).await.unwrap();
    }
    let config = backend.project_configs(Some(&[project])).await.unwrap().remove(0).unwrap();
    assert_eq!(config.apps["app"].losses.spend(now.timestamp_millis()), Money(7));
}

async fn activity_keeps_the_later_of_each_time(backend: &dyn Backend, project: ProjectId) {
    for (moved_ms, visited_ms, pinged_ms) in [(1, 5, 3), (4, 2, 3)] {
        backend
            .note_activity(project, 9, Activity { moved_ms, visited_ms, pinged_ms })
            .await
            .unwrap();
    }
    let noted = backend.activity(project, 9).await.unwrap();
    assert_eq!((noted.moved_ms, noted.visited_ms, noted.pinged_ms), (4, 5, 3));
}
