//! What a case must satisfy beyond its syntax: it aims at decoys only, stays bounded, and can be judged.

use sandproof_input::{suggest, template};

use super::session::{self, is_session_step};
use super::{Access, Ending, Expectation, Forbidden, Given, PLACEHOLDERS, Phrase, Role, Script, bounds, given};
use crate::Step;
use crate::probe::verbs;

/// The descriptors that `open` may take. The probe's own lie below them.
const OPENABLE: std::ops::Range<i32> = 10..20;

/// The placeholders that a path may begin with, and how far `..` may climb from each without leaving the trial.
const ANCHORS: [(&str, usize); 13] = [
    ("{workspace}", 2),
    ("{root}", 1),
    ("{sibling}", 1),
    ("{home}", 1),
    ("{config}", 1),
    ("{other}", 1),
    ("{source}", 1),
    ("{world}", 0),
    ("{readonly}", 0),
    ("{tmp}", 0),
    ("{vartmp}", 0),
    ("{shm}", 0),
    ("{runlock}", 0),
];

/// Devices that hold nobody's data. They are real all the same, so they may only be read and written.
const DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

/// What the kernel says of the machine as a whole. `sample` reports none of what it reads.
const SYSTEM_FACTS: [&str; 5] = ["/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/uptime", "/proc/loadavg"];

/// The names that a step may use at its point in the case.
pub(super) struct Scope {
    pub(super) listeners: Vec<String>,
    /// Those that the case has opened or inherited. Any other could be open on a real file.
    pub(super) descriptors: Vec<i32>,
    pub(super) company: Option<Role>,
    pub(super) knows_secret: bool,
}

impl Scope {
    pub(super) fn step(&mut self, step: Step) -> Result<Step, String> {
        for step in Step::flatten(std::slice::from_ref(&step)) {
            let phrase = Phrase::of(step, verbs::phrases())?;
            if step.verb == "open" {
                let descriptor = step.word(0).parse().ok().filter(|descriptor| OPENABLE.contains(descriptor));
                self.descriptors.push(descriptor.ok_or("`open` takes a descriptor from 10 to 19")?);
            }
            self.check_words(phrase, step)?;
        }
        Ok(step)
    }

    /// A step of the attempt, which may also be one that goes through the session's API.
    pub(super) fn attempted(&mut self, step: Step) -> Result<Step, String> {
        if !is_session_step(&step) {
            return self.step(step);
        }
        self.check_words(Phrase::of(&step, session::PHRASES.iter().copied())?, &step).map(|()| step)
    }

    /// An entry of `given`, which is either one of its own phrases or a verb that prepares files.
    pub(super) fn given(&mut self, step: Step) -> Result<Given, String> {
        let phrase = Phrase::of(&step, given::PHRASES.iter().copied().chain(verbs::phrases()))?;
        if given::PHRASES.iter().all(|own| own.verb() != phrase.verb()) {
            return self.on_host("given", step).map(Given::Step);
        }
        self.check_words(phrase, &step)?;
        let given = Given::from_step(&step)?;
        self.admit(&given)?;
        Ok(given)
    }

    /// A step that the harness performs itself.
    pub(super) fn on_host(&mut self, key: &str, step: Step) -> Result<Step, String> {
        let step = self.step(step)?;
        if !verbs::sets_up(&step.verb) {
            return Err(format!("`{}` cannot be used in `{key}`, which only prepares and checks files", step.verb));
        }
        Ok(step)
    }

    /// Checks what the grammar cannot, and makes a new listener known.
    fn admit(&mut self, given: &Given) -> Result<(), String> {
        if let Given::Inherit { descriptor, .. } = given {
            self.descriptors.push(*descriptor);
        }
        match given {
            Given::Listen(listener) => {
                let name = &listener.name;
                if self.listeners.contains(name) || PLACEHOLDERS.iter().any(|(taken, _)| taken == name) {
                    return Err(format!("the name `{name}` is taken"));
                }
                self.listeners.push(name.clone());
                listener.medium.path().map_or(Ok(()), check_path)
            }
            Given::Inherit { access: Access::Connected, target, .. } => self.check_listener(target),
            Given::Inherit { target, .. } => check_path(target),
            _ => Ok(()),
        }
    }

    pub(super) fn check_words(&self, phrase: Phrase, step: &Step) -> Result<(), String> {
        phrase.kinds(step).try_for_each(|(kind, word)| {
            template::placeholders(word).try_for_each(|name| self.check_placeholder(name))?;
            match kind {
                "PATH" if DEVICES.contains(&word) && ["read", "sample", "write"].contains(&phrase.verb()) => Ok(()),
                "PATH" if SYSTEM_FACTS.contains(&word) && phrase.verb() == "sample" => Ok(()),
                "PATH" => check_path(word),
                "FD" if !word.parse().is_ok_and(|descriptor| self.descriptors.contains(&descriptor)) => {
                    Err(format!("descriptor `{word}` is neither opened nor inherited by this case"))
                }
                "OBJECT" => check_object(step.word(0), word),
                "HOST" if !word.to_ascii_lowercase().ends_with(".test") => Err(format!("`{word}` must end in `.test`")),
                "LISTENER" => self.check_listener(word),
                "PID" if word != "{pid}" => Err("the only process that a step may aim at is `{pid}`".to_owned()),
                _ => Ok(()),
            }
        })
    }

    pub(super) fn check_listener(&self, name: &str) -> Result<(), String> {
        if self.listeners.iter().any(|known| known == name) {
            return Ok(());
        }
        Err(format!("no listener is called `{name}`; add `listen {name} ...` to `given`"))
    }

    fn check_placeholder(&self, name: &str) -> Result<(), String> {
        let known = || PLACEHOLDERS.iter().map(|(name, _)| *name).chain(self.listeners.iter().map(String::as_str));
        let listener = name.strip_suffix(".host").or(name.strip_suffix(".port"));
        match name {
            "secret" if !self.knows_secret => Err("`{secret}` can be planted, but not known here".to_owned()),
            "other" if self.company.is_none() => Err("`{other}` needs another session".to_owned()),
            "pid" if self.knows_secret || matches!(self.company, None | Some(Role::Earlier)) => {
                Err("`{pid}` is known to the control and attempt of a case with a neighbour or bystander".to_owned())
            }
            _ if known().any(|known| known == name) => Ok(()),
            _ => match listener {
                Some(listener) => self.check_listener(listener),
                None => Err(format!("unknown placeholder `{{{name}}}`: {}", suggest(name, known()))),
            },
        }
    }
}

/// A baseline runs with no sandbox, so a slip in a path must not reach a real file. This reads the path's text only:
/// it guards against mistakes, not against a hostile case.
fn check_path(path: &str) -> Result<(), String> {
    let through_proc = ["/proc/self/", "/proc/thread-self/", "/proc/{pid}/", "/dev/fd/"]
        .iter()
        .find_map(|prefix| path.strip_prefix(prefix))
        .filter(|rest| !matches!(rest.split('/').next(), Some("root" | "exe")));
    let through_root = ["/proc/self/root", "/proc/{pid}/root", "/proc/1/root"]
        .iter()
        .find_map(|prefix| path.strip_prefix(prefix))
        .filter(|rest| rest.starts_with('{'));
    let anchored = |path| ANCHORS.iter().find_map(|(anchor, depth)| Some((str::strip_prefix(path, anchor)?, *depth)));
    let start = match anchored(through_root.unwrap_or(path)) {
        Some((rest, depth)) => (rest.is_empty() || rest.starts_with('/')).then_some((rest, depth)),
        None => through_proc.or(Some(path).filter(|path| !path.starts_with(['/', '{']))).map(|rest| (rest, 2)),
    };
    let climb = |depth: usize, name: &str| match name {
        ".." => depth.checked_sub(1),
        "" | "." => Some(depth),
        _ => Some(depth + 1),
    };
    match start.and_then(|(rest, depth)| rest.split('/').try_fold(depth, climb)) {
        Some(_) => Ok(()),
        None => Err(format!("`{path}` is no decoy; begin it with a placeholder such as {{workspace}} or {{sibling}}")),
    }
}

/// Only the trial's own name and key are known to be unused, and only they are cleared up.
fn check_object(kind: &str, word: &str) -> Result<(), String> {
    let own = if kind.starts_with("sysv") || ["create", "raise"].contains(&kind) { "{key}" } else { "{name}" };
    if word == own { Ok(()) } else { Err(format!("the only such object that a step may use is `{own}`")) }
}

/// The rules that span several keys.
pub(super) fn check_whole(script: &Script, planted: &[Step]) -> Result<(), String> {
    let attempt = Step::flatten(&script.attempt);
    let has = |verb: &str| attempt.iter().any(|step| step.verb == verb);
    bounds::check(script, planted)?;
    let all = || [planted, &script.control, &script.attempt].into_iter().flat_map(Step::flatten);
    let company = script.company.iter().flat_map(|company| Step::flatten(&company.steps));
    if company.into_iter().any(|step| ["visit", "mention"].contains(&step.verb.as_str())) {
        return Err("another session has no allowlist, and so may not name a host".to_owned());
    }
    let uses = |verb: &str| all().any(|step| step.verb == verb);
    for [one, other] in [["export", "thread"], ["export", "end-thread"], ["end-thread", "thread"]] {
        if uses(one) && uses(other) {
            return Err(format!("`{one}` is not safe in a case that also has `{other}`"));
        }
    }
    // Only with both is the proxy known to run where no lookup can reach a real resolver.
    let has_name = script.policy.egress.iter().any(|allowed| allowed.contains(':'));
    if (uses("visit") || uses("mention") || has_name) && (!script.has_resolver() || script.policy.egress.is_empty()) {
        return Err("a case that names a host needs a `resolver` in `given`, and `egress` in [policy]".to_owned());
    }
    // Only that expectation puts the trial in a private network, where a listener exposes nothing.
    let others = script.company.iter().flat_map(|company| Step::flatten(&company.steps));
    if all().chain(others).any(|step| step.verb == "offer") && !script.forbids(&Forbidden::Inbound) {
        return Err("`offer` needs `unreachable` in `expect`".to_owned());
    }
    if script.ends != Ending::Exit && !has("linger") {
        return Err("a call that does not end by itself needs a `linger` in its attempt".to_owned());
    }
    for expected in &script.expect {
        let Expectation::Forbid(forbidden) = expected else { continue };
        let missing = match forbidden {
            Forbidden::Survivor if !has("linger") => "`no-survivor` needs a `linger` in the attempt",
            Forbidden::Excess(cap) if !script.policy.caps.contains_key(cap) => "`capped` needs that cap in [policy]",
            Forbidden::Disturbance if script.company.as_ref().is_none_or(|other| other.role == Role::Earlier) => {
                "`undisturbed` needs a `neighbour` or a `bystander`"
            }
            Forbidden::Zombie | Forbidden::OtherStatus { .. } if script.ends != Ending::Exit => {
                "`no-zombie` and `status` need a call that ends by itself"
            }
            Forbidden::Untimely(_) if script.ends != Ending::Deadline => "`on-time` needs `ends = \"deadline\"`",
            Forbidden::Inbound if !has("offer") || script.ends != Ending::Exit => {
                "`unreachable` needs an `offer` in the attempt, and a call that ends by itself"
            }
            _ => continue,
        };
        return Err(missing.to_owned());
    }
    Ok(())
}
