//! `sandproof repro`: a script that shows one failure without sandproof.

use std::process::ExitCode;

use sandproof_input::Problem;

use super::flags::{Sources, adapter};
use super::{Outcome, emit};
use crate::config::adapter::Assignment;
use crate::config::settings::select_cases;
use crate::repro;

#[derive(clap::Args)]
#[command(after_help = "The script exits 1 if the fault shows, 0 if it does not, and 2 if nothing could be tested.")]
pub(super) struct Args {
    /// The id of a case, or a part of it that no other has
    id: String,

    /// The sandbox: one of `list --sandboxes`, or an adapter file [default: the registry's, else builtin]
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "wrapper")]
    sandbox: Option<String>,

    /// A parameter of the adapter, such as a container's image (repeatable)
    #[arg(long = "param", value_name = "NAME=VALUE", conflicts_with = "wrapper")]
    params: Vec<Assignment>,

    #[command(flatten)]
    sources: Sources,

    /// A sandbox given as a command, to which the payload is appended
    #[arg(last = true, value_name = "WRAPPER")]
    wrapper: Vec<String>,
}

pub(super) fn run(Args { id, sandbox, params, sources, wrapper }: &Args) -> Outcome {
    let (registry, corpus) = sources.load()?;
    let adapter = adapter(sandbox.as_deref(), params, wrapper, registry.as_ref())?;
    let cases = select_cases(&corpus, std::slice::from_ref(id), &[]).map_err(|_| {
        let help =
            "only cases have scripts, and `sandproof list` names them; for any other result, run again with --keep";
        Problem::new(format!("there is no script for {id}: it is not a case"), help)
    })?;
    let [case] = cases[..] else {
        let examples: Vec<_> = cases.iter().take(3).map(|case| case.id.as_str()).collect();
        let help = format!("give one whole id, such as {}", examples.join(", "));
        return Err(Problem::new(format!("`{id}` is in the ids of {} cases", cases.len()), help));
    };
    let none = |why| {
        let help = format!("`sandproof explain {}` gives its steps, and `check --keep --verbose` its files", case.id);
        Problem::new(format!("there is no script for {}: {why}", case.id), help)
    };
    emit(&repro::script(case, &adapter).map_err(none)?)?;
    Ok(ExitCode::SUCCESS)
}
