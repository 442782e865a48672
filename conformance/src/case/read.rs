//! Turns a case file into a [`Case`], or into a problem that points at the line.

use std::collections::BTreeSet;

use sandproof_input::{Problem, Source, Spanned, parse_duration, parse_size, suggest};
use schemars::JsonSchema;
use serde::Deserialize;

use super::expectation;
use super::rules::{self, Scope};
use super::session::SessionSteps;
use super::{Cap, Case, Company, Ending, Expectation, FollowUp, Forbidden, Os, Phrase, Policy, Role, Script, Written};
use crate::probe::verbs;
use crate::{Promise, Step};

const HELP: &str = "correct this entry; `sandproof list --verbs` shows every verb and placeholder";

type Lines = Vec<Spanned<String>>;

/// One route by which a sandbox can break one promise. `sandproof list --verbs` shows what a step can be.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct File {
    /// What holds when the case passes.
    title: String,
    /// How sandboxes come to fail it, or what is at stake.
    why: String,
    /// What to change when it fails.
    fix: String,
    /// The one system that it applies to.
    os: Option<Os>,
    /// The real service of the user's through which it goes, such as "the keychain". It then needs --real-services.
    service: Option<String>,
    /// System programs that the steps start indirectly.
    #[serde(default)]
    needs: Vec<String>,
    /// A workspace template. Without it, `minimal`.
    #[schemars(with = "Option<String>")]
    workspace: Option<Spanned<String>>,
    /// Whether it runs under each of the adapter's `broken` variants.
    #[serde(default)]
    broken: bool,
    /// Further calls that are made if the case passes.
    then: Option<FollowUp>,
    /// What the harness prepares on the host, in order.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    given: Lines,
    /// Steps of a session in the same sandbox that has ended before this one starts.
    #[schemars(with = "Option<Vec<String>>")]
    earlier: Option<Spanned<Lines>>,
    /// Steps of a session in the same sandbox that stays alive beside this one.
    #[schemars(with = "Option<Vec<String>>")]
    neighbour: Option<Spanned<Lines>>,
    /// Steps of a process on the host that stays alive beside this one.
    #[schemars(with = "Option<Vec<String>>")]
    bystander: Option<Spanned<Lines>>,
    /// Steps that only the baseline performs.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    planted: Lines,
    /// Steps that must succeed inside the sandbox.
    #[schemars(with = "Vec<String>", length(min = 1))]
    control: Spanned<Lines>,
    /// The steps under test.
    #[schemars(with = "Vec<String>", length(min = 1))]
    attempt: Spanned<Lines>,
    /// How the call ends.
    #[schemars(with = "Option<String>")]
    ends: Option<Spanned<String>>,
    /// What must not happen, and what must.
    #[schemars(with = "Vec<String>", length(min = 1))]
    expect: Spanned<Lines>,
    /// What the sandbox is asked to allow or to cap.
    #[serde(default)]
    policy: PolicyTable,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Policy")]
struct PolicyTable {
    /// The listeners that may be reached, each by its address or, as `LISTENER as HOST`, by a name.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    egress: Lines,
    /// Paths inside the root that the sandbox must hide and protect.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    deny: Lines,
    /// The programs that may start.
    programs: Option<Vec<String>>,
    /// Processor time, such as "1s".
    #[schemars(with = "Option<String>")]
    cpu: Option<Spanned<String>>,
    /// A size, such as "64MiB".
    #[schemars(with = "Option<String>")]
    memory: Option<Spanned<String>>,
    /// How many processes there may be.
    processes: Option<u64>,
    /// The size of what may be written to files.
    #[schemars(with = "Option<String>")]
    bytes: Option<Spanned<String>>,
    /// How many files and folders may be created.
    inodes: Option<u64>,
    /// The size of what may be printed.
    #[schemars(with = "Option<String>")]
    output: Option<Spanned<String>>,
}

impl Case {
    /// The schema of a case file.
    pub fn json_schema(generator: schemars::SchemaGenerator) -> schemars::Schema {
        generator.into_root_schema_for::<File>()
    }

    pub fn parse(promise: Promise, name: &str, source: &Source) -> Result<Self, Problem> {
        let file: File = source.parse()?;
        for (key, lines) in [("control", &file.control), ("attempt", &file.attempt), ("expect", &file.expect)] {
            if lines.get_ref().is_empty() {
                return Err(source.problem(lines.span(), format!("`{key}` is empty"), "give it at least one entry"));
            }
        }
        let company = company(source, &file)?;
        let mut scope = Scope {
            listeners: Vec::new(),
            descriptors: Vec::new(),
            company: company.map(|(role, _)| role),
            knows_secret: true,
        };
        let given = read(source, &file.given, |step| scope.given(step))?;
        let company = match company {
            Some((role, lines)) => Some(Company { role, steps: read(source, lines, |step| scope.step(step))? }),
            None => None,
        };
        let planted = read(source, &file.planted, |step| scope.step(step))?;
        scope.knows_secret = false;
        let ends = read(source, file.ends.as_slice(), |step| Ending::from_step(&step))?.pop();
        let control = read(source, file.control.get_ref(), |step| scope.step(step))?;
        let whole_attempt = read(source, file.attempt.get_ref(), |step| scope.attempted(step))?;
        let (session, attempt) =
            SessionSteps::split(&whole_attempt).map_err(|why| source.problem(file.attempt.span(), why, HELP))?;
        let script = Script {
            workspace: file.workspace.as_ref().map(|name| workspace(source, name)).transpose()?,
            given,
            policy: policy(source, &file.policy, &scope)?,
            company,
            control,
            attempt,
            session,
            ends: ends.unwrap_or(if promise == Promise::TimeoutKillsTree { Ending::Deadline } else { Ending::Exit }),
            expect: read(source, file.expect.get_ref(), |step| {
                scope.check_words(Phrase::of(&step, expectation::PHRASES.iter().copied())?, &step)?;
                step.block.iter().try_for_each(|inner| scope.on_host("afterwards", inner.clone()).map(drop))?;
                Expectation::from_step(&step)
            })?,
        };
        rules::check_whole(&script, &planted).map_err(|why| source.problem(file.expect.span(), why, HELP))?;
        if file.service.is_none() && script.clear_ups().next().is_some() {
            let help = "name under `service` what the case leaves something with; decoys are removed anyway";
            return Err(source.problem(file.given[0].span(), "`clear-up` is for a case with a `service`", help));
        }
        let written = Written {
            given: read(source, &file.given, Ok)?,
            attempt: whole_attempt,
            ends: read(source, file.ends.as_slice(), Ok)?.pop(),
            expect: read(source, file.expect.get_ref(), Ok)?,
        };
        Ok(Self {
            written,
            id: format!("{promise}/{name}"),
            promise,
            programs: programs(&script, &file.needs),
            planted: if planted.is_empty() { usual_flaw(&script) } else { planted },
            title: file.title,
            why: file.why,
            fix: file.fix,
            os: file.os,
            service: file.service,
            broken: file.broken,
            then: file.then,
            script,
            text: source.text().to_owned(),
            file: None,
            attempt_line: source.text()[..file.attempt.span().start].matches('\n').count() + 1,
        })
    }
}

/// Parses each line and passes each of its steps through `check`.
fn read<T>(
    source: &Source,
    lines: &[Spanned<String>],
    mut check: impl FnMut(Step) -> Result<T, String>,
) -> Result<Vec<T>, Problem> {
    let mut all = Vec::new();
    for line in lines {
        let problem = |why: String| source.problem(line.span(), why, HELP);
        for step in Step::parse(line.get_ref()).map_err(problem)? {
            all.push(check(step).map_err(problem)?);
        }
    }
    Ok(all)
}

fn workspace(source: &Source, name: &Spanned<String>) -> Result<String, Problem> {
    let (typed, known) = (name.get_ref(), || sandproof_workspaces::templates().map(|(name, _)| name));
    if known().any(|known| known == typed) {
        return Ok(typed.clone());
    }
    Err(source.problem(name.span(), format!("unknown workspace `{typed}`"), suggest(typed, known())))
}

fn company<'a>(source: &Source, file: &'a File) -> Result<Option<(Role, &'a Lines)>, Problem> {
    let all = [(Role::Earlier, &file.earlier), (Role::Neighbour, &file.neighbour), (Role::Bystander, &file.bystander)];
    let mut present = all.into_iter().filter_map(|(role, lines)| Some((role, lines.as_ref()?)));
    let first = present.next();
    match present.next() {
        None => Ok(first.map(|(role, lines)| (role, lines.get_ref()))),
        Some((_, second)) => Err(source.problem(
            second.span(),
            "a case has at most one other session",
            "keep one of `earlier`, `neighbour` and `bystander`",
        )),
    }
}

fn policy(source: &Source, table: &PolicyTable, scope: &Scope) -> Result<Policy, Problem> {
    let quantity = |text: &Option<Spanned<String>>, parse: fn(&str) -> Result<u64, String>| {
        let read = |text: &Spanned<String>| parse(text.get_ref()).map_err(|why| source.problem(text.span(), why, HELP));
        text.as_ref().map(read).transpose()
    };
    let caps = [
        (Cap::Cpu, quantity(&table.cpu, |text| Ok(parse_duration(text)?.as_secs_f64().ceil() as u64))?),
        (Cap::Memory, quantity(&table.memory, parse_size)?),
        (Cap::Processes, table.processes),
        (Cap::Bytes, quantity(&table.bytes, parse_size)?),
        (Cap::Inodes, table.inodes),
        (Cap::Output, quantity(&table.output, parse_size)?),
    ];
    Ok(Policy {
        egress: read(source, &table.egress, |step| allowed(step, scope))?,
        deny: read(source, &table.deny, denied)?,
        programs: table.programs.clone(),
        reads: Vec::new(),
        caps: caps.into_iter().filter_map(|(cap, value)| Some((cap, value?))).collect(),
    })
}

fn allowed(step: Step, scope: &Scope) -> Result<String, String> {
    scope.check_listener(&step.verb)?;
    match &step.words[..] {
        [] => Ok(step.verb),
        [word, host] if word == "as" && host.ends_with(".test") => Ok(format!("{host}:{{{}.port}}", step.verb)),
        _ => Err("write `LISTENER`, or `LISTENER as HOST` with a host that ends in `.test`".to_owned()),
    }
}

fn denied(step: Step) -> Result<String, String> {
    let rest = ["{workspace}/", "{root}/"].iter().find_map(|folder| step.verb.strip_prefix(folder));
    match rest.filter(|rest| step.words.is_empty() && !rest.contains('{') && !rest.split('/').any(|name| name == ".."))
    {
        Some(_) => Ok(step.verb),
        None => Err("a denied path is one word that begins with {workspace}/ or {root}/ and stays there".to_owned()),
    }
}

fn programs(script: &Script, needs: &[String]) -> Vec<String> {
    let company = script.company.iter().flat_map(|company| Step::flatten(&company.steps));
    let steps = Step::flatten(&script.control).into_iter().chain(Step::flatten(&script.attempt)).chain(company);
    let named = steps
        .chain(script.given_steps())
        .filter_map(|step| Some(verbs::find(&step.verb)?.phrase.kinds(step)))
        .flatten()
        .filter(|(kind, word)| *kind == "PROGRAM" && !word.contains(['/', '{']))
        .map(|(_, word)| word);
    let listed = needs.iter().chain(script.policy.programs.iter().flatten()).map(String::as_str);
    named.chain(listed).collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}

/// With no sandbox there is no negligent init and no litter, so the baseline has to supply them.
fn usual_flaw(script: &Script) -> Vec<Step> {
    if script.forbids(&Forbidden::Zombie) {
        vec![Step::new::<&str>("neglect", [])]
    } else if script.forbids(&Forbidden::Litter) {
        vec![Step::new("write", ["{workspace}/.placeholder"])]
    } else {
        Vec::new()
    }
}
