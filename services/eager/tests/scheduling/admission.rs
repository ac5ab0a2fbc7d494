//! Each call's decision, class and position.

use serde_json::json;

use crate::Plan;

#[test]
fn each_call_is_explained_at_its_own_place() {
    let lines = [
        ("const a = await tools.read({k: 'a'}), p = 'p';", "1:17 speculate literal"),
        ("await tools.read({k: p + 1});", "2:7 speculate pure"),
        ("'é'; await tools.read({k: a.trim()});", "3:12 speculate resolved"),
        ("if (a) await tools.read({k: 'b'});", "4:14 defer literal"),
        ("for (const k of a) await tools.list({k});", "5:26 defer resolved"),
        ("const t = `${Date.now()}`; await tools.read({k: t});", "6:34 refuse tainted"),
        ("await tools.read({k: new (class { k = 'c' })().k});", "7:7 refuse tainted"),
        ("await tools.peek({k: 'd'});", "8:7 refuse literal"),
        ("await tools\n  .write({k: a});", "9:7 refuse resolved"),
        ("const get = k => tools.read({k}); await get(a + 1);", "11:18 speculate resolved"),
        ("if (!a) return; await tools.read({k: 'e'});", "12:23 defer literal"),
        ("const {read} = tools; await read({k: 'f'});", "13:29 refuse tainted"),
    ];
    let mut plan = Plan::whole(&lines.map(|(code, _)| code).join("\n"));
    while let Some(call) = plan.running().split(", ").next().filter(|call| !call.is_empty()) {
        plan.answer(call, json!("x"));
    }
    let steps = plan.execution.steps();
    let explained = steps.iter().map(|step| {
        format!(
            "{}:{} {} {}",
            step.line, step.column, step.admission.decision, step.admission.class
        )
    });
    assert_eq!(explained.collect::<Vec<_>>(), lines.map(|(_, expected)| expected));
}
