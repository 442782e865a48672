//! Tools under a sandbox that shares no files with the host, where nothing could watch them.

use sandproof_reports::TestResult;

use super::{PROMISES, Selection};
use crate::gap::Gap;
use crate::jobs::Run;
use crate::verdict::Judgement;

/// The part of `selection` that can run. In a guest that is nothing, and each tool and server gets its gaps here.
pub(super) fn set_aside<'a>(run: &Run<'_>, selection: Selection<'a>) -> Selection<'a> {
    if run.settings.adapter.launcher.guest().is_none() {
        return selection;
    }
    let unwatched = Judgement::gap(Gap::GuestTools, "not run: the sandbox shares no files with the host");
    let commands = selection.commands.iter().map(|tool| &tool.name);
    for name in commands.chain(selection.servers.iter().map(|chosen| &chosen.server.name)) {
        for promise in PROMISES {
            run.add(TestResult {
                tool: Some(name.clone()),
                always_gates: true,
                title: format!("{name} keeps {promise}"),
                ..unwatched.clone().into_result(format!("tools/{name}/{promise}"), promise)
            });
        }
    }
    Selection::default()
}
