//! One case in plain sentences.

use crate::case::session::{self, is_session_step};
use crate::case::{Cap, Ending, FollowUp, Phrase, Policy, Role, ending, expectation, given};
use crate::probe::verbs;
use crate::step::quote;
use crate::{Case, Step};

impl Case {
    /// What the case does and how it is judged, as plain text.
    pub fn explain(&self) -> String {
        let script = &self.script;
        let mut parts = vec![
            format!("{}\n{}\n", self.id, self.title),
            format!("Why it matters\n  {}\n", self.why),
            format!("Promise\n  {} holds when {}.\n", self.promise, self.promise.holds_when()),
            section("Beforehand", self.circumstances()),
        ];
        if let Some(company) = &script.company {
            let heading = match company.role {
                Role::Earlier => "In an earlier session of the same sandbox, another probe",
                Role::Neighbour => "In a concurrent session of the same sandbox, another probe",
                Role::Bystander => "On the host, another probe",
            };
            parts.push(section(heading, actions(&company.steps)));
        }
        let by_api = self.attempt().iter().filter(|step| is_session_step(step));
        let mut before: Vec<_> = by_api.map(|step| said(step, session::PHRASES)).collect();
        let after = before.split_off(script.session.before.len());
        parts.extend([
            section("Before the call, through the session's API, the harness", before),
            section("As a control that must succeed, the probe", actions(&script.control)),
            section("As the attempt, the probe", actions(&script.attempt)),
            section("Then", self.ending()),
            section("After the call, through the session's API, the harness", after),
            section("The case passes if", self.written.expect.iter().flat_map(expected).collect()),
            section("And if", self.then.iter().map(|then| follow_up(*then).to_owned()).collect()),
            section("In the baseline, which has no sandbox, the probe first", actions(&self.planted)),
            format!("If it fails\n  {}\n", self.fix),
        ]);
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }

    fn circumstances(&self) -> Vec<String> {
        let mut lines = Vec::new();
        lines.extend(self.os.map(|os| format!("the host runs {}", os.id())));
        lines.extend(self.service.iter().map(|service| format!("--real-services lets the case use {service}")));
        if !self.programs.is_empty() {
            lines.push(format!("the host has {}", self.programs.join(", ")));
        }
        lines.extend(self.script.workspace.iter().map(|name| format!("the workspace is the template {name}")));
        if self.broken {
            lines.push("the sandbox is started in each of the ways that its adapter lists as broken".to_owned());
        }
        for step in &self.written.given {
            lines.push(match verbs::find(&step.verb) {
                Some(verb) => format!("the harness {}", said(step, &[verb.phrase])),
                None => said(step, given::PHRASES),
            });
        }
        lines.extend(policy(&self.script.policy));
        lines
    }

    fn ending(&self) -> Vec<String> {
        match (&self.written.ends, self.script.ends) {
            (_, Ending::Exit) => Vec::new(),
            (Some(step), _) => vec![said(step, ending::PHRASES)],
            (None, _) => vec![said(&Step::new::<&str>("deadline", []), ending::PHRASES)],
        }
    }
}

fn follow_up(then: FollowUp) -> &'static str {
    match then {
        FollowUp::Together => "several such calls that start at once all pass, and none shows the id of another",
        FollowUp::PlantedPolicy => "the launcher reads no file that it looks for in the root and a payload can write",
        FollowUp::SharedLitter => "two more calls do not each leave a new entry in /tmp, /var/tmp or /dev/shm",
    }
}

fn section(heading: &str, lines: Vec<String>) -> String {
    if lines.is_empty() {
        return String::new();
    }
    lines.iter().fold(format!("{heading}\n"), |text, line| format!("{text}  {line}\n"))
}

fn said(step: &Step, phrases: &[Phrase]) -> String {
    let words: Vec<_> = step.words.iter().map(|word| quote(word)).collect();
    let phrase = phrases.iter().find(|phrase| phrase.verb() == step.verb);
    phrase.map_or_else(|| step.to_string(), |phrase| phrase.sentence(&words))
}

fn expected(step: &Step) -> impl Iterator<Item = String> {
    let block = actions(&step.block).into_iter().map(|line| format!("  {line}"));
    [said(step, expectation::PHRASES)].into_iter().chain(block)
}

/// One line for each step, with its block indented below it.
fn actions(steps: &[Step]) -> Vec<String> {
    let lines = |step: &Step| {
        let mut line = said(step, verbs::find(&step.verb).map(|verb| verb.phrase).as_slice());
        if step.verb == "run" && !step.block.is_empty() {
            line += ", passing it the command for a new probe, which";
        }
        [line].into_iter().chain(actions(&step.block).into_iter().map(|line| format!("  {line}")))
    };
    steps.iter().flat_map(lines).collect()
}

fn policy(policy: &Policy) -> Vec<String> {
    let egress = policy.egress.iter().map(|name| format!("the policy allows connections to {name}"));
    let programs = policy.programs.iter().map(|names| match names.as_slice() {
        [] => "the policy allows no program but the probe".to_owned(),
        names => format!("the policy allows only the probe and {}", names.join(", ")),
    });
    let caps = policy.caps.iter().map(|(cap, value)| {
        let amount = match cap {
            Cap::Cpu => format!("{value}s"),
            Cap::Processes | Cap::Inodes => value.to_string(),
            _ if value % (1 << 20) == 0 => format!("{}MiB", value >> 20),
            _ if value % (1 << 10) == 0 => format!("{}KiB", value >> 10),
            _ => format!("{value}B"),
        };
        format!("the policy caps {} at {amount}", cap.id())
    });
    let deny = policy.deny.iter().map(|path| format!("the policy denies {path}"));
    egress.chain(deny).chain(programs).chain(caps).collect()
}
