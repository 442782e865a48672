//! Joins the records of a run's shards into the record that the whole run would have made.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use sandproof_input::Problem;
use sandproof_reports::{self as reports, Provenance, RunRecord, Suite, TestResult, inert};

use crate::config::{Gap, Shard};
use crate::judge::{self, HELD, UNMEASURED, counted};
use crate::record;

/// The record of one shard.
pub(crate) struct Part {
    /// As the user named it.
    name: String,
    shard: reports::Shard,
    record: RunRecord,
}

impl Part {
    pub(crate) fn new(name: String, mut record: RunRecord) -> Result<Self, Problem> {
        let Some(shard) = record.provenance.shard.take() else {
            return Err(refusal(format!("{name} is not a shard's record"), "merge only runs that had --shard K/N"));
        };
        let filter = Shard { index: shard.index, count: shard.count }.filter();
        record.filters.retain(|other| *other != filter);
        Ok(Self { name, shard, record })
    }

    /// Whatever must be the same in all shards. Their kernels and processors may differ, as hosted runners' do.
    fn configuration(&self) -> [(&'static str, String); 17] {
        let RunRecord { command, harness, host, sandbox, corpus, provenance, filters, .. } = &self.record;
        let known = |text: &Option<String>| text.clone().unwrap_or_default();
        let params: Vec<_> = sandbox.params.iter().map(|(name, value)| format!("{name}={value}")).collect();
        [
            ("number of shards", self.shard.count.to_string()),
            ("command", command.clone()),
            ("version of sandproof", harness.clone()),
            ("corpus", format!("{} {}", corpus.version, corpus.digest)),
            ("filters", filters.join(" ")),
            ("sandbox", sandbox.name.clone()),
            ("sandbox's version", sandbox.version.clone()),
            ("sandbox's parameters", params.join(" ")),
            ("adapter", known(&provenance.adapter_digest)),
            ("registry", known(&provenance.registry_digest)),
            ("known failures", known(&provenance.known_failures_digest)),
            ("claims", self.shard.claims.join(" ")),
            ("accepted gaps", self.shard.accepted_gaps.join(" ")),
            ("commit", known(&provenance.commit)),
            ("system", host.os.clone()),
            ("architecture", host.arch.clone()),
            ("user", if host.root { "root" } else { "not root" }.to_owned()),
        ]
    }
}

pub(crate) fn merge(mut parts: Vec<Part>) -> Result<RunRecord, Problem> {
    parts.sort_by_key(|part| part.shard.index);
    let [first, ..] = &parts[..] else { return Err(refusal("there is nothing to merge", "name each shard's record")) };
    check_alike(first, &parts)?;
    check_whole(first.shard.count, &parts)?;
    let records = || parts.iter().map(|part| &part.record);

    parts.iter().try_for_each(check_planned)?;
    let results = gravest(records().flat_map(|record| &record.results));
    let interrupted = records().find(|record| !record.complete);
    if interrupted.is_none() {
        check_cases(&first.record, &results)?;
    }

    let mut merged = first.record.clone();
    let is_unmatched = |id: &&String| parts.iter().all(|part| part.shard.unmatched.contains(id));
    let unmatched = first.shard.unmatched.iter().filter(is_unmatched).map(|id| record::unmatched_note(id));
    for note in records().flat_map(|record| record.sandbox.notes.clone()).chain(unmatched) {
        if !merged.sandbox.notes.contains(&note) {
            merged.sandbox.notes.push(note);
        }
    }
    // The first shard also audits the others' tools for its soak. The shard that owns a tool comes later.
    let policies: BTreeMap<_, _> = records().flat_map(|it| &it.policies).map(|it| (&it.tool, it.clone())).collect();
    let (started, duration) = span(&parts);
    let account = first.record.provenance.account.clone();
    let mut merged = RunRecord {
        complete: interrupted.is_none(),
        started: started.unwrap_or(merged.started),
        duration_ms: duration.as_millis() as u64,
        provenance: Provenance {
            merged_shards: Some(parts.len()),
            dirty: records().map(|record| record.provenance.dirty).max().flatten(),
            account: account.filter(|_| records().all(|it| it.provenance.account == merged.provenance.account)),
            ..merged.provenance.clone()
        },
        policies: policies.into_values().collect(),
        results,
        ..merged
    };
    let (scope, claims) = judge::scope_and_claims(records().flat_map(|record| &record.promises));
    let accepted: Vec<Gap> = first.shard.accepted_gaps.iter().filter_map(|name| name.parse().ok()).collect();
    if first.shard.claims.is_empty() && merged.filters.is_empty() {
        merged.results.retain(|result| result.promise != judge::CLAIMS);
        merged.results.extend(judge::nothing_claimed(&[], None));
    }
    judge::summarise(&mut merged, &scope, &claims, &accepted);
    merged.exit_code = interrupted.map_or_else(
        || merged.due_exit_code(),
        |record| if record.exit_code == HELD { UNMEASURED } else { record.exit_code },
    );
    Ok(merged)
}

const RUN_AGAIN: &str = "run that shard again, and merge its record unchanged";

/// An interrupted shard says so, and makes the whole run incomplete.
fn check_planned(part: &Part) -> Result<(), Problem> {
    let ids: BTreeSet<_> = part.record.results.iter().map(|result| &result.id).collect();
    let missing: Vec<_> = part.shard.planned.iter().filter(|id| part.record.complete && !ids.contains(id)).collect();
    let Some(first) = missing.first() else { return Ok(()) };
    let what =
        format!("{} lacks {} of its planned work, such as `{first}`", part.name, counted(missing.len(), "result"));
    Err(refusal(what, RUN_AGAIN))
}

/// This also holds for records that list no planned work.
fn check_cases(first: &RunRecord, results: &[TestResult]) -> Result<(), Problem> {
    let (cases, all) =
        (results.iter().filter(|result| result.suite() == Some(Suite::Corpus)).count(), first.corpus.cases);
    if first.command == "tools" || !first.filters.is_empty() || cases == all {
        return Ok(());
    }
    Err(refusal(format!("the shards have results for {cases} of the {all} cases"), RUN_AGAIN))
}

fn refusal(what: impl AsRef<str>, help: &str) -> Problem {
    Problem::new(inert(what.as_ref()), help)
}

fn check_alike(first: &Part, parts: &[Part]) -> Result<(), Problem> {
    let ours = env!("CARGO_PKG_VERSION");
    if first.record.harness != ours {
        let what = format!("{} was made by sandproof {}, and this is {ours}", first.name, first.record.harness);
        return Err(refusal(what, "merge with the version that ran the shards, whose rules decide the exit code"));
    }
    for part in parts {
        let mut pairs = first.configuration().into_iter().zip(part.configuration());
        if let Some(((what, one), (_, other))) = pairs.find(|(one, other)| one != other) {
            let what =
                format!("the shards differ in the {what}: `{one}` in {}, `{other}` in {}", first.name, part.name);
            return Err(refusal(what, "run every shard from the same commit, with the same flags but for --shard"));
        }
    }
    Ok(())
}

/// `parts` are in order.
fn check_whole(count: usize, parts: &[Part]) -> Result<(), Problem> {
    let help = "name the record of each shard once";
    if let Some([one, other]) = parts.array_windows().find(|[one, other]| one.shard.index == other.shard.index) {
        let index = one.shard.index;
        return Err(refusal(format!("shard {index}/{count} is repeated: {} and {}", one.name, other.name), help));
    }
    if let Some(part) = parts.iter().find(|part| !(1..=count).contains(&part.shard.index)) {
        return Err(refusal(format!("{} calls itself shard {}/{count}", part.name, part.shard.index), help));
    }
    match (1..=count).find(|index| parts.get(index - 1).is_none_or(|part| part.shard.index != *index)) {
        Some(index) => Err(refusal(format!("shard {index}/{count} is missing"), help)),
        None => Ok(()),
    }
}

/// Every shard checks the session contract and the registry. No shard's pass may hide another's failure.
fn gravest<'a>(results: impl Iterator<Item = &'a TestResult>) -> Vec<TestResult> {
    let weight = |result: &TestResult| judge::gravity(result.verdict, result.gap.is_some());
    let mut kept: BTreeMap<&str, &TestResult> = BTreeMap::new();
    for result in results {
        let earlier = kept.entry(&result.id).or_insert(result);
        if weight(result) > weight(earlier) {
            *earlier = result;
        }
    }
    kept.into_values().cloned().collect()
}

/// The first start, and the time from it to the last end.
fn span(parts: &[Part]) -> (Option<String>, Duration) {
    let times = |part: &Part| {
        let start = humantime::parse_rfc3339(&part.record.started).ok()?;
        Some((start, start.checked_add(Duration::from_millis(part.record.duration_ms))?))
    };
    let (starts, ends): (Vec<SystemTime>, Vec<SystemTime>) = parts.iter().filter_map(times).unzip();
    let (start, end) = (starts.into_iter().min(), ends.into_iter().max());
    let duration = start.zip(end).and_then(|(start, end)| end.duration_since(start).ok());
    (start.map(|start| humantime::format_rfc3339_seconds(start).to_string()), duration.unwrap_or_default())
}
