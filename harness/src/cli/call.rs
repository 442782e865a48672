//! `sandproof call`: one registered tool, run through the sandbox under the session contract.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use sandproof_input::{Problem, open_file, suggest};
use sandproof_workspaces::{Workspace, templates};

use super::{complain, emit, flags, running};
use crate::call::{Code, Depth, Failure, LONGEST_INPUT, ToolCall};
use crate::config::adapter::Assignment;
use crate::config::{Registry, Target};
use crate::engine::{Runner, Scratch};
use crate::judge::BAD_USAGE;

const EXIT_CODES: &str = "\
Stdout is one JSON object, whatever happens to the call.

Exit codes:
  0      the tool succeeded
  1      the call failed or was refused
  2      bad usage or configuration; nothing ran
  128+N  interrupted by signal N";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub(super) struct Args {
    /// The tool's name in the registry, or SERVER/TOOL
    tool: String,

    /// The input: a JSON object, @FILE to read it from a file, or - for stdin
    #[arg(long, value_name = "JSON|@FILE|-", default_value = "{}")]
    input: String,

    /// What the tool finds in its workspace: a shipped template, or a copy of a folder
    #[arg(long, value_name = "TEMPLATE|DIR", default_value = "minimal")]
    workspace: String,

    /// Append the call's log line to this file [default: stderr]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,

    /// The registry
    #[arg(long, value_name = "FILE", default_value = flags::DEFAULT_CONFIG)]
    config: PathBuf,

    /// The sandbox: a shipped adapter's name or an adapter file [default: the registry's, else builtin]
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "wrapper")]
    sandbox: Option<String>,

    /// A parameter of the adapter, such as a container's image (repeatable)
    #[arg(long = "param", value_name = "NAME=VALUE", conflicts_with = "wrapper")]
    params: Vec<Assignment>,

    /// Where the session's root is made [default: sandproof in your cache folder]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,

    /// A sandbox given as a command, to which the payload is appended; it may use {root} and other placeholders
    #[arg(last = true, value_name = "WRAPPER")]
    wrapper: Vec<String>,
}

pub(super) fn run(args: &Args) -> ExitCode {
    let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let variables = std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value)));
    let mut call = ToolCall::new(&args.tool, Depth::read(std::env::var_os(Depth::VARIABLE).as_deref()), variables);
    let mut signal = Arc::default();
    let (log, result) = match args.log.as_deref().map(open_log).transpose() {
        Ok(log) => (log, make(args, &mut call, &mut signal)),
        Err(problem) => (None, Err(problem.into())),
    };
    let report = call.report(result);
    // One write, so that calls which share a file do not mix their lines. A line is never lost to a full disk.
    if log.is_none_or(|mut log| log.write_all(report.log.as_bytes()).is_err()) {
        let _ = io::stderr().write_all(report.log.as_bytes());
    }
    let is_lost = emit(&report.reply).inspect_err(complain).is_err();
    match (report.failure, signal.get()) {
        (None, _) if is_lost => ExitCode::FAILURE,
        (None, _) => ExitCode::SUCCESS,
        (Some(Code::BadConfiguration | Code::UnknownTool), _) => BAD_USAGE.into(),
        (Some(Code::Interrupted), Some(signal)) => (128 + signal).into(),
        (Some(_), _) => ExitCode::FAILURE,
    }
}

/// `signal` is given the one that interrupts the call.
fn make(args: &Args, call: &mut ToolCall, signal: &mut Arc<OnceLock<u8>>) -> Result<(), Failure> {
    let registry = Registry::load(&args.config)?;
    let tool = find(&registry, &args.tool)?;
    let adapter = flags::adapter(args.sandbox.as_deref(), &args.params, &args.wrapper, Some(&registry))?;
    if adapter.launcher.guest().is_some() {
        let message = format!("`{}` shares no files with the host, so no tool can be called in it", adapter.name);
        return Err(Problem::new(message, "run `sandproof call` on the machine that hosts the sandbox").into());
    }
    let workspace = workspace(&args.workspace)?;
    let entry = tool.entry;
    let admitted = call.admit(tool, &read_input(&args.input)?)?;
    entry.check_runnable()?;

    let cancel_pipe;
    (cancel_pipe, *signal) =
        running::catch_signals().map_err(|problem| Failure::new(Code::SessionFailed, problem.message()))?;
    let base = args.scratch.clone().map_or_else(Scratch::default_base, Ok)?;
    let runner = Runner::new(Scratch::create(&base, adapter.probe.as_deref())?, cancel_pipe, 1);
    let result = call.run(&admitted, workspace, (&runner, &adapter.launcher), &|_| {});
    let unremoved = |error| Failure::new(Code::CleanupFailed, format!("cannot remove the session's files: {error}"));
    runner.scratch.clear().map_err(unremoved).and(result)
}

fn find<'a>(registry: &'a Registry, name: &str) -> Result<Target<'a>, Failure> {
    Target::all(registry).find(|tool| tool.name == name).ok_or_else(|| {
        let names: Vec<_> = Target::all(registry).map(|tool| tool.name).collect();
        let help = suggest(name, names.iter().map(String::as_str));
        Failure::new(Code::UnknownTool, format!("no tool is called `{name}`; {help}"))
    })
}

fn workspace(name: &str) -> Result<Workspace, Problem> {
    let names = || templates().map(|(name, _)| name);
    if names().any(|template| template == name) {
        return Ok(Workspace::Template(name.to_owned()));
    }
    let unknown = || Problem::new(format!("`{name}` is neither a template nor a folder"), suggest(name, names()));
    Path::new(name).canonicalize().ok().filter(|path| path.is_dir()).map(Workspace::Folder).ok_or_else(unknown)
}

/// Reads one byte more than an input may have, so that an endless one is refused.
fn read_input(given: &str) -> Result<Vec<u8>, Problem> {
    let mut json = Vec::new();
    let mut read = |from: &mut dyn Read| from.take(LONGEST_INPUT as u64 + 1).read_to_end(&mut json);
    let done = match given.strip_prefix('@') {
        Some(path) => open_file(Path::new(path)).and_then(|mut file| read(&mut file)),
        None if given == "-" => read(&mut io::stdin()),
        None => read(&mut given.as_bytes()),
    };
    done.map_err(|error| Problem::new(format!("cannot read the input {given}: {error}"), "name a file of JSON"))?;
    Ok(json)
}

fn open_log(path: &Path) -> Result<File, Problem> {
    File::options().append(true).create(true).mode(0o600).open(path).map_err(|error| {
        Problem::new(format!("cannot write to {}: {error}", path.display()), "give --log a file that you can write to")
    })
}
