//! `sandproof import --live`: tables for the tools that the registry's servers list and the registry lacks.

use std::collections::BTreeSet;
use std::process::ExitCode;

use sandproof_reports::inert;

use super::flags::{Shared, runnable_registry};
use super::{Outcome, complain, emit, running};
use crate::config::Server;
use crate::config::registry::import;
use crate::judge::{Judgement, UNMEASURED};
use crate::suites::Testbed;
use crate::suites::tools::{self, ToolRunner};

/// Prints nothing unless every server has answered, so that the output can be appended to the registry unread.
pub(super) fn run(shared: &Shared, only: Option<&str>) -> Outcome {
    let settings = shared.settings()?;
    let registry = runnable_registry(&settings)?;
    let servers: Vec<_> = registry.servers.iter().filter(|it| only.is_none_or(|name| it.name == name)).collect();
    if servers.is_empty() {
        let table = format!("add a [servers.{}] table with its `command`", only.unwrap_or("NAME"));
        return Err(registry.place.problem("the registry has no such server", table));
    }
    let ask = |testbed: &Testbed<'_>| {
        let calls = ToolRunner::new(testbed, true);
        servers.iter().map(|server| tables(&calls, server)).collect::<Result<String, _>>()
    };
    Ok(match running::quietly(&settings, ask)? {
        (_, Some(signal)) => ExitCode::from(128 + signal),
        (Ok(tables), None) => {
            emit(&tables)?;
            ExitCode::SUCCESS
        }
        (Err(why), None) => {
            complain(&why);
            ExitCode::from(UNMEASURED)
        }
    })
}

fn tables(calls: &ToolRunner<'_>, server: &Server) -> Result<String, String> {
    let mut listed = tools::server::list(calls, server).map_err(|why| unlisted(server, &why))?.tools;
    listed.retain(|tool| server.shows(&tool.name));
    let mut named: BTreeSet<_> = server.tools.iter().map(|tool| tool.name.clone()).collect();
    let new = listed.into_iter().filter(|tool| named.insert(tool.name.clone())).map(|tool| tool.definition);
    import::tables_of_live(&server.name, new.collect()).map_err(|problem| problem.to_string())
}

/// What to tell the user about a server that gave no list.
pub(super) fn unlisted(server: &Server, why: &Judgement) -> String {
    let reason = format!("`{}` did not list its tools: {}", server.name, why.reason);
    [reason].iter().chain(&why.evidence).map(|line| inert(line)).collect::<Vec<_>>().join("\n  ")
}
