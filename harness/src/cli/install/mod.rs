//! `sandproof install`: fetch the registry's servers, and pin their versions and tools in the lock.

mod changes;
mod fetch;
mod npm;
mod uv;

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use sandproof_input::Problem;
use sandproof_reports::inert;

use super::flags::{DEFAULT_CONFIG, Shared};
use super::{Outcome, complain, live, print, running};
use crate::config::registry::{Lock, LockedServer, Provision};
use crate::config::{Registry, Server};
use crate::judge::UNMEASURED;
use crate::suites::Testbed;
use crate::suites::tools::{self, ToolRunner};

const EXIT_CODES: &str = "\
The lock is written only if every server is installed and has listed its tools.

Exit codes:
  0      the servers are installed as the lock says
  2      bad usage or configuration, or a package could not be fetched
  3      a server did not list its tools
  128+N  interrupted by signal N";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub(super) struct Args {
    /// Take the newest versions that the commands allow, pin the tools again, and show what changed
    #[arg(long)]
    update: bool,

    /// Fail if the lock would have to change, as in CI
    #[arg(long, conflicts_with = "update")]
    locked: bool,

    /// The registry; the lock is beside it, and ends in .lock
    #[arg(long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,

    /// The sandbox that the servers list their tools in [default: the registry's, else builtin]
    #[arg(long, value_name = "NAME|FILE")]
    sandbox: Option<String>,

    /// Where their worlds are laid out [default: sandproof in your cache folder]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> Outcome {
    let registry = Registry::load(&args.config)?;
    let (mut lock, mut unlisted) = (Lock::default(), Vec::new());
    for server in &registry.servers {
        let kept = registry.lock.servers.get(&server.name).filter(|it| !args.update && it.package == server.package);
        let locked = match kept {
            Some(kept) => kept.clone(),
            None if args.locked && is_pinned_by_registry(server, &registry) => continue,
            None if args.locked => {
                let message = format!("the lock does not pin `{}` as the registry has it", server.name);
                return Err(server
                    .place
                    .key("command")
                    .problem(message, "run `sandproof install`, and commit the lock"));
            }
            None => {
                unlisted.push(&server.name);
                LockedServer {
                    package: server.package.clone(),
                    versions: fetch::resolve(server)?,
                    ..Default::default()
                }
            }
        };
        fetch::install(server, &locked)?;
        lock.servers.insert(server.name.clone(), locked);
    }
    if !unlisted.is_empty()
        && let Some(code) = pin_tools(args, &registry, &mut lock, &unlisted)?
    {
        return Ok(code);
    }
    let shown = args.config.with_extension("lock");
    if registry.servers.is_empty() {
        print("The registry has no MCP server, so there is nothing to install.\n");
    } else if args.locked || lock == registry.lock {
        print(&format!("The servers are installed, and {} is unchanged.\n", shown.display()));
    } else {
        write(&registry.lock_path(), &lock.text()).map_err(|error| {
            Problem::new(format!("cannot write {}: {error}", shown.display()), "check the folder's permissions")
        })?;
        let changes: String =
            changes::between(&registry.lock, &lock).iter().map(|it| format!("  {}\n", inert(it))).collect();
        print(&format!("Wrote {}\n{changes}Next: read it and commit it, then run `sandproof gate`\n", shown.display()));
    }
    Ok(ExitCode::SUCCESS)
}

/// Such a server needs no lock.
fn is_pinned_by_registry(server: &Server, registry: &Registry) -> bool {
    server.provision == Provision::AsWritten
        && !server.tools.is_empty()
        && !registry.lock.servers.contains_key(&server.name)
}

/// Starts the servers of these `names` in the sandbox, and adds their tools to `lock`. Gives the exit code if that fails.
fn pin_tools(
    args: &Args,
    registry: &Registry,
    lock: &mut Lock,
    names: &[&String],
) -> Result<Option<ExitCode>, Problem> {
    let settings = Shared::only(args.config.clone(), args.sandbox.clone(), args.scratch.clone()).settings()?;
    let installed = registry.with_lock(lock.clone())?;
    let servers: Vec<_> = installed.servers.iter().filter(|server| names.contains(&&server.name)).collect();
    servers.iter().try_for_each(|server| server.check_runnable())?;
    let ask = |testbed: &Testbed<'_>| {
        let calls = ToolRunner::new(testbed, true);
        let pins = |server: &&Server| {
            let list = tools::server::list(&calls, server).map_err(|why| live::unlisted(server, &why))?;
            let tools: BTreeMap<_, _> = list.tools.iter().map(|tool| (tool.name.clone(), list.pin(tool))).collect();
            Ok((server.name.clone(), tools))
        };
        servers.iter().map(pins).collect::<Result<Vec<_>, String>>()
    };
    Ok(match running::quietly(&settings, ask)? {
        (_, Some(signal)) => Some(ExitCode::from(128 + signal)),
        (Err(why), None) => {
            complain(&why);
            Some(ExitCode::from(UNMEASURED))
        }
        (Ok(listed), None) => {
            for (name, tools) in listed {
                lock.servers.entry(name).or_default().tools = tools;
            }
            None
        }
    })
}

/// Replaces the file whole or not at all.
fn write(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
