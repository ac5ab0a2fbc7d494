//! Who may read what a conversation held.

use proxium_simulator::{Api, Raw};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn only_admins_and_a_calls_own_person_read_its_plans_and_errors() {
    let app = App::in_mode("shadow").await;
    let (own, other, admin) =
        (app.member("viewer").await, app.member("viewer").await, app.member("admin").await);
    let key = app.op("create_key", json!({"name": "own", "person": own.email})).await["key"].take();
    let mut agent = app.agent(Api::Chat);
    agent.headers = vec![("x-api-key", key.as_str().unwrap().to_owned())];
    app.step(&mut agent, grep().planning(json!([reading("planned-path")]))).await;
    agent.give(&["planned-path"]);
    app.step(&mut agent, read("called-path")).await;
    agent.give(&["text"]);
    app.step(&mut agent, Raw::error(400, "cannot take quoted-source")).await;
    let id = app.last_request().await["conversation"].take();

    for (mut person, may_read) in [(own, true), (admin, true), (other, false)] {
        let mut seen = app
            .try_op_as(&person.token, "read_conversation", json!({"id": id}))
            .await
            .1
            .to_string();
        seen += &app.try_op_as(&person.token, "list_requests", json!({})).await.1.to_string();
        for path in [&format!("/conversation?id={}", id.as_str().unwrap()), "/requests", "/connect"]
        {
            let page = person.session.get(path).await;
            assert_eq!(page.status, 200);
            seen += &page.text;
        }
        for text in ["planned-path", "called-path", "quoted-source"] {
            assert_eq!(seen.contains(text), may_read, "{text}");
        }
    }
}
