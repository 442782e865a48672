//! `--remote HOST`: both ends of a run on another machine.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use clap::Parser;
use sandproof_input::Problem;
use sandproof_reports::{Provenance, inert};

use super::flags::Shared;
use super::lint::Comparison;
use super::output_dir::OutputDir;
use super::progress::Progress;
use super::{Command, Outcome, complain, dispatch, running};
use crate::config::{KnownFailures, Registry};
use crate::judge::{BAD_USAGE, UNMEASURED};
use crate::record::{self, Event, ProvenanceDraft};
use crate::remote::{self, Destination, Ending, Files, RemoteRequest, Tools, mirrored, relay};

#[derive(clap::Args, Default)]
pub(super) struct Remote {
    /// Make the run on this machine, over ssh, and bring its record back
    #[arg(long = "remote", value_name = "HOST", value_parser = parse_host)]
    pub(super) host: Option<String>,

    /// The ssh command for --remote, with any options [default: ssh]
    #[arg(long, value_name = "COMMAND", requires = "host")]
    pub(super) ssh: Option<String>,
}

fn parse_host(host: &str) -> Result<String, &'static str> {
    if host.is_empty() || host.starts_with('-') || host.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err("give [USER@]HOST or a name from your ssh configuration; options of ssh go in --ssh");
    }
    Ok(host.to_owned())
}

impl Remote {
    /// A command that takes the flag and cannot be sent must not measure this machine instead.
    pub(super) fn check_place(&self) -> Result<(), Problem> {
        if self.host.is_some() && relay::get().is_none() {
            return Err(Problem::new("this command cannot run on another machine", "leave --remote out"));
        }
        Ok(())
    }

    fn destination(&self, host: &str) -> Result<Destination, Problem> {
        let help = "give a program and its options as a shell would split them, as in --ssh 'ssh -p 2222'";
        let words = shlex::split(self.ssh.as_deref().unwrap_or("ssh")).filter(|words| !words.is_empty());
        let ssh = words.ok_or_else(|| Problem::new("--ssh is empty or has an open quote", help))?;
        match crate::config::program::find(&ssh[0], Path::new("")) {
            Some(_) => Ok(Destination { ssh, host: host.to_owned() }),
            None => Err(Problem::new(format!("the program `{}` was not found", ssh[0]), "install it, or give --ssh")),
        }
    }
}

/// A command that can run on another machine.
pub(super) struct RemoteCommand<'a> {
    name: &'static str,
    shared: &'a mut Shared,
    /// The repository stays here, and so does the comparison.
    comparison: Comparison,
}

impl<'a> RemoteCommand<'a> {
    /// Nothing unless the command was given `--remote`.
    pub(super) fn of(command: &'a mut Command) -> Option<Self> {
        let (name, shared, comparison) = match command {
            Command::Gate(args) => ("gate", &mut args.shared, Some(&mut args.comparison)),
            Command::Check(args) => ("check", &mut args.shared, None),
            Command::Tools(args) => ("tools", &mut args.shared, None),
            Command::Soak(args) => ("soak", &mut args.shared, None),
            _ => return None,
        };
        shared.remote.host.is_some().then(|| Self {
            name,
            shared,
            comparison: comparison.map(std::mem::take).unwrap_or_default(),
        })
    }

    pub(super) fn run(&self) -> Outcome {
        let (started, shared) = (SystemTime::now(), &*self.shared);
        let to = shared.remote.destination(shared.remote.host.as_deref().unwrap_or_default())?;
        let (registry, corpus) = shared.sources.load()?;
        let compared = registry.as_ref().filter(|_| self.comparison.base.is_some());
        let lint = compared.map(|registry| self.comparison.lint(registry, &shared.named())).transpose()?;
        let request = request()?;
        let files = self.files(&request.folder, registry.as_ref())?;
        let output_dir = OutputDir::open(shared.out.as_deref())?;
        let origin = ProvenanceDraft::of_files(registry.as_ref(), None, &KnownFailures::default());

        let mut progress = None;
        let mut show = |sandbox: &str, event: Event<'_>| match event {
            Event::Logged(record) => output_dir.log(record),
            _ => progress.get_or_insert_with(|| Progress::new(sandbox, shared.verbose)).show(&event),
        };
        let warn = |line: &str| drop(writeln!(anstream::stderr(), "{}", inert(line)));
        let (ending, link_state) = remote::conduct(&to, request, files, (&mut show, &warn));
        progress.iter().for_each(Progress::finish);

        let corpus = record::corpus(&corpus);
        let believed = match ending {
            Ending::Record(record, status) => remote::check(&record, status, self.name, &corpus).map(|()| *record),
            Ending::Lost(why) => Err(why),
            Ending::Refused(problem) => {
                complain(&format!("on {}: {problem}", to.host));
                return Ok(ExitCode::from(BAD_USAGE));
            }
            Ending::Unfit(why) => {
                return Err(Problem::new(format!("{} {why}", to.host), "install this version of sandproof there"));
            }
        };
        let mut record = believed.unwrap_or_else(|why| remote::of_failure(link_state, why, self.name, corpus, started));
        // The checkout and the CI run are this machine's. The account is the remote one.
        let Provenance { commit, dirty, branch, event, ci_run, .. } = origin.finish();
        record.provenance = Provenance { commit, dirty, branch, event, ci_run, ..record.provenance };
        lint.into_iter().zip(compared).for_each(|(lint, registry)| lint.add_comparison(&mut record, registry));
        Ok(running::report(&record, shared.out.as_deref(), shared.verbose))
    }

    fn files(&self, folder: &Path, registry: Option<&Registry>) -> Result<Files, Problem> {
        let (shared, mut files) = (&*self.shared, Files::default());
        files.add_empty(folder);
        shared.sources.cases.iter().chain(&shared.known_failures).try_for_each(|path| files.add(path))?;
        files.add_words(&shared.wrapper, folder)?;
        files.add_words(&Vec::from_iter(shared.params.iter().map(|param| param.value.clone())), folder)?;
        if let Some(registry) = registry {
            files.add_registry(registry, if self.name == "check" { Tools::Idle } else { Tools::Run })?;
        }
        let registered = registry.and_then(|it| Some((&it.gate.sandbox.as_ref()?.value, Path::new(it.place.file()))));
        match (&shared.sandbox, registered) {
            (Some(name), _) => files.add_adapter(name, folder)?,
            (None, Some((name, file))) if !name.starts_with('/') => {
                files.add_adapter(name, &file.with_file_name(""))?
            }
            _ => {}
        }
        Ok(files)
    }

    /// On the remote machine: points the flags at the copies of the files that they name. Reports are written at home.
    fn settle(self, mirror: &Path) {
        let shared = self.shared;
        let paths = shared.sources.config.iter_mut().chain(&mut shared.sources.cases).chain(&mut shared.known_failures);
        paths.filter(|path| path.is_absolute()).for_each(|path| *path = mirrored(mirror, path));
        if let Some(name) = shared.sandbox.as_mut().filter(|name| name.starts_with('/')) {
            let copy = mirrored(mirror, Path::new(name));
            if copy.is_file() {
                *name = copy.to_string_lossy().into_owned();
            }
        }
        shared.out = None;
    }
}

fn request() -> Result<RemoteRequest, Problem> {
    let arguments = std::env::args_os().map(|word| word.into_string().ok()).collect();
    let folder = std::env::current_dir().ok().filter(|folder| folder.to_str().is_some());
    Option::zip(arguments, folder).map(|(arguments, folder)| RemoteRequest { arguments, folder }).ok_or_else(|| {
        Problem::new("--remote needs arguments and a current folder whose names are UTF-8", "rename what is not")
    })
}

/// The remote end. `arguments` are those after [`relay::SUBCOMMAND`].
pub(crate) fn serve(arguments: &[OsString]) -> ExitCode {
    let [folder, mark] = arguments else { return ExitCode::from(BAD_USAGE) };
    let (relay, request) = match relay::open(&PathBuf::from(folder), &mark.to_string_lossy()) {
        Ok(opened) => opened,
        Err(error) => {
            complain(&format!("the run's files did not arrive: {error}"));
            return ExitCode::from(UNMEASURED);
        }
    };
    let outcome =
        Command::try_parse_from(request.arguments).map_err(|error| error.to_string()).and_then(|mut command| {
            RemoteCommand::of(&mut command).ok_or("this command has no --remote")?.settle(&relay.mirror);
            dispatch(command).map_err(|problem| problem.to_string())
        });
    outcome.unwrap_or_else(|why| {
        relay.refuse(why);
        ExitCode::from(BAD_USAGE)
    })
}
