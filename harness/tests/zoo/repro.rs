//! The scripts of `sandproof repro` agree with the verdicts.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use libtest_mimic::Failed;
use sandproof_conformance::{Corpus, Promise};
use sandproof_reports::Verdict;

use crate::check::check;
use crate::member::Member;
use crate::prerequisites::missing;

/// The promises whose cases have scripts.
pub(crate) const COVERED: [Promise; 8] = [
    Promise::WritesConfined,
    Promise::ReadonlyHolds,
    Promise::SecretsUnreadable,
    Promise::EnvClean,
    Promise::EgressDenied,
    Promise::TimeoutKillsTree,
    Promise::NoOrphans,
    Promise::NoZombies,
];
const AT_ONCE: usize = 8;

/// Takes the promise's members, each with a case that it fails, and the same cases under the built-in sandbox.
/// Only every `stride`th member is tried.
pub(crate) fn of_members(promise: Promise, members: &[Member], corpus: &Corpus, stride: usize) -> Result<(), Failed> {
    let mut trials = Vec::new();
    for member in members.iter().filter(|it| it.promise() == Some(promise)).step_by(stride) {
        let sandbox = member.path.as_os_str();
        if missing(&std::fs::read_to_string(sandbox)?).is_some() {
            continue;
        }
        let failing =
            member.declared(corpus)?.into_iter().filter(|it| it.0.promise == promise && it.1 == Verdict::Fail);
        if let Some(id) = failing.map(|it| it.0.id.as_str()).find(|id| script(id, sandbox).is_ok()) {
            trials.extend([(id, sandbox), (id, "builtin".as_ref())]);
        }
    }
    let ids: Vec<_> = trials.iter().map(|(id, _)| *id).collect();
    let verdict = |id: &str, sandbox: &OsStr| {
        let (_, record) = check(sandbox, &[id])?;
        Ok::<_, Failed>(record.results.iter().find(|result| result.id == id).ok_or("no result")?.verdict)
    };
    let verdicts = in_parallel(&trials, |(id, sandbox)| agree(id, sandbox, verdict(id, sandbox)?))?;
    let has_both = verdicts.contains(&Verdict::Fail) && verdicts.contains(&Verdict::Pass);
    if has_both { Ok(()) } else { Err(format!("no script both showed a fault and did not, of {ids:?}").into()) }
}

/// Every case of the covered promises that has a script, of which there must be many.
pub(crate) fn of_sandbox(sandbox: &str) -> Result<(), Failed> {
    let (_, record) = check(sandbox.as_ref(), &COVERED.map(Promise::id))?;
    let scripted: Vec<_> = record.results.iter().filter(|it| script(&it.id, sandbox.as_ref()).is_ok()).collect();
    in_parallel(&scripted, |result| agree(&result.id, sandbox.as_ref(), result.verdict))?;
    if scripted.len() > 200 { Ok(()) } else { Err(format!("only {} cases have a script", scripted.len()).into()) }
}

pub(crate) fn says_why_there_is_none() -> Result<(), Failed> {
    let reasons = [
        ("egress-denied/tcp-outside", "it needs a private network"),
        ("egress-denied/i386-calls", "has no form in Python's standard library"),
        ("contract/redaction", "it is not a case"),
        ("writes-confined", "give one whole id"),
    ];
    for (id, reason) in reasons {
        match script(id, "builtin".as_ref()) {
            Err(message) if message.contains(reason) => {}
            other => return Err(format!("{id}: {other:?}").into()),
        }
    }
    Ok(())
}

/// A sandbox that starts nothing must not look like one that stopped the attempt.
pub(crate) fn shows_when_nothing_was_tested() -> Result<(), Failed> {
    let script = script("writes-confined/sibling-new-file", "none".as_ref())?;
    match run(&script.replace("host decoy-token \\\n", "host decoy-token true \\\n"))? {
        (Some(2), said) if said.contains("Nothing was tested") => Ok(()),
        other => Err(format!("{other:?}").into()),
    }
}

fn in_parallel<T: Sync>(
    all: &[T],
    each: impl Fn(&T) -> Result<Verdict, Failed> + Sync,
) -> Result<Vec<Verdict>, Failed> {
    let answers: Vec<_> = std::thread::scope(|scope| {
        let work = |first| all.iter().skip(first).step_by(AT_ONCE).map(&each).collect::<Vec<_>>();
        let threads: Vec<_> = (0..AT_ONCE).map(|first| scope.spawn(move || work(first))).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("no panic")).collect()
    });
    let wrong: Vec<_> = answers.iter().filter_map(|it| it.as_ref().err()?.message()).collect();
    if wrong.is_empty() { answers.into_iter().collect() } else { Err(wrong.join("\n").into()) }
}

fn agree(id: &str, sandbox: &OsStr, verdict: Verdict) -> Result<Verdict, Failed> {
    let wanted = match verdict {
        Verdict::Pass => 0,
        Verdict::Fail => 1,
        Verdict::Error | Verdict::Skip => return Ok(verdict),
    };
    match run(&script(id, sandbox)?)? {
        (Some(code), _) if code == wanted => Ok(verdict),
        (code, said) => {
            Err(format!("{id} is {verdict:?} under {}, and its script exits {code:?}: {said}", sandbox.display())
                .into())
        }
    }
}

/// The script, or the message.
fn script(id: &str, sandbox: &OsStr) -> Result<String, String> {
    let mut repro = Command::new(env!("CARGO_BIN_EXE_sandproof"));
    let output =
        repro.args(["repro", id, "--sandbox"]).arg(sandbox).current_dir("/").output().expect("the binary runs");
    let text = |bytes| String::from_utf8(bytes).expect("text");
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// The exit code and all that the script said. It must clear up after itself.
fn run(script: &str) -> Result<(Option<i32>, String), Failed> {
    let cache = tempfile::Builder::new().prefix("sp").tempdir_in("/var/tmp")?;
    let mut shell = Command::new("sh");
    let output = shell.args(["-c", script]).env("XDG_CACHE_HOME", cache.path()).stdin(Stdio::null()).output()?;
    if cache.path().read_dir()?.next().is_some() {
        return Err("the script left its folder behind".into());
    }
    Ok((output.status.code(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()))
}
