//! Known failures: the user's file of results that are expected to fail for now.

use std::fmt::Write as _;
use std::path::Path;
use std::time::SystemTime;

use sandproof_conformance::case::Os;
use sandproof_input::{Problem, Source, Spanned};
use sandproof_reports::{KnownFailure, KnownState, RunRecord, TestResult, Verdict, digest};
use serde::Deserialize;

/// No known failure applies to this rule of `lint`, so that a change cannot excuse itself.
pub(crate) const WIDENING_RULE: &str = "widening";

const HEADER: &str = "\
# Results that are expected to fail. They still run and are shown, but do not fail the gate.
# An entry that has expired, or whose result passes again, does fail it.
";

#[derive(Debug, Default)]
pub(crate) struct KnownFailures {
    entries: Vec<Entry>,
    /// Of the file, if there is one.
    pub(crate) digest: Option<String>,
}

#[derive(Debug)]
struct Entry {
    id: String,
    /// The name of the one sandbox that it is for.
    sandbox: Option<String>,
    /// The one system that it is for.
    os: Option<Os>,
    reason: String,
    expires: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    known: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: Spanned<String>,
    sandbox: Option<String>,
    os: Option<Os>,
    reason: Spanned<String>,
    expires: Option<Spanned<toml::Value>>,
}

impl KnownFailures {
    pub(crate) fn load(path: &Path) -> Result<Self, Problem> {
        Self::parse(&Source::read(path)?)
    }

    pub(crate) fn parse(source: &Source) -> Result<Self, Problem> {
        let mut entries: Vec<Entry> = Vec::new();
        for Written { id, sandbox, os, reason, expires } in source.parse::<File>()?.known {
            if reason.get_ref().trim().is_empty() {
                return Err(source.problem(reason.span(), "the reason is blank", "say why this failure is tolerated"));
            }
            let overlaps = |entry: &Entry| entry.is_for(sandbox.as_deref()) && os.is_none_or(|os| entry.is_on(os));
            if entries.iter().any(|entry| entry.id == *id.get_ref() && overlaps(entry)) {
                return Err(source.problem(id.span(), "this result is listed twice", "remove one of the entries"));
            }
            let read_date = |date: Spanned<toml::Value>| {
                let text = date.get_ref().as_str().map_or_else(|| date.get_ref().to_string(), str::to_owned);
                parse_date(&text).map_err(|help| source.problem(date.span(), "this is not a date", help))
            };
            let expires = expires.map(read_date).transpose()?;
            entries.push(Entry { id: id.into_inner(), sandbox, os, reason: reason.into_inner(), expires });
        }
        Ok(Self { entries, digest: Some(digest(source.text())) })
    }

    /// Without the entries that are for another system.
    pub(crate) fn on(mut self, system: Os) -> Self {
        self.entries.retain(|entry| entry.is_on(system));
        self
    }

    /// Marks the result if it is listed for this sandbox.
    pub(crate) fn mark(&self, result: &mut TestResult, sandbox: &str) {
        let entry = self.entries.iter().find(|entry| entry.id == result.id && entry.is_for(Some(sandbox)));
        result.known = entry.filter(|_| result.rule() != Some(WIDENING_RULE)).map(|entry| KnownFailure {
            reason: entry.reason.clone(),
            expires: entry.expires.clone(),
            state: match result.verdict {
                Verdict::Pass => KnownState::Stale,
                _ if entry.expires.as_ref().is_some_and(|last_day| *last_day < today()) => KnownState::Expired,
                _ => KnownState::Active,
            },
        });
    }

    /// The id and the last day of each entry that excuses more than `earlier` did, or for longer.
    pub(crate) fn beyond<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = (&'a str, Option<&'a str>)> {
        let is_new = |entry: &&Entry| !earlier.entries.iter().any(|old| old.covers(entry));
        self.entries.iter().filter(is_new).map(|entry| (entry.id.as_str(), entry.expires.as_deref()))
    }

    /// The ids that are listed for this sandbox.
    pub(crate) fn ids(&self, sandbox: &str) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(move |entry| entry.is_for(Some(sandbox))).map(|entry| entry.id.as_str())
    }
}

impl Entry {
    fn covers(&self, other: &Self) -> bool {
        let lasts = self.expires.as_ref().is_none_or(|own| other.expires.as_ref().is_some_and(|other| other <= own));
        let is_as_wide =
            (self.sandbox.is_none() || self.sandbox == other.sandbox) && (self.os.is_none() || self.os == other.os);
        self.id == other.id && is_as_wide && lasts
    }

    fn is_on(&self, system: Os) -> bool {
        self.os.is_none_or(|own| own == system)
    }

    /// No sandbox stands for every sandbox, on either side.
    fn is_for(&self, sandbox: Option<&str>) -> bool {
        self.sandbox.as_deref().zip(sandbox).is_none_or(|(own, other)| own == other)
    }
}

/// Adds the run's failures that gate to the file, for its sandbox and system, and returns their ids. What the file
/// holds stays as it is.
pub(crate) fn add_failures(
    record: &RunRecord,
    path: &Path,
    reason: &str,
    expires: Option<&str>,
) -> Result<Vec<String>, Problem> {
    let unusable = |error| Problem::new(format!("cannot update {}: {error}", path.display()), "check the path");
    let stored = if path.exists() { sandproof_input::read_written(path)? } else { HEADER.into() };
    let mut text = String::from_utf8(stored).map_err(std::io::Error::other).map_err(unusable)?;
    let parse = |text: &str| KnownFailures::parse(&Source::new(path.display().to_string(), text));
    let system = Os::ALL.into_iter().find(|os| os.id() == record.host.os);
    let (listed, sandbox) = (system.into_iter().fold(parse(&text)?, KnownFailures::on), &record.sandbox.name);
    let failures = record.results.iter().filter(|result| result.verdict == Verdict::Fail && record.gates(result));
    let ids: Vec<_> =
        failures.map(|result| result.id.clone()).filter(|id| listed.ids(sandbox).all(|it| it != id)).collect();
    if ids.is_empty() {
        return Ok(ids);
    }
    let quoted = |text: &str| toml::Value::from(text).to_string();
    for id in &ids {
        let _ = write!(text, "\n[[known]]\nid      = {}\nsandbox = {}\n", quoted(id), quoted(sandbox));
        text.extend(system.map(|os| format!("os      = {}\n", quoted(os.id()))));
        let _ = writeln!(text, "reason  = {}", quoted(reason));
        text.extend(expires.map(|date| format!("expires = {date}\n")));
    }
    parse(&text)?;
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let draft = target.with_extension(format!("{}.new", std::process::id()));
    std::fs::write(&draft, &text).and_then(|()| std::fs::rename(draft, target)).map_err(unusable)?;
    Ok(ids)
}

/// Accepts only `YYYY-MM-DD`: any other order of day and month would be a guess. The error is the next step.
pub(crate) fn parse_date(text: &str) -> Result<String, String> {
    match text.trim().parse::<toml::value::Datetime>() {
        Ok(toml::value::Datetime { date: Some(date), time: None, .. }) => Ok(date.to_string()),
        _ => Err("write the last day as year-month-day, as in 2031-01-31".to_owned()),
    }
}

/// In UTC, as `YYYY-MM-DD`, which sorts as text.
pub(crate) fn today() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()[..10].to_owned()
}
