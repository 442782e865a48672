//! Judges the runs of an audit period. Records are taken one at a time, and only what they show is kept.

mod account;
mod cautions;
mod checklist;
mod episodes;
mod mapping;
mod period;
mod plain;
mod production;
mod requirement;
mod scope;
mod shortcomings;
mod soak;
mod standing;
mod status;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use sandproof_input::{Problem, Source, suggest};
use sandproof_reports::evidence::{
    Acceptance, BUNDLE_FORMAT, Draft, Evidence, Exception, LeftOut, Line, Omission, Role, Run, Scope, Support,
};
use sandproof_reports::{RunRecord, digest, inert};

pub(crate) use mapping::Mapping;
pub(crate) use period::{Day, Moment, Period};
pub(crate) use scope::{SCOPE_TEMPLATE, ScopeFile};

use checklist::CHECKLIST;
use episodes::Outcomes;
use requirement::Requirement;
use status::RequirementStatus;

/// The shipped adapter that is no sandbox.
const NO_SANDBOX: &str = "none";

/// What the user says about the audit.
pub(crate) struct EvidenceOptions {
    pub(crate) period: Period,
    pub(crate) sandbox: Option<String>,
    /// The user ids that are said to be dedicated to the agent.
    pub(crate) accounts: Vec<u32>,
    pub(crate) longest_gap: Duration,
    pub(crate) mapping: Mapping,
    pub(crate) scope: Option<ScopeFile>,
}

pub(crate) struct Assessment<'a> {
    options: &'a EvidenceOptions,
    records: Vec<RunFacts>,
    left_out: Vec<LeftOut>,
}

/// What is kept of one record.
struct RunFacts {
    run: Run,
    start: Moment,
    has_started_sandbox: bool,
    /// The same in two records of one run.
    identity: String,
    /// The same in two copies of one record, however each is laid out.
    content: String,
    /// One for each of [`requirements`].
    findings: Vec<RequirementStatus>,
    /// Which tools were never seen at their deadline, if any.
    untimed: Option<String>,
    exceptions: Vec<Exception>,
    /// Empty without a scope.
    outcomes: Outcomes,
}

/// For a file whose text goes into the bundle, and a line of it into an error.
fn read_public(path: &Path) -> Result<Source, Problem> {
    let source = Source::read(path)?;
    if source.text().contains("PRIVATE KEY-----") {
        return Err(Problem::new(format!("{} holds a private key", source.name()), "give the key to --key"));
    }
    Ok(source)
}

/// Those of the checklist in its order, and then one for each promise.
fn requirements() -> impl Iterator<Item = Requirement> {
    let parts = CHECKLIST.iter().flat_map(|line| line.parts).map(|(_, requirement)| *requirement);
    parts.chain(mapping::promises().map(|(id, _)| Requirement::whole(id)))
}

impl<'a> Assessment<'a> {
    pub(crate) fn new(options: &'a EvidenceOptions) -> Self {
        Self { options, records: Vec::new(), left_out: Vec::new() }
    }

    /// Puts the record, which `bytes` hold, into the bundle, or says why it is left out.
    pub(crate) fn add(
        &mut self,
        record: &RunRecord,
        start: Moment,
        bytes: &[u8],
        draft: &mut Draft,
    ) -> io::Result<Option<Omission>> {
        let content = digest(serde_json::to_vec(record)?);
        let omission = if !self.options.period.includes(start) {
            Some(Omission::OutsideThePeriod)
        } else {
            self.records.iter().any(|earlier| earlier.content == content).then_some(Omission::Duplicate)
        };
        if let Some(why) = omission {
            self.left_out.push(LeftOut::of(record, digest(bytes), why));
            return Ok(omission);
        }
        let RunRecord { command, duration_ms, host, sandbox, filters, provenance, .. } = record;
        let identity = (start.to_string(), command, duration_ms, host, &sandbox.name, filters, provenance);
        let mut run = Run::of(record, draft.add_record(&start.to_string(), bytes)?);
        shortcomings::note(record, &mut run);
        let findings: Vec<_> = requirements().map(|it| it.judge(record, &self.options.accounts)).collect();
        self.records.push(RunFacts {
            outcomes: self.options.scope.as_ref().map(|_| Outcomes::of(record, &findings)).unwrap_or_default(),
            run,
            start,
            has_started_sandbox: shortcomings::has_started(record),
            identity: serde_json::to_string(&identity)?,
            content,
            findings,
            untimed: requirement::untimed(record),
            exceptions: Exception::all_of(record),
        });
        Ok(None)
    }

    pub(crate) fn conclude(mut self, now: SystemTime) -> Result<(Evidence, Option<Scope>), Problem> {
        let (options, now) = (self.options, Moment::of(now));
        self.records.sort_by(|one, other| (one.start, &one.run.file).cmp(&(other.start, &other.run.file)));
        let (Some(first), Some(last)) = (self.records.first(), self.records.last()) else {
            return Err(Problem::new(
                "none of the runs started in the period",
                "check --from and --to, which are in UTC",
            ));
        };
        let (from, to) = options.period.days(first.start, last.start);
        let roles = match &options.scope {
            Some(file) => production::roles(file, &self.records)?,
            None => vec![Role::Production; self.records.len()],
        };
        let sandbox = self.subject(&roles)?;
        self.enrol(&sandbox, &roles);
        let scope = options.scope.as_ref().map(|file| self.scope(file, roles)).transpose()?;

        let counted: Vec<_> = self.records.iter().filter(|facts| facts.run.counted).collect();
        let mut judged = requirements().enumerate();
        let mut part = |requires: &str| {
            judged.next().map(|(index, requirement)| standing::of(requires, requirement, index, &counted))
        };
        let checklist = CHECKLIST.iter().map(|line| {
            let parts: Vec<_> = line.parts.iter().filter_map(|(requires, _)| part(requires)).collect();
            let is_declared = scope.as_ref().is_some_and(|scope| scope.not_applicable.contains_key(line.id));
            let best = if is_declared { Acceptance::NotMeasured } else { Acceptance::Met };
            let status = standing::worst(&parts).max(best);
            Line { id: line.id, title: line.title, status, limits: line.limits, parts }
        });
        let checklist = checklist.collect();
        let promises = mapping::promises().filter_map(|(id, meaning)| {
            Some(Support { id: id.to_owned(), supports: options.mapping.supported_by(id), finding: part(meaning)? })
        });
        let promises = promises.collect();
        let whole = counted.iter().filter(|it| it.run.shortcomings.is_empty() && it.has_started_sandbox);
        let spans = whole.map(|facts| (facts.start, Duration::from_millis(facts.run.duration_ms)));
        let mut evidence = Evidence {
            format: BUNDLE_FORMAT,
            made: now.to_string(),
            harness: env!("CARGO_PKG_VERSION").to_owned(),
            sandbox,
            from: from.to_string(),
            to: to.to_string(),
            signed: false,
            signer: None,
            cautions: Vec::new(),
            checklist,
            framework: options.mapping.framework.clone(),
            criteria: options.mapping.criteria(),
            promises,
            gaps: period::gaps(from.start(), to.end().min(now), spans, options.longest_gap),
            exceptions: exceptions(&self.records),
            runs: self.records.into_iter().map(|facts| facts.run).collect(),
            left_out: self.left_out,
        };
        evidence.cautions = cautions::of(&evidence, &options.accounts, to.end() > now && options.period.to.is_some());
        Ok((evidence, scope))
    }

    fn scope(&self, file: &ScopeFile, roles: Vec<Role>) -> Result<Scope, Problem> {
        let mut scope = file.declared();
        scope.exceptions = episodes::in_production(file, &self.records, &roles);
        file.respond(&mut scope.exceptions)?;
        (scope.failed_changes, scope.roles) = (episodes::on_changes(&self.records, &roles), roles);
        Ok(scope)
    }

    /// The sandbox that the user names, or else the one that most runs of production started.
    fn subject(&self, roles: &[Role]) -> Result<String, Problem> {
        let mut weights: BTreeMap<&str, (bool, usize)> = BTreeMap::new();
        for (RunFacts { run, .. }, _) in self.records.iter().zip(roles).filter(|(_, role)| role.is_production()) {
            let name = run.sandbox.name.as_str();
            weights.entry(name).or_insert((name != NO_SANDBOX, 0)).1 += usize::from(run.command != "lint");
        }
        if let Some(name) = &self.options.sandbox {
            let help = || inert(&suggest(name, weights.keys().copied()));
            let unknown = || Problem::new(format!("no run of the period is of the sandbox `{name}`"), help());
            return weights.contains_key(name.as_str()).then(|| name.clone()).ok_or_else(unknown);
        }
        let most = weights.values().max();
        match weights.iter().filter(|(_, weight)| Some(*weight) == most).map(|(name, _)| *name).collect::<Vec<_>>()[..]
        {
            [name] => Ok(name.to_owned()),
            ref names => Err(Problem::new(
                inert(&format!("the runs are of several sandboxes, and none has the most: {}", names.join(", "))),
                "a bundle is about one sandbox; name it with --sandbox",
            )),
        }
    }

    /// Numbers the runs, and notes what only a comparison with the others can show.
    fn enrol(&mut self, sandbox: &str, roles: &[Role]) {
        let mut versions: BTreeMap<String, usize> = BTreeMap::new();
        self.records.iter().for_each(|facts| *versions.entry(facts.identity.clone()).or_default() += 1);
        for (index, RunFacts { run, identity, .. }) in self.records.iter_mut().enumerate() {
            (run.number, run.counted) = (index + 1, run.sandbox.name == sandbox && roles[index].is_production());
            if versions[identity] > 1 {
                run.doubt("another record of the same run differs from it".to_owned());
            }
        }
    }
}

fn exceptions(records: &[RunFacts]) -> Vec<Exception> {
    let mut by_id: BTreeMap<&str, Vec<Exception>> = BTreeMap::new();
    for RunFacts { run, exceptions, .. } in records {
        for exception in exceptions {
            let alike = by_id.entry(&exception.kind.id).or_default();
            match alike.iter_mut().find(|earlier| earlier.kind == exception.kind) {
                Some(earlier) if earlier.runs.ends_with(&[run.number]) => {}
                Some(earlier) => earlier.runs.push(run.number),
                None => alike.push(Exception { runs: vec![run.number], ..exception.clone() }),
            }
        }
    }
    by_id.into_values().flatten().collect()
}
