//! `sandproof tools`: the registered tools against synthetic workspaces.

use super::flags::{Share, Shared, runnable_registry};
use super::{Outcome, running};
use crate::record::RunMeta;
use crate::suites::tools::{self, ToolSuite};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Only these tools, servers, or tools of servers as SERVER/TOOL
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    #[command(flatten)]
    share: Share,

    #[command(flatten)]
    pub(super) shared: Shared,
}

pub(super) fn run(args: &Args) -> Outcome {
    let settings = args.shared.settings()?;
    let registry = runnable_registry(&settings)?;
    let selected = tools::select(registry, &args.names)?;
    if selected.is_empty() {
        return Err(registry.place.problem("the registry has no tool", "add a [tools.NAME] or [servers.NAME] table"));
    }
    let (selected, _) = selected.deal(args.share.part());
    running::run(&settings, "tools", &args.shared, |context| {
        let tools = ToolSuite::new(context, !selected.is_empty());
        tools.run(&tools.discover(selected));
        let policies = tools.calls.least_policies();
        RunMeta { filters: args.names.clone(), shard: args.share.shard, policies, ..RunMeta::default() }
    })
}
