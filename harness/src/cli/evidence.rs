//! `sandproof evidence`: a bundle for an audit period, from its run records.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use sandproof_input::{Problem, parse_duration};
use sandproof_reports::evidence::{Acceptance, Draft, Findings, Omission};
use sandproof_reports::inert;

use super::keys::Signing;
use super::{Outcome, emit, print, records};
use crate::judge::{BROKEN, HELD, UNMEASURED};
use crate::record::evidence::{Assessment, Day, EvidenceOptions, Mapping, Moment, Period, SCOPE_TEMPLATE, ScopeFile};

const EXIT_CODES: &str = "\
Exit codes:
  0  the bundle is written, whatever it says
  1  with --strict: a line is not met, or a run failed
  2  bad usage or input; no bundle is written
  3  with --strict: a line is not measured, or a record contradicts itself";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub(super) struct Args {
    /// Every run of the period, each a run.json or the folder that holds it
    #[arg(value_name = "RUN", required_unless_present_any = ["print_mapping", "print_scope"])]
    runs: Vec<PathBuf>,

    /// The folder of the bundle, which must be new or empty
    #[arg(long, value_name = "DIR", default_value = "evidence")]
    out: PathBuf,

    /// The period's first day in UTC, as YYYY-MM-DD [default: that of the first run]
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,

    /// The period's last day [default: that of the last run]
    #[arg(long, value_name = "DATE")]
    to: Option<Day>,

    #[command(flatten)]
    signing: Signing,

    /// The sandbox that the bundle is about [default: that of most runs]
    #[arg(long, value_name = "NAME")]
    sandbox: Option<String>,

    /// State that this user id is dedicated to the agent; the report says that this is your word (repeatable)
    #[arg(long, value_name = "UID")]
    account: Vec<u32>,

    /// List each longer stretch that has no whole run
    #[arg(long, value_name = "DURATION", default_value = "36h", value_parser = parse_duration)]
    max_gap: Duration,

    /// Which criteria each promise supports [default: the shipped mapping to SOC 2]
    #[arg(long, value_name = "FILE")]
    mapping: Option<PathBuf>,

    /// Print the mapping, to begin your own from, and make no bundle
    #[arg(long, conflicts_with = "runs")]
    print_mapping: bool,

    /// Whose report it is, which runs stand for production, what does not apply, and what was done about each failure
    #[arg(long, value_name = "FILE")]
    scope: Option<PathBuf>,

    /// Print a scope file to begin from, and make no bundle
    #[arg(long, conflicts_with_all = ["runs", "scope", "print_mapping"])]
    print_scope: bool,

    /// Exit 0 only if every line of the checklist is met and no run failed
    #[arg(long)]
    strict: bool,
}

pub(super) fn run(args: &Args) -> Outcome {
    if args.print_scope {
        return emit(SCOPE_TEMPLATE).map(|()| ExitCode::SUCCESS);
    }
    let mapping = Mapping::load(args.mapping.as_deref())?;
    if args.print_mapping {
        return emit(mapping.text()).map(|()| ExitCode::SUCCESS);
    }
    if let Some((from, to)) = args.from.zip(args.to).filter(|(from, to)| from > to) {
        return Err(Problem::new(
            format!("the period ends on {to}, before it begins on {from}"),
            "swap --from and --to",
        ));
    }
    let (key, period) = (args.signing.load()?, Period { from: args.from, to: args.to });
    let (sandbox, accounts) = (args.sandbox.clone(), args.account.clone());
    let scope = args.scope.as_deref().map(ScopeFile::load).transpose()?;
    let options = EvidenceOptions { period, sandbox, accounts, longest_gap: args.max_gap, mapping, scope };
    let unwritten = |error| unwritten(&args.out, &error);

    let (mut draft, mut assessment) = (Draft::begin(&args.out).map_err(unwritten)?, Assessment::new(&options));
    let mut notes = String::new();
    for run in &args.runs {
        let (record, bytes) = records::read_with_bytes(run)?;
        let name = inert(&run.display().to_string());
        let start = Moment::parse(&record.started).ok_or_else(|| {
            Problem::new(format!("{name} does not say when it started, in UTC"), "give the record as the run wrote it")
        })?;
        notes += &match assessment.add(&record, start, &bytes, &mut draft).map_err(unwritten)? {
            Some(Omission::OutsideThePeriod) => format!("Left out, as it started outside the period: {name}\n"),
            Some(Omission::Duplicate) => format!("Left out, as a copy of another: {name}\n"),
            None => String::new(),
        };
    }
    let (mut evidence, scope) = assessment.conclude(SystemTime::now())?;
    draft.finish_within(scope.as_ref(), &mut evidence, options.mapping.text(), key.as_ref()).map_err(unwritten)?;
    let findings = Findings { evidence: &evidence, scope: scope.as_ref() };

    let signature = evidence.signer.as_ref().map_or_else(
        || "It is UNSIGNED: nothing shows who made it. Sign with --key or --key-env.".to_owned(),
        |signer| format!("It is signed with the key {signer}."),
    );
    let report = inert(&args.out.join("report.html").display().to_string());
    print(&format!("{notes}{}The bundle's report is {report}\n{signature}\n", findings.summary()));
    Ok(ExitCode::from(match findings.status() {
        Acceptance::NotMet if args.strict => BROKEN,
        Acceptance::NotMeasured if args.strict => UNMEASURED,
        _ => HELD,
    }))
}

fn unwritten(out: &Path, error: &io::Error) -> Problem {
    let out = out.display();
    match error.kind() {
        ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty => {
            Problem::new(format!("{out} exists, and a bundle never replaces anything"), "give --out a new folder")
        }
        _ => Problem::new(
            format!("cannot write the bundle {out}: {error}"),
            "give --out a new folder, inside one that you can write to",
        ),
    }
}
