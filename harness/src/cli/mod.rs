//! The command line. Each subcommand is one file of flags.

mod actions;
mod adapter;
mod call;
mod check;
mod compare;
mod completions;
mod doctor;
mod evidence;
mod exec;
mod explain;
mod flags;
mod gate;
mod import;
mod init;
mod install;
mod kept;
mod keys;
mod known_failures;
mod launches;
mod lint;
mod list;
mod live;
mod man;
mod merge;
mod output_dir;
mod progress;
mod records;
pub(crate) mod remote;
mod report;
mod repro;
mod running;
mod schema;
mod soak;
mod survey;
mod tools;
mod verify;
mod workflow;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use sandproof_input::Problem;

use crate::judge::BAD_USAGE;

const EXIT_CODES: &str = "\
Exit codes:
  0      every claimed promise held
  1      a claimed promise was broken
  2      bad usage or configuration; nothing ran
  3      none was broken, but a claimed promise could not be measured
  128+N  interrupted by signal N";

/// Proves that an AI agent's sandbox, and the tools registered with it, keep their promises
#[derive(Parser)]
#[command(name = "sandproof", version, after_help = EXIT_CODES)]
enum Command {
    /// The merge gate: lint, the registered tools, the corpus and a short soak, in one record
    Gate(gate::Args),
    /// Run the corpus against one sandbox; needs no registry
    Check(check::Args),
    /// Run the registered tools against synthetic workspaces
    Tools(tools::Args),
    /// Check the registry, its time budget and the agent's templates; runs no tool
    Lint(lint::Args),
    /// Keep a sandbox busy at twice the expected concurrency
    Soak(soak::Args),
    /// Run one command in the built-in sandbox
    Exec(exec::Args),
    /// Run one registered tool through the sandbox, and answer in JSON
    Call(call::Args),
    /// Print a stored run as text, Markdown, HTML, JUnit or SARIF
    Report(report::Args),
    /// Set stored runs side by side, or list the regressions between two runs of one sandbox
    Compare(compare::Args),
    /// Bundle the runs of an audit period with a checklist, a mapping to SOC 2 and a signature
    Evidence(evidence::Args),
    /// Check an evidence bundle against a public key, offline
    Verify(verify::Args),
    /// Join the records of a run that was split with --shard
    Merge(merge::Args),
    /// Write a first registry, from the MCP configuration in its folder if there is any
    Init(init::Args),
    /// Fetch the registry's MCP servers, and pin their versions and tools in sandproof.lock
    Install(install::Args),
    /// Write a registry from MCP configuration, a saved tools/list, or OpenAI or Anthropic tool JSON
    Import(import::Args),
    /// Show which sandboxes start here, what the host lacks, what that costs, and the fix
    Doctor(doctor::Args),
    /// List the cases, or the promises, sandboxes or verbs
    List(list::Args),
    /// Print a shipped adapter, to copy and change
    Adapter(adapter::Args),
    /// Show a case, promise, gap, lint rule or result in plain sentences
    Explain(explain::Args),
    /// Print a script that shows the failure of one case without sandproof, for a bug report
    Repro(repro::Args),
    /// Add the failures of a run to a file of known failures
    KnownFailures(known_failures::Args),
    /// Print the JSON Schema of the registry, an adapter, a case or the run record
    Schema(schema::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Print the man page, or write one for each command
    Man(man::Args),
}

type Outcome = Result<ExitCode, Problem>;

pub(crate) fn main() -> ExitCode {
    let mut command = Command::parse();
    let outcome = match remote::RemoteCommand::of(&mut command) {
        Some(portable) => portable.run(),
        None => dispatch(command),
    };
    outcome.unwrap_or_else(|problem| {
        complain(&problem);
        actions::point_at(&problem);
        ExitCode::from(BAD_USAGE)
    })
}

fn dispatch(command: Command) -> Outcome {
    match command {
        Command::Gate(args) => gate::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Tools(args) => tools::run(&args),
        Command::Lint(args) => lint::run(&args),
        Command::Soak(args) => soak::run(&args),
        Command::Exec(args) => Ok(exec::run(args)),
        Command::Call(args) => Ok(call::run(&args)),
        Command::Report(args) => report::run(&args),
        Command::Merge(args) => merge::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Evidence(args) => evidence::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Init(args) => init::run(&args),
        Command::Install(args) => install::run(&args),
        Command::Import(args) => import::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::List(args) => list::run(&args),
        Command::Adapter(args) => adapter::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Repro(args) => repro::run(&args),
        Command::KnownFailures(args) => known_failures::run(&args),
        Command::Schema(args) => schema::run(&args),
        Command::Completions(args) => completions::run(&args),
        Command::Man(args) => man::run(&args),
    }
}

/// Prints to stdout, with colours only where they are wanted. A reader that has gone away is no error.
fn print(text: &str) {
    let _ = anstream::stdout().lock().write_all(text.as_bytes());
}

/// Prints what the command is for. Unlike a line of progress, it must not be lost unnoticed.
fn emit(document: &str) -> Result<(), Problem> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(document.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Problem::new(format!("cannot write to standard output: {error}"), "send it to a place that has room"))
        }
        _ => Ok(()),
    }
}

fn complain(message: &impl std::fmt::Display) {
    let style = anstyle::AnsiColor::Red.on_default().bold();
    let lines: Vec<_> = message.to_string().lines().map(sandproof_reports::inert).collect();
    let _ = writeln!(anstream::stderr(), "{style}error{style:#}: {}", lines.join("\n"));
}
