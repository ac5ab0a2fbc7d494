//! The second step: finds what is known of the request's conversation and its session.

use std::time::Duration;

use proxium_engine::conversation::{Conversation, Key, Lookup, Recall};
use proxium_engine::holdout::Unit;
use proxium_engine::window;

use super::admit::Admitted;
use super::{Call, hints, sessions};

/// How much longer to wait for a slow journal, once the provider has refused a request that was made without it.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Recalled {
    pub(super) lookup: Lookup,
    pub(super) recall: Recall,
    pub(super) session: Option<Unit>,
    pub(super) thread: Option<Key>,
    /// The journal was too slow, and may answer if it is given more time.
    pub(super) is_worth_repeating: bool,
}

impl Recalled {
    pub(super) fn conversation(&self) -> Option<&Conversation> {
        self.recall.newest(&self.lookup).map(|(_, entry)| &entry.conversation)
    }
}

pub(super) async fn recall(call: &Call, admitted: &Admitted<'_>) -> Recalled {
    let mut recalled = read(call, admitted, Duration::ZERO).await;
    let Recall { unreadable, damaged_rows, .. } = recalled.recall;
    if damaged_rows > 0 {
        tracing::error!(project = %call.caller.project.id.0, request = %call.id, damaged_rows,
            "rows of the journal cannot be decrypted or parsed, so their conversation starts anew; check PROXIUM_SECRET");
    }
    if unreadable || damaged_rows > 0 {
        call.pod.metrics.unreadable_journal.inc();
    }
    recalled.is_worth_repeating = unreadable && !call.pod.publisher.is_failing();
    recalled
}

pub(super) async fn recall_patiently(call: &Call, admitted: &Admitted<'_>) -> Recalled {
    read(call, admitted, PATIENCE).await
}

async fn read(call: &Call, admitted: &Admitted<'_>, overtime: Duration) -> Recalled {
    let Call { pod, caller, .. } = call;
    let Admitted { request, workload, .. } = admitted;
    let project = caller.project.id;
    let now_ms = call.started_at.timestamp_millis();
    let mut lookup = workload.run(|| Lookup::new(request, caller.app()));
    let mut recall = call
        .wait_for_backend(|deadline| {
            pod.journal.recall(project, request, &mut lookup, now_ms, deadline + overtime)
        })
        .await;
    if pod.publisher.is_storing_entries() {
        pod.journal.forget_superseded(project, &lookup, &recall);
    }
    let mut session = sessions::draw(caller, &call.head.headers);
    // A conversation that is known has its own arm.
    if let Some(drawn) = session
        && recall.newest(&lookup).is_none()
    {
        session = Some(
            call.wait_for_backend(|deadline| pod.sessions.as_first_seen(caller, drawn, deadline))
                .await,
        );
    }
    let has_window = caller.settings.get::<window::Settings>().window().is_some();
    let thread = hints::thread(caller.app(), &call.head.headers).filter(|_| has_window);
    if let Some(thread) = thread
        && recall.newest(&lookup).is_none()
    {
        recall.handover =
            call.wait_for_backend(|deadline| pod.journal.handover(project, thread, deadline)).await;
    }
    Recalled { lookup, recall, session, thread, is_worth_repeating: false }
}
