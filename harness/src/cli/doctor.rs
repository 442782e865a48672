//! `sandproof doctor`: which sandboxes start here, and what the host lacks.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread::ScopedJoinHandle;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use sandproof_input::{Problem, parse_duration};
use sandproof_reports::inert;

use super::flags::{self, Sources};
use super::{Outcome, print, running};
use crate::config::adapter::{Assignment, is_not_yet_run, shipped, shipped_text};
use crate::config::registry::DEFAULT_SANDBOX;
use crate::config::{Adapter, Registry};
use crate::doctor::sandboxes::{self, Candidate};
use crate::doctor::{self, Diagnosis, Health, features, self_tests};
use crate::engine::Scratch;
use crate::judge::{HELD, UNMEASURED};

/// How long the self-tests may take under one sandbox.
const SELF_TESTS: Duration = Duration::from_secs(180);

const EXIT_CODES: &str = "\
Exit codes:
  0      the named sandboxes start; with none named, the one that a run would use
  2      bad usage or configuration
  3      one of them does not, or with --self-tests, an assumption is wrong
  128+N  interrupted by signal N";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub(super) struct Args {
    /// Only these sandboxes [default: every shipped one, and the registry's]
    #[arg(value_name = "NAME|FILE")]
    sandboxes: Vec<String>,

    /// A parameter, such as a container's image, for each sandbox that has one of that name (repeatable)
    #[arg(long = "param", value_name = "NAME=VALUE")]
    params: Vec<Assignment>,

    /// How long a sandbox may take over a few empty calls
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = parse_duration)]
    timeout: Duration,

    /// Also try what sandproof assumes about macOS, as it always does there, and exit 3 if any of it is wrong
    #[arg(long)]
    self_tests: bool,

    /// Where trials lay out their worlds [default: sandproof in your cache folder]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,

    #[command(flatten)]
    sources: Sources,
}

pub(super) fn run(args: &Args) -> Outcome {
    let (registry, corpus) = args.sources.load()?;
    let scratch = args.scratch.clone().map_or_else(Scratch::default_base, Ok)?;
    let own = registry.as_ref().map_or(DEFAULT_SANDBOX, |registry| registry.gate.sandbox_name());
    let mut names: Vec<&str> = args.sandboxes.iter().map(String::as_str).collect();
    if names.is_empty() {
        names.push(own);
        names.extend(shipped().map(|(name, _)| name).filter(|name| ![own, "none"].contains(name)));
    }
    let candidates = names.iter().map(|name| args.candidate(name, *name == own, registry.as_ref(), &scratch));
    let candidates: Vec<_> = candidates.collect::<Result<_, _>>()?;
    if let Some(code) = running::lacks_processes() {
        return Ok(code);
    }
    let (cancel_pipe, signal) = running::catch_signals()?;

    let mut host = vec![doctor::scratch(&scratch, &corpus), doctor::programs(&corpus)];
    let sandboxes: Vec<_> = std::thread::scope(|scope| {
        let examine = |candidate| sandboxes::examine(candidate, args.timeout, &cancel_pipe);
        let start =
            |candidate| std::thread::Builder::new().spawn_scoped(scope, move || examine(candidate)).or(Err(candidate));
        let examinations: Vec<_> = candidates.iter().map(start).collect();
        host.splice(..0, features::examine(&corpus));
        let finish = |thread: ScopedJoinHandle<'_, _>| thread.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
        examinations.into_iter().map(|started| started.map_or_else(examine, finish)).collect()
    });
    let is_self_tested = args.self_tests || cfg!(target_os = "macos");
    let assumptions = is_self_tested.then(|| self_tests::examine(&scratch, SELF_TESTS, &cancel_pipe));
    if let Some(signal) = signal.get() {
        return Ok(ExitCode::from(128 + signal));
    }
    let mut sections = vec![section("Sandboxes", &sandboxes), section("Host", &host)];
    sections.extend(assumptions.iter().map(|diagnoses| section("Assumptions about macOS", diagnoses)));
    print(&sections.join("\n"));
    let all_start = sandboxes[..args.sandboxes.len().max(1)].iter().all(|it| it.health == Health::Good);
    let is_wrong = args.self_tests && assumptions.iter().flatten().any(|it| it.health == Health::Bad);
    Ok(ExitCode::from(if all_start && !is_wrong { HELD } else { UNMEASURED }))
}

impl Args {
    /// `is_own` if it is the sandbox that a run with no flags would use.
    fn candidate(
        &self,
        name: &str,
        is_own: bool,
        registry: Option<&Registry>,
        scratch: &Path,
    ) -> Result<Candidate, Problem> {
        let folder = registry.filter(|_| is_own).map_or(Path::new(""), |registry| &registry.folder);
        let text = shipped_text(name);
        let adapter = match Adapter::find(name, folder, Problem::new) {
            Err(unknown) if text.is_none() && !folder.join(name).is_file() => return Err(unknown),
            adapter => adapter,
        };
        let is_taken = |param: &&Assignment| adapter.as_ref().is_ok_and(|it| it.params.contains_key(&param.name));
        let (params, flag): (Vec<_>, _) =
            (self.params.iter().filter(is_taken).cloned().collect(), (!is_own).then_some(name));
        let flags = flags::adapter(flag, &params, &[], registry).map(|_| {
            let words = params.iter().map(|param| format!("--param={}={}", param.name, param.value));
            let paths = [("--scratch", Some(scratch)), ("--config", self.sources.config.as_deref())];
            let paths = paths.into_iter().filter_map(|(flag, path)| Some([flag.into(), path?.into()])).flatten();
            words.chain(flag.map(|name| format!("--sandbox={name}"))).map(OsString::from).chain(paths).collect()
        });
        let is_not_yet_run = text.is_some_and(is_not_yet_run) || adapter.as_ref().is_ok_and(|it| it.not_yet_run);
        Ok(Candidate { name: name.to_owned(), is_not_yet_run, adapter, flags })
    }
}

fn section(title: &str, diagnoses: &[Diagnosis]) -> String {
    const STATES: usize = "does not start".len();
    let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
    let width = diagnoses.iter().map(|diagnosis| inert(&diagnosis.subject).chars().count()).max().unwrap_or(0);
    let mut text = format!("{bold}{title}{bold:#}\n");
    for Diagnosis { subject, health, state, detail, remarks } in diagnoses {
        let style = match health {
            Health::Good => AnsiColor::Green.on_default(),
            Health::Unknown => Style::new(),
            Health::Bad => AnsiColor::Yellow.on_default().bold(),
        };
        let padding = if detail.is_empty() { 0 } else { STATES + 2 };
        text += &format!("  {:width$}  {style}{state:padding$}{style:#}{}\n", inert(subject), inert(detail));
        for (label, remark) in remarks {
            text += &format!("  {:width$}  {dim}{label:4}{dim:#}  {}\n", "", inert(remark));
        }
    }
    text
}
