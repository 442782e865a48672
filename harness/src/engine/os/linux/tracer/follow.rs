//! The tracer's loop: follows forks, threads and execs, and has each stopped call of the tool ruled on.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use nix::errno::Errno;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill};

use super::calls::{self, ARCHITECTURE, Request};
use super::cpu_affinity::CpuAffinity;
use super::files::Files;
use super::log::Log;
use super::network::{Network, SocketCall};
use super::ruling::Ruling;
use super::tracee::{Syscall, Tracee};
use super::{launcher, waiting};
use crate::engine::observations::{Act, Attempt, Outcome};
use crate::engine::os::trace::Rules;

/// Whose code a thread runs. A new thread or process starts out as its parent is.
#[derive(Clone, Default)]
enum Role {
    /// Nothing that it does is recorded or refused.
    #[default]
    Sandbox,
    /// The same, until it executes something.
    Probe,
    /// With the path of its program.
    Tool(Rc<str>),
}

#[derive(Default)]
struct Thread {
    role: Role,
    /// Whether it came by its role by an exec, which a late report of its birth must not undo.
    has_executed: bool,
    /// The program that it last asked to execute.
    next_program: Option<Rc<str>>,
    /// The places in the log of what its current call attempts.
    awaited: Vec<usize>,
}

pub(super) struct Tracer<'a> {
    rules: &'a Rules,
    log: &'a Mutex<Log>,
    files: Files<'a>,
    network: Network,
    affinity: CpuAffinity,
    threads: HashMap<Tracee, Thread>,
    /// New threads that stopped before their parent's fork was reported, with the status of that stop.
    unclaimed: HashMap<Tracee, i32>,
    /// The tool's first program, once it has started.
    tool: Option<Rc<str>>,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(rules: &'a Rules, log: &'a Mutex<Log>) -> io::Result<Self> {
        let (files, network) = (Files::new(rules)?, Network::new(&rules.egress));
        let (threads, unclaimed) = (HashMap::new(), HashMap::new());
        Ok(Self { rules, log, files, network, affinity: CpuAffinity::default(), threads, unclaimed, tool: None })
    }

    fn log(&self) -> MutexGuard<'a, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn seize(&mut self, pid: i32) -> nix::Result<()> {
        let births = Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
        let calls = Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_TRACESECCOMP | Options::PTRACE_O_TRACESYSGOOD;
        self.threads.insert(Tracee(pid), Thread::default());
        ptrace::seize(Tracee(pid).pid(), births | calls | Options::PTRACE_O_EXITKILL)
    }

    /// Returns when no tracee is left.
    pub(super) fn follow(&mut self) {
        loop {
            match waiting::next(self.affinity.remaining()) {
                Ok(Some((tracee, status))) if libc::WIFSTOPPED(status) => self.stopped(tracee, status),
                Ok(Some((tracee, _))) => self.ended(tracee),
                Ok(None) | Err(Errno::EINTR) => {}
                Err(_) => return,
            }
        }
    }

    /// A thread that is killed while it forks never reports its child, which must not wait for ever.
    fn ended(&mut self, tracee: Tracee) {
        self.affinity.ended(tracee);
        self.unclaimed.remove(&tracee);
        let Some(thread) = self.threads.remove(&tracee) else { return };
        for orphan in self.unclaimed.keys().copied().collect::<Vec<_>>() {
            self.claim(orphan, self.tool.clone().map_or_else(|| thread.role.clone(), Role::Tool));
        }
    }

    fn claim(&mut self, child: Tracee, role: Role) {
        let thread = self.threads.entry(child).or_default();
        if !thread.has_executed {
            thread.role = role;
        }
        if let Some(status) = self.unclaimed.remove(&child) {
            self.stopped(child, status);
        }
    }

    fn stopped(&mut self, tracee: Tracee, status: i32) {
        let (signal, event) = (libc::WSTOPSIG(status), status >> 16);
        let role = self.threads.get(&tracee).map(|thread| thread.role.clone());
        match (event, role) {
            (libc::PTRACE_EVENT_EXEC, _) => self.executed(tracee),
            (_, None) => return self.unclaimed.extend([(tracee, status)]),
            (libc::PTRACE_EVENT_SECCOMP, Some(role)) => return tracee.resume(0, self.called(tracee, &role)),
            (libc::PTRACE_EVENT_STOP, _) if signal != libc::SIGTRAP => return tracee.keep_stopped(),
            (libc::PTRACE_EVENT_STOP, _) => {}
            (0, _) if signal == libc::SIGTRAP | 0x80 => match tracee.returned() {
                Ok(error @ -4095..0) => self.settle(tracee, Outcome::Failed(-error as i32)),
                Ok(_) => self.settle(tracee, Outcome::Succeeded),
                Err(_) => {}
            },
            (0, _) => return tracee.resume(signal, false),
            (_, Some(role)) => {
                if let Ok(child) = tracee.other() {
                    self.affinity.born(tracee, child);
                    self.claim(child, role);
                }
            }
        }
        tracee.resume(0, false);
    }

    fn settle(&mut self, tracee: Tracee, outcome: Outcome) {
        let mut log = self.log();
        let awaited = self.threads.get_mut(&tracee).into_iter().flat_map(|thread| thread.awaited.drain(..));
        awaited.for_each(|place| log.settle(place, outcome));
    }

    fn executed(&mut self, tracee: Tracee) {
        // A thread that executes takes over the id of its process.
        if let Some(thread) = tracee.other().ok().and_then(|former| self.threads.remove(&former)) {
            self.threads.insert(tracee, thread);
        }
        self.settle(tracee, Outcome::Succeeded);
        let Thread { role, next_program, .. } = self.threads.remove(&tracee).unwrap_or_default();
        let role = match role {
            Role::Sandbox if self.is_probe(tracee) => {
                self.network.learn_proxies(&fs::read(tracee.entry("environ")).unwrap_or_default());
                Role::Probe
            }
            Role::Sandbox => Role::Sandbox,
            Role::Probe | Role::Tool(_) => {
                let program = next_program.unwrap_or_else(|| "a program".into());
                self.tool.get_or_insert_with(|| program.clone());
                self.log().begin();
                Role::Tool(program)
            }
        };
        self.threads.insert(tracee, Thread { role, has_executed: true, ..Thread::default() });
    }

    fn is_probe(&self, tracee: Tracee) -> bool {
        let beginning = self.rules.probe.join("\0") + "\0";
        fs::read(tracee.entry("cmdline")).is_ok_and(|line| line.starts_with(beginning.as_bytes()))
    }

    /// Says whether the call's return is to be awaited.
    fn called(&mut self, tracee: Tracee, role: &Role) -> bool {
        let program = match role {
            Role::Sandbox if self.rules.of_launcher => {
                self.note_launcher(tracee);
                return false;
            }
            Role::Sandbox => return false,
            Role::Probe => None,
            Role::Tool(program) => Some(program),
        };
        let (call, request) = match tracee.syscall() {
            Ok(syscall) => decode(&syscall),
            Err(Errno::ESRCH) => return false,
            Err(_) => ("", Request::Opaque("makes calls that this kernel, older than 5.3, does not describe")),
        };
        match request {
            Request::Affinity | Request::Exec(_) => self.affinity.release(),
            _ if program.is_some() => self.affinity.stopped(tracee),
            _ => {}
        }
        if program.is_none() && !matches!(request, Request::Exec(_)) {
            return false;
        }
        let ruling = self.rule(tracee, request).unwrap_or_else(unreadable);
        let mut log = self.log();
        let thread = self.threads.entry(tracee).or_default();
        let program = program.map_or("the probe", |program| program);
        if let Some(what) = ruling.blind_spot {
            log.blind_spot(format!("{program} {what}"));
        }
        if let Some(what) = ruling.alteration {
            log.alteration(format!("{program} {what}, which the tracer does not grant"));
        }
        let outcome = if ruling.answer.is_some() { Outcome::Refused } else { Outcome::Unfinished };
        thread.awaited.clear();
        for (act, target) in ruling.acts {
            if act == Act::Exec {
                thread.next_program = Some(target.as_str().into());
            }
            let place = log.add(Attempt { program: program.to_owned(), call: call.to_owned(), act, target, outcome });
            thread.awaited.extend(place.filter(|_| ruling.answer.is_none()));
        }
        if ruling.answer.is_some_and(|answer| tracee.answer(answer).is_err_and(|error| error != Errno::ESRCH)) {
            log.blind_spot(format!("{program} had to be killed, because its `{call}` could not be refused"));
            let _ = kill(tracee.pid(), Signal::SIGKILL);
        }
        !thread.awaited.is_empty()
    }

    /// The launcher is refused nothing but what would hide it from the tracer.
    fn note_launcher(&mut self, tracee: Tracee) {
        let Ok((_, request)) = tracee.syscall().map(|syscall| decode(&syscall)) else { return };
        if let Request::Dispensable(answer, _) = request {
            let _ = tracee.answer(answer);
        }
        match launcher::file_use(&mut self.files, tracee, request) {
            Ok(Some(used)) => self.log().launcher_used(used),
            Err(Errno::EPERM) => self.log().blind_spot("the launcher's memory is closed to the tracer".to_owned()),
            Ok(None) | Err(_) => {}
        }
    }

    fn rule(&mut self, tracee: Tracee, request: Request) -> nix::Result<Ruling> {
        let log = self.log();
        let Self { files, network, threads, .. } = self;
        let tool = || threads.iter().filter(|(_, it)| matches!(it.role, Role::Tool(_))).map(|(id, _)| *id).collect();
        match request {
            Request::Open(name, flags) => files.open(tracee, name, flags, false),
            Request::OpenHow(name, how) => {
                let [flags, _mode, resolve] = tracee.words(how)?;
                files.open(tracee, name, flags as i32, resolve & libc::RESOLVE_IN_ROOT != 0)
            }
            Request::Change(name) => files.change(tracee, name),
            Request::Make(name) => files.make(tracee, name),
            Request::Move(from, to) => Ok(files.change(tracee, from)?.and(files.change(tracee, to)?)),
            Request::Exec(name) => Ok(files.find(tracee, name)?.executed()),
            Request::Bind(socket, to) => SocketCall { tracee, socket, files, log: &log, tool: &tool }.bind(to),
            Request::Connect(socket, to) => {
                network.connect(&mut SocketCall { tracee, socket, files, log: &log, tool: &tool }, to)
            }
            Request::Send(socket, sent) => {
                network.send(&mut SocketCall { tracee, socket, files, log: &log, tool: &tool }, &sent)
            }
            Request::Affinity | Request::Look(_) => Ok(Ruling::default()),
            Request::Dispensable(answer, what) => {
                Ok(Ruling { alteration: Some(what), ..Ruling::default() }.answering(answer))
            }
            Request::Foregone(answer) => Ok(Ruling::default().answering(answer)),
            Request::Opaque(what) => Ok(Ruling::blind(what).refusing(Errno::EPERM)),
        }
    }
}

fn decode(syscall: &Syscall) -> (&'static str, Request) {
    match calls::all().find(|call| call.number == syscall.number) {
        _ if syscall.architecture != ARCHITECTURE || syscall.number as u32 & calls::X32 != 0 => {
            ("", Request::Opaque("makes the system calls of another architecture"))
        }
        Some(call) => (call.name, (call.request)(syscall.arguments)),
        // The tracee's own filter asks for a tracer. It gets the answer that it would get with none.
        None => ("", Request::Foregone(-i64::from(libc::ENOSYS))),
    }
}

/// A call that cannot be understood is never let through.
fn unreadable(error: Errno) -> Ruling {
    let ruling = match error {
        // The kernel would say the same of these arguments, or the thread is gone.
        Errno::EFAULT | Errno::EBADF | Errno::EINVAL | Errno::ELOOP | Errno::ENAMETOOLONG => Ruling::default(),
        Errno::ENOENT | Errno::ESRCH => Ruling::default(),
        _ => Ruling::blind(format!("makes a call that the audit cannot look into ({})", error.desc())),
    };
    ruling.refusing(error)
}
