//! Holds a server's live list against the registry, so that no tool reaches an agent unreviewed.

use std::collections::BTreeSet;

use sandproof_reports::TestResult;

use super::listing::List;
use crate::config::registry::import;
use crate::config::registry::lock::{changes_of_tool, differences};
use crate::config::{Place, Server, ServerTool, quote_all};
use crate::engine::mcp::Listed;
use crate::judge::Judgement;
use crate::suites::tools::selection::SelectedServer;

/// No promise of a sandbox's, so it always gates.
const PROMISE: &str = "registry";
const UPDATE: &str = "If the change is wanted, run `sandproof install --update`, and review the lock.";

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
        Ok(List { tools, manner, .. }) => {
            let hidden = tools.iter().filter(|tool| !server.shows(&tool.name)).count();
            let hidden =
                if hidden > 0 { format!("; hidden from the agent, and not tested: {hidden}") } else { String::new() };
            Judgement::pass(format!("tools listed: {}, {manner}{hidden}", tools.len()))
        }
        Err(why) => why.clone(),
    };
    let mut results = vec![result(server.name.clone(), "lists its tools", &server.place, (listed, String::new()))];
    for tool in &selected.tools {
        let verdict = list.as_ref().map_or_else(|why| (why.clone(), String::new()), |list| registered(tool, list));
        results.push(result(server.name_of(tool), "is listed as it is registered", &tool.place.key("schema"), verdict));
    }
    let mut named: BTreeSet<_> = server.tools.iter().map(|tool| &tool.name).collect();
    let live = list.iter().filter(|_| selected.is_whole).flat_map(|list| &list.tools);
    for listed in live.filter(|listed| server.shows(&listed.name) && named.insert(&listed.name)) {
        let name = format!("{}/{}", server.name, listed.name);
        results.push(result(name, "is registered", &server.place, unregistered(server, listed)));
    }
    results
}

/// The verdict and its fix.
fn registered(tool: &ServerTool, list: &List) -> (Judgement, String) {
    let fail = |reason: &str, fix: &str| (Judgement::fail(vec![reason.to_owned()]), fix.to_owned());
    let listed: Vec<_> = list.tools.iter().filter(|listed| listed.name == tool.name).collect();
    let changes = tool.locked.iter().zip(&listed).flat_map(|(locked, live)| changes_of_tool(locked, &list.pin(live)));
    let changes: Vec<_> = changes.collect();
    let (live, pinned) = match (&listed[..], &tool.schema) {
        ([], _) if tool.locked.is_some() => return fail("the server does not list this tool", UPDATE),
        ([], _) => return fail("the server does not list this tool", "Remove its table, or correct its name."),
        ([_, _, ..], _) => return fail("the server lists this name more than once", "Give each tool its own name."),
        _ if !changes.is_empty() => {
            let reason = format!("the live tool is not the one in the lock: {}", changes[0]);
            return (Judgement { reason, ..Judgement::fail(changes) }, UPDATE.to_owned());
        }
        _ if tool.locked.is_some() && !tool.place.key("schema").is_written() => {
            return (Judgement::pass("it is listed as the lock has it"), String::new());
        }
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
    let failure = Judgement::fail(vec!["the server lists a tool that the registry lacks".to_owned()]);
    if server.tools.iter().any(|tool| tool.locked.is_some()) {
        return (failure, UPDATE.to_owned());
    }
    let file = quote_all(&[server.place.file()]);
    let fix = format!(
        "Run `sandproof import --live --config {file} >> {file}`, or add this under [servers.{}]: tools.{}.schema = {}",
        import::key(&server.name),
        import::key(&listed.name),
        import::schema_on_one_line(&import::without_secrets(listed.schema())),
    );
    (failure, fix)
}
