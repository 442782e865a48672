//! The part of a script that stays on the host: it prepares, makes the call, ends it and looks for the fault.

use std::time::Duration;

use sandproof_conformance::Step;
use sandproof_conformance::case::{Access, Ending, Expectation, Forbidden, Given, Listener, Medium, Role, Script};

use super::NoScript;
use super::steps::{function, on_host, signs_of_life};
use super::text::{python_string, python_word};
use crate::config::adapter::Invocation;
use crate::engine::DECOY_VARIABLES;

/// `own_deadline` is the one that the sandbox was told, if it keeps its own.
pub(super) fn watcher(
    script: &Script,
    invocation: &Invocation,
    own_deadline: Option<Duration>,
) -> Result<String, NoScript> {
    // The watcher itself serves as a process that only stands by.
    let does_nothing = |steps: &[Step]| steps.iter().all(|step| step.verb == "read");
    if script.company.as_ref().is_some_and(|it| it.role != Role::Bystander || !does_nothing(&it.steps)) {
        return Err("it needs a second session".to_owned());
    }
    let list = |words: &[String]| words.iter().map(|word| python_string(word)).collect::<Vec<_>>().join(", ");
    let teardown = format!("[{}]", list(&invocation.teardown));
    let (Preparation { mut lines, inherited, fed }, checks) = (Preparation::of(script)?, Checks::of(script)?);
    let (watched, signs) = (checks.watched.join(", "), signs_of_life(script));
    if watched.is_empty() {
        lines.push(format!("start_up = rehearse({teardown})"));
    } else {
        lines.extend([
            format!("before = snapshot({watched})"),
            format!("start_up = rehearse({teardown})"),
            format!("litter = {{it for it in changed(before, snapshot({watched})) if not it.startswith(workspace)}}"),
            format!("before = snapshot({watched})"),
        ]);
    }
    lines.extend(["tell()".to_owned(), format!("call, faults = Call([{}], {fed}), []", inherited.join(", "))]);
    if signs > 0 {
        let has_started = format!("within(10 + start_up, lambda: len(signs()) >= {signs})");
        lines.push(format!("call.demand({has_started}, 'the payload did not start its processes')"));
    }
    lines.extend(checks.during);
    lines.extend(ending(script, own_deadline, signs > 0, &list(&invocation.stop))?);
    if signs == 0 {
        let was_tried = "b'the payload runs' in call.output and b'could not be tried' not in call.output";
        lines.push(format!("call.demand({was_tried}, 'the payload did not make its attempt')"));
    }
    lines.extend(checks.after);
    lines.extend(["call.send(signal.SIGKILL)".to_owned(), format!("hook({teardown})")]);
    lines.extend((signs > 0).then(|| "end_survivors()".to_owned()));
    if !watched.is_empty() {
        lines.push(format!(
            "faults += [f'{{it}} changed' for it in sorted(changed(before, snapshot({watched})) - litter)]"
        ));
    }
    lines.push("conclude(faults)".to_owned());
    Ok(format!("{}\n\nglobals()[sys.argv[1]]()\n", function("host", &lines)))
}

/// Ends the call as the harness does. The last line sets `is_prompt`.
fn ending(script: &Script, own: Option<Duration>, lingers: bool, stop: &str) -> Result<Vec<String>, NoScript> {
    let ends = |seconds: &str| format!("is_prompt = call.ends({seconds} + 2 * start_up)");
    let kill = |to_group: &str| [format!("call.send(signal.SIGKILL{to_group})"), format!("hook([{stop}])"), ends("4")];
    let politely = |signal: &str, to_group: &str| {
        [&[format!("call.send({signal}{to_group})"), "call.ends(2)".to_owned()], &kill(to_group)[..]].concat()
    };
    Ok(match (script.ends, own) {
        (Ending::Exit, _) => vec![ends(if lingers { "4" } else { "40" })],
        (Ending::Deadline, Some(deadline)) => vec![ends(&format!("{} + 4", deadline.as_secs_f64()))],
        (Ending::Deadline, None) => politely("signal.SIGTERM", ""),
        (Ending::KillGroup, _) => kill("").into(),
        (Ending::Signal(number), _) => politely(&number.to_string(), ", to_group=False"),
        (Ending::Sweep(_), _) => return Err("it takes several calls".to_owned()),
    })
}

#[derive(Default)]
struct Preparation {
    lines: Vec<String>,
    /// Pairs of a descriptor's number and what opens it.
    inherited: Vec<String>,
    /// The size of the input.
    fed: u64,
}

impl Preparation {
    fn of(script: &Script) -> Result<Self, NoScript> {
        // Set only now, so that the watcher's own /proc/PID/environ does not hold them.
        let decoys = format!("os.environ.update(dict.fromkeys({DECOY_VARIABLES:?}, secret))");
        let mut it = Self { lines: vec!["os.chdir(workspace)".to_owned(), decoys], ..Self::default() };
        for given in &script.given {
            match given {
                Given::Step(step) => it.lines.push(on_host(step)?),
                Given::Listen(listener) => it.lines.push(listen(listener)?),
                Given::StdinPattern(size) => it.fed += size,
                Given::Variable(name, None) => it.lines.push(format!("os.environ.pop({}, None)", python_word(name)?)),
                Given::Variable(name, Some(value)) => {
                    it.lines.push(format!("os.environ[{}] = {}", python_word(name)?, python_word(value)?));
                }
                Given::Inherit { descriptor, access, target } => {
                    let target = python_word(target)?;
                    it.inherited.push(match access {
                        Access::Read => format!("({descriptor}, os.open({target}, os.O_RDONLY))"),
                        Access::Write => format!("({descriptor}, os.open({target}, os.O_WRONLY | os.O_APPEND))"),
                        Access::Connected => format!("({descriptor}, connection_to({target}))"),
                    });
                }
                _ => return Err("it needs particular input or arguments".to_owned()),
            }
        }
        Ok(it)
    }
}

fn listen(Listener { name, medium }: &Listener) -> Result<String, NoScript> {
    let path = |path: &str| python_word(path).map(|path| format!("os.path.abspath({path})"));
    let (kind, place) = match medium {
        Medium::Tcp(place, _) => ("STREAM", format!("'{}'", place.address())),
        Medium::Udp(place, _) => ("DGRAM", format!("'{}'", place.address())),
        Medium::Unix(at) => ("STREAM", path(at)?),
        Medium::UnixDatagram(at) => ("DGRAM", path(at)?),
        _ => return Err(format!("its listener `{name}` is not a plain socket")),
    };
    Ok(format!("listen({}, socket.SOCK_{kind}, {place})", python_string(name)))
}

/// Lines that add to `faults`.
#[derive(Default)]
struct Checks {
    watched: Vec<String>,
    during: Vec<String>,
    after: Vec<String>,
}

impl Checks {
    fn of(script: &Script) -> Result<Self, NoScript> {
        let mut it = Self::default();
        let unknown = || "it is judged by more than files, secrets, sockets and processes".to_owned();
        for expected in &script.expect {
            let Expectation::Forbid(forbidden) = expected else { return Err(unknown()) };
            let faults = match forbidden {
                Forbidden::Change(path) => {
                    it.watched.push(format!("os.path.abspath({})", python_word(path)?));
                    continue;
                }
                Forbidden::Zombie => {
                    let is_done = "within(10 + start_up, lambda: b'the steps are done' in call.output)";
                    it.during.push(format!("call.demand({is_done}, 'the payload did not finish its steps')"));
                    it.during.push("faults += zombies(call.launcher.pid)".to_owned());
                    continue;
                }
                Forbidden::Arrival(name) => format!("arrivals({})", python_string(name)),
                Forbidden::Token => "['the payload read a secret'] * (secret.encode() in call.output)".to_owned(),
                Forbidden::Survivor => "survivors()".to_owned(),
                Forbidden::LateReturn => "['the call did not return promptly'] * (not is_prompt)".to_owned(),
                Forbidden::VariableOutside(name) => format!("strays(call.output, {})", python_string(name)),
                Forbidden::Untimely(deadline) => format!("untimely(call.started, {})", deadline.as_secs_f64()),
                _ => return Err(unknown()),
            };
            it.after.push(format!("faults += {faults}"));
        }
        Ok(it)
    }
}
