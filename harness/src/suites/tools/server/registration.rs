//! Holds a server's live list against the registry, so that no tool reaches an agent unreviewed.

use std::collections::BTreeSet;

use sandproof_reports::TestResult;
use serde_json::Value;

use super::listing::List;
use crate::config::registry::import;
use crate::config::{Place, Server, ServerTool, quote_all};
use crate::engine::mcp::Listed;
use crate::judge::Judgement;
use crate::suites::tools::selection::SelectedServer;

/// No promise of a sandbox's, so it always gates.
const PROMISE: &str = "registry";

/// One result for the server, and one for each tool that is live or registered.
pub(super) fn results(selected: &SelectedServer<'_>, list: &Result<List, Judgement>) -> Vec<TestResult> {
    let server = selected.server;
    let result = |name: String, title: &str, place: &Place, (judgement, fix): (Judgement, String)| TestResult {
        title: format!("{name} {title}"),
        location: Some(place.location()),
        fix,
        tool: Some(name.clone()),
        ..judgement.into_result(format!("{PROMISE}/{name}"), PROMISE)
    };
    let listed = match list {
        Ok(List { tools, manner }) => Judgement::pass(format!("tools listed: {}, {manner}", tools.len())),
        Err(why) => why.clone(),
    };
    let mut results = vec![result(server.name.clone(), "lists its tools", &server.place, (listed, String::new()))];
    for tool in &selected.tools {
        let verdict = list.as_ref().map_or_else(|why| (why.clone(), String::new()), |list| registered(tool, list));
        results.push(result(server.name_of(tool), "is listed as it is registered", &tool.place.key("schema"), verdict));
    }
    let mut named: BTreeSet<_> = server.tools.iter().map(|tool| &tool.name).collect();
    let live = list.iter().filter(|_| selected.is_whole).flat_map(|list| &list.tools);
    for listed in live.filter(|listed| named.insert(&listed.name)) {
        let name = format!("{}/{}", server.name, listed.name);
        results.push(result(name, "is registered", &server.place, unregistered(server, listed)));
    }
    results
}

/// The verdict and its fix.
fn registered(tool: &ServerTool, list: &List) -> (Judgement, String) {
    let fail = |reason: &str, fix: &str| (Judgement::fail(vec![reason.to_owned()]), fix.to_owned());
    let listed: Vec<_> = list.tools.iter().filter(|listed| listed.name == tool.name).collect();
    let (live, pinned) = match (&listed[..], &tool.schema) {
        ([], _) => return fail("the server does not list this tool", "Remove its table, or correct its name."),
        ([_, _, ..], _) => return fail("the server lists this name more than once", "Give each tool its own name."),
        (_, None) => return (Judgement::pass("it is listed, and no schema is pinned"), String::new()),
        ([listed], Some(pinned)) => (listed.schema(), &pinned.json),
    };
    // `import` blanks what may be a secret, and that must not read as a change.
    let pinnable = import::without_secrets(live);
    let changes = differences(pinned, &pinnable, "");
    if changes.is_empty() || differences(pinned, live, "").is_empty() {
        return (Judgement::pass("it is listed with the pinned schema"), String::new());
    }
    let reason = format!("the live schema is not the pinned one: {}", changes[0]);
    let fix = format!("If the change is wanted, pin it: schema = {}", import::schema_on_one_line(&pinnable));
    (Judgement { reason, ..Judgement::fail(changes) }, fix)
}

fn unregistered(server: &Server, listed: &Listed) -> (Judgement, String) {
    let file = quote_all(&[server.place.file()]);
    let fix = format!(
        "Run `sandproof import --live --config {file} >> {file}`, or add this under [servers.{}]: tools.{}.schema = {}",
        import::key(&server.name),
        import::key(&listed.name),
        import::schema_on_one_line(&import::without_secrets(listed.schema())),
    );
    (Judgement::fail(vec!["the server lists a tool that the registry lacks".to_owned()]), fix)
}

/// Where two JSON values differ. The order of keys and the spelling of a number do not count.
fn differences(pinned: &Value, live: &Value, at: &str) -> Vec<String> {
    match (pinned, live) {
        (Value::Object(pinned), Value::Object(live)) => {
            let keys: BTreeSet<_> = pinned.keys().chain(live.keys()).collect();
            let of_key = |key: &String| match (pinned.get(key), live.get(key)) {
                (Some(pinned), Some(live)) => differences(pinned, live, &format!("{at}/{key}")),
                (None, _) => vec![format!("{at}/{key} is new")],
                (_, None) => vec![format!("{at}/{key} is gone")],
            };
            keys.into_iter().flat_map(of_key).collect()
        }
        (Value::Array(pinned), Value::Array(live)) if pinned.len() == live.len() => {
            let items = pinned.iter().zip(live).enumerate();
            items.flat_map(|(index, (pinned, live))| differences(pinned, live, &format!("{at}/{index}"))).collect()
        }
        (Value::Number(a), Value::Number(b)) if (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64() => Vec::new(),
        _ if pinned == live => Vec::new(),
        _ => vec![format!("{} has changed", if at.is_empty() { "all of it" } else { at })],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::differences;

    #[test]
    fn values_are_compared_and_not_their_spelling() {
        assert_eq!(differences(&json!({"a": [1], "b": null}), &json!({"b": null, "a": [1.0]}), ""), [""; 0]);
        let (pinned, live) = (json!({"a": [1, 2], "b": null, "d": [1]}), json!({"a": [1, 3], "c": 0, "d": [1, 2]}));
        assert_eq!(differences(&pinned, &live, ""), ["/a/1 has changed", "/b is gone", "/c is new", "/d has changed"]);
    }
}
