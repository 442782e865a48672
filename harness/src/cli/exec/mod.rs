//! `sandproof exec`: run one command in the built-in sandbox.

mod project;
mod toolchains;
mod worktree;

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use sandproof_builtin::{Caps, Endpoint, Request, Size, Span, Variable};

const EXIT_STATUS: &str = "\
Exit status:
  The command's own, or 128+N if signal N ended it
  2    bad flags
  124  the timeout passed
  125  the sandbox could not be set up, or a cap ended the call
  126  the program cannot be started
  127  the program was not found";

#[derive(clap::Args)]
#[command(after_help = EXIT_STATUS)]
pub(crate) struct Args {
    /// The one folder that the command may change [default: $AGENT_ROOT]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,

    /// Where the command starts [default: the current folder if it is inside the root, else the root]
    #[arg(long, value_name = "DIR")]
    workdir: Option<PathBuf>,

    /// For a real project: show your toolchains read-only, keep HOME and TMPDIR out of the root, and let git commit
    #[arg(long)]
    project: bool,

    /// Also expose this file or folder, read-only (repeatable)
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,

    /// Hide and protect this file or folder inside the root (repeatable)
    #[arg(long, value_name = "PATH")]
    deny: Vec<PathBuf>,

    /// Let the command change the project's settings for agents, editors and shells
    #[arg(long)]
    writable_settings: bool,

    /// End the command and all that it started after this long, like 30s or 1500ms
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Span>,

    /// Add a variable to the clean environment (repeatable)
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<Variable>,

    /// Pass one of your own variables in, if it is set (repeatable)
    #[arg(long, value_name = "NAME", value_parser = passed)]
    pass_env: Vec<Passed>,

    /// Let the command reach this host and port through an HTTP proxy (repeatable)
    #[arg(long, value_name = "HOST:PORT", help_heading = "Allowlists")]
    allow_egress: Vec<Endpoint>,

    /// Let only the listed programs and the command's own start (repeatable)
    #[arg(long, value_name = "PATH", help_heading = "Allowlists")]
    allow_program: Vec<PathBuf>,

    /// CPU time of all processes together
    #[arg(long, value_name = "DURATION", help_heading = "Caps")]
    max_cpu: Option<Span>,

    /// Memory of all processes and the private /tmp together, like 512MiB
    #[arg(long, value_name = "SIZE", help_heading = "Caps")]
    max_memory: Option<Size>,

    /// Processes and threads at one time
    #[arg(long, value_name = "N", help_heading = "Caps")]
    max_processes: Option<NonZeroU32>,

    /// Growth in stored bytes
    #[arg(long, value_name = "SIZE", help_heading = "Caps")]
    max_bytes: Option<Size>,

    /// Growth in the number of files and folders
    #[arg(long, value_name = "N", help_heading = "Caps")]
    max_inodes: Option<u64>,

    /// Stdout and stderr together
    #[arg(long, value_name = "SIZE", help_heading = "Caps")]
    max_output: Option<Size>,

    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

#[derive(Clone)]
struct Passed(Option<Variable>);

fn passed(name: &str) -> Result<Passed, &'static str> {
    match std::env::var(name) {
        _ if name.is_empty() || name.contains('=') => Err("give a name alone; --env takes NAME=VALUE"),
        Ok(value) => Ok(Passed(format!("{name}={value}").parse().ok())),
        Err(std::env::VarError::NotPresent) => Ok(Passed(None)),
        Err(std::env::VarError::NotUnicode(_)) => Err("its value is not UTF-8"),
    }
}

pub(crate) fn run(args: Args) -> ExitCode {
    let mut request = Request {
        root: args.root,
        workdir: args.workdir,
        reads: args.read,
        denied: args.deny,
        writable_settings: args.writable_settings,
        timeout: args.timeout,
        writes: Vec::new(),
        variables: args.pass_env.into_iter().filter_map(|Passed(it)| it).chain(args.env).collect(),
        egress: args.allow_egress,
        programs: args.allow_program,
        caps: Caps {
            cpu: args.max_cpu,
            memory: args.max_memory,
            processes: args.max_processes,
            bytes: args.max_bytes,
            inodes: args.max_inodes,
            output: args.max_output,
        },
        command: args.command,
    };
    if args.project {
        project::widen(&mut request);
    }
    ExitCode::from(sandproof_builtin::run(request))
}
