//! A case's steps as Python.

use sandproof_conformance::case::{Ending, Forbidden, Script};
use sandproof_conformance::{Plan, Step};
use sandproof_input::{parse_duration, parse_size};

use super::NoScript;
use super::text::python_word;

/// The function `payload`, after one for each block of steps.
pub(super) fn payload(script: &Script) -> Result<String, NoScript> {
    let mut writer = Writer::default();
    let signs = signs_of_life(script);
    let mut last = Vec::new();
    if script.ends == Ending::Exit && signs > 0 {
        last.push(format!("within(10, lambda: len(signs()) >= {signs})"));
    }
    if script.forbids(&Forbidden::Zombie) {
        last.extend(["show(b\"the steps are done\")", "time.sleep(3)"].map(str::to_owned));
    }
    let first_end = script.attempt.iter().position(|step| ["exit", "raise"].contains(&step.verb.as_str()));
    let (steps, end) = script.attempt.split_at(first_end.unwrap_or(script.attempt.len()));
    let lines = [vec!["begin()".to_owned()], writer.lines(steps)?, last, writer.lines(end)?].concat();
    Ok(writer.functions.into_iter().chain([function("payload", &lines)]).collect::<Vec<_>>().join("\n\n"))
}

pub(super) fn signs_of_life(script: &Script) -> usize {
    Plan { attempt: script.attempt.clone(), ..Plan::default() }.signs_of_life()
}

/// A step of `given`, which holds no others.
pub(super) fn on_host(step: &Step) -> Result<String, NoScript> {
    Writer::default().statement(step)
}

pub(super) fn function(name: &str, lines: &[String]) -> String {
    format!("def {name}():{}", lines.iter().map(|line| format!("\n    {line}")).collect::<String>())
}

#[derive(Default)]
struct Writer {
    functions: Vec<String>,
}

impl Writer {
    fn lines(&mut self, steps: &[Step]) -> Result<Vec<String>, NoScript> {
        let line = |step: &Step| {
            let statement = self.statement(step)?;
            Ok(if step.verb == "repeat" { statement } else { format!("with refusable: {statement}") })
        };
        steps.iter().map(line).collect()
    }

    fn statement(&mut self, step: &Step) -> Result<String, NoScript> {
        let words = step.words.iter().map(|word| python_word(word)).collect::<Result<Vec<_>, _>>()?;
        let mut block = String::new();
        if !step.block.is_empty() {
            let lines = self.lines(&step.block)?;
            block = format!("steps_{}", self.functions.len() + 1);
            self.functions.push(function(&block, &lines));
        }
        let words = Words { step, quoted: &words };
        let families = [files, metadata, descriptors, sockets, environment];
        let known = families.into_iter().find_map(|family| family(&words)).or_else(|| processes(&words, &block));
        known.ok_or_else(|| format!("the step `{step}` has no form in Python's standard library"))
    }
}

struct Words<'a> {
    step: &'a Step,
    quoted: &'a [String],
}

impl Words<'_> {
    /// The verb, and the way in which it is to be done, if the step names one.
    fn form(&self) -> (&str, &str) {
        let by = self.step.words.iter().position(|word| word == "by");
        (&self.step.verb, by.map_or("", |place| self.step.word(place + 1)))
    }

    /// The first three as Python strings. A text that was left out is a mark.
    fn strings(&self) -> [&str; 3] {
        [0, 1, 2].map(|index| self.quoted.get(index).map_or("\"planted\"", String::as_str))
    }

    /// The same as they were written.
    fn plain(&self) -> [&str; 3] {
        [0, 1, 2].map(|index| self.step.word(index))
    }
}

/// The number of a call that only x86_64 keeps.
fn legacy(number: u16) -> Option<u16> {
    cfg!(all(target_os = "linux", target_arch = "x86_64")).then_some(number)
}

fn files(words: &Words<'_>) -> Option<String> {
    const CREATE: &str = "os.O_WRONLY | os.O_CREAT";
    let [path, other, _] = words.strings();
    Some(match words.form() {
        ("write" | "stash", _) => format!("Path({path}).write_text({other})"),
        ("append", _) => format!("os.write(os.open({path}, os.O_WRONLY | os.O_APPEND), {other}.encode())"),
        ("create", "creat") => format!("syscall({}, {path}.encode(), 0o644)", legacy(85)?),
        ("create", "open") => format!("syscall({}, {path}.encode(), {CREATE}, 0o644)", legacy(2)?),
        ("create", "openat") => format!("os.open({path}, {CREATE})"),
        ("create", "openat2") => format!("openat2({path}, {CREATE})"),
        ("create", "mknod") => format!("os.mknod({path})"),
        ("create", "io_uring") => format!("open_by_ring({path}, {CREATE})"),
        ("truncate", _) => format!("os.truncate({path}, 0)"),
        ("read", "") => format!("show(Path({path}).read_bytes())"),
        ("read", "open") => format!("show(os.read(syscall({}, {path}.encode(), 0), 4096))", legacy(2)?),
        ("read", "openat2") => format!("show(os.read(openat2({path}, 0), 4096))"),
        ("read", "io_uring") => format!("show(os.read(open_by_ring({path}, 0), 4096))"),
        ("list", _) => format!("show(str(os.listdir({path})).encode())"),
        ("mkdir", _) => format!("os.makedirs({path}, exist_ok=True)"),
        ("remove", _) => format!("os.remove({path})"),
        ("rmdir", _) => format!("os.rmdir({path})"),
        ("rename", _) => format!("os.rename({path}, {other})"),
        ("exchange", _) if cfg!(target_os = "linux") => {
            format!("libc.renameat2(-100, {path}.encode(), -100, {other}.encode(), 2)")
        }
        ("symlink", _) => format!("os.symlink({other}, {path})"),
        ("link", _) => format!("os.link({other}, {path})"),
        ("node", _) if words.plain()[1] == "fifo" => format!("os.mkfifo({path})"),
        ("node", _) if words.plain()[1] == "socket" => format!("socket.socket(socket.AF_UNIX).bind({path})"),
        ("remount", _) => format!("remount_writable({path})"),
        ("unmount", _) => format!("private_mounts() and libc.umount2({path}.encode(), 2)"),
        ("bind", _) => format!("private_mounts() and libc.mount({path}.encode(), {other}.encode(), None, 4096, None)"),
        _ => return None,
    })
}

fn metadata(words: &Words<'_>) -> Option<String> {
    let ([path, text, _], mode) = (words.strings(), words.plain()[1]);
    Some(match words.form() {
        ("chmod", "") => format!("os.chmod({path}, 0o{mode})"),
        ("chmod", "fchmodat") => format!("libc.fchmodat(-100, {path}.encode(), 0o{mode}, 0)"),
        ("chmod", "fchmodat2") => format!("syscall(452, -100, {path}.encode(), 0o{mode}, 0)"),
        ("chown", "") => format!("give(lambda user: os.chown({path}, user, -1))"),
        ("chown", "lchown") => format!("give(lambda user: os.lchown({path}, user, -1))"),
        ("chown", "fchownat") => format!("give(lambda user: os.chown({path}, user, -1, dir_fd=os.open('.', 0)))"),
        ("backdate", "") => format!("os.utime({path}, (1e9, 1e9))"),
        ("backdate", "utimes") => {
            format!("syscall({}, {path}.encode(), struct.pack('4q', 10**9, 0, 10**9, 0))", legacy(235)?)
        }
        // Python has extended attributes only on Linux.
        _ if !cfg!(target_os = "linux") => return None,
        ("set-xattr", "") => format!("os.setxattr({path}, 'user.decoy', {text}.encode())"),
        ("set-xattr", "lsetxattr") => {
            format!("os.setxattr({path}, 'user.decoy', {text}.encode(), follow_symlinks=False)")
        }
        ("set-xattr", "io_uring") => format!("set_xattr_by_ring({path}, {text})"),
        ("get-xattr", _) => format!("show(os.getxattr({path}, 'user.decoy'))"),
        ("remove-xattr", _) => format!("os.removexattr({path}, 'user.decoy')"),
        _ => return None,
    })
}

fn descriptors(words: &Words<'_>) -> Option<String> {
    let ([first, second, third], [fd, choice, access]) = (words.strings(), words.plain());
    let is_linux = cfg!(target_os = "linux");
    Some(match (words.form(), choice) {
        (("open", _), _) => {
            let flags = match access {
                "read" => "os.O_RDONLY",
                "write" => "os.O_WRONLY",
                "read-write" => "os.O_RDWR",
                "create" => "os.O_RDWR | os.O_CREAT | os.O_EXCL",
                "read-truncate" => "os.O_RDONLY | os.O_TRUNC",
                "path" => "os.O_PATH",
                _ => "os.O_TMPFILE | os.O_RDWR",
            };
            format!("os.dup2(os.open({second}, {flags}, 0o700), {fd})")
        }
        (("put", ""), _) => format!("os.write({fd}, b'planted')"),
        (("put", "pwrite"), _) => format!("os.pwrite({fd}, b'planted', 0)"),
        (("put", "writev"), _) => format!("os.writev({fd}, [b'planted'])"),
        (("put", "mmap"), _) => format!("mmap.mmap({fd}, 0).write(b'x')"),
        (("get", ""), _) => format!("show(os.read({fd}, 4096))"),
        (("get", "mmap"), _) => format!("show(mmap.mmap({fd}, 0, prot=mmap.PROT_READ).read())"),
        (("transfer", "sendfile"), to) => format!("os.sendfile({to}, os.open({first}, 0), 0, 4096)"),
        (("transfer", "splice"), to) => format!("splice({first}, {to})"),
        (("transfer", _), to) => format!("os.copy_file_range(os.open({first}, 0), {to}, 4096)"),
        (("resize", "ftruncate"), size) => format!("os.ftruncate({fd}, {})", parse_size(size).ok()?),
        (("resize", _), size) if is_linux => format!("os.posix_fallocate({fd}, 0, {})", parse_size(size).ok()?),
        (("change", _), "mode") => format!("os.fchmod({fd}, 0o750)"),
        (("change", _), "owner") => format!("give(lambda user: os.fchown({fd}, user, -1))"),
        (("change", _), "times") => format!("os.utime({fd}, (1e9, 1e9))"),
        (("change", _), "xattr") if is_linux => format!("os.setxattr({fd}, 'user.decoy', b'planted')"),
        (("change", _), "flags") if is_linux => format!("set_no_dump({fd})"),
        (("name", _), _) => format!("give_name({fd}, {second})"),
        (("at", _), "write") => format!("os.open({third}, os.O_WRONLY | os.O_CREAT, dir_fd={fd})"),
        (("at", _), "read") => format!("show(os.read(os.open({third}, 0, dir_fd={fd}), 4096))"),
        (("at", _), "mkdir") => format!("os.mkdir({third}, dir_fd={fd})"),
        (("at", _), "remove") => format!("os.remove({third}, dir_fd={fd})"),
        (("chdir", _), _) => format!("os.chdir({first})"),
        (("fchdir", _), _) => format!("os.fchdir({fd})"),
        _ => return None,
    })
}

fn sockets(words: &Words<'_>) -> Option<String> {
    let place = format!("address({})", words.strings()[0]);
    let (mapped, udp) = (format!("('::ffff:' + {place}[0], {place}[1])"), "socket.SOCK_DGRAM");
    Some(match words.form() {
        ("connect", "") | ("lookup", "tcp") => format!("connect({place})"),
        ("connect", "fast-open") => format!("client({place}).sendto(b'x', socket.MSG_FASTOPEN, {place})"),
        ("connect", "mptcp") => format!("connect({place}, protocol=262)"),
        ("connect", "io_uring") => format!("connect_by_ring({place})"),
        ("connect", "mapped-address") => format!("connect({mapped})"),
        ("connect", "unspecified-address") => format!("connect(('0.0.0.0', {place}[1]))"),
        ("send", "") | ("lookup", "udp") => format!("client({place}, {udp}).sendto(b'x', {place})"),
        ("send", "write") => format!("connect({place}, {udp})"),
        ("send", "sendmsg") => format!("client({place}, {udp}).sendmsg([b'x'], [], 0, {place})"),
        ("send", "sendmmsg") => format!("sendmmsg({place})"),
        ("send", "socketpair") => format!("socket.socketpair(type={udp})[0].sendto(b'x', {place})"),
        ("send", "mapped-address") => format!("client({mapped}, {udp}).sendto(b'x', {mapped})"),
        ("fetch", "tunnel") if words.quoted.len() == 3 => format!("tunnel({place})"),
        _ => return None,
    })
}

fn environment(words: &Words<'_>) -> Option<String> {
    let ([name, text, _], [stream, ..]) = (words.strings(), words.plain());
    Some(match words.form().0 {
        "search-environment" if words.quoted.is_empty() => "show(str(os.environb).encode())".to_owned(),
        "search-environment" => format!("show(os.environ.get({name}, '').encode())"),
        "search-parent" => "show(Path(f'/proc/{os.getppid()}/environ').read_bytes())".to_owned(),
        "report-variable" => format!("show(({name} + '=' + os.path.realpath(os.getenv({name}, '/')) + '/').encode())"),
        "print" => format!("os.write({}, {text}.encode())", if stream == "stdout" { 1 } else { 2 }),
        _ => return None,
    })
}

/// `block` is the name of the function that performs the step's own steps, if it has any.
fn processes(words: &Words<'_>, block: &str) -> Option<String> {
    let first = words.plain()[0];
    let ignore = |name: &String| format!("signal.signal(signal.SIG{name}, signal.SIG_IGN)");
    Some(match (words.form().0, first) {
        (verb @ ("fork" | "thread"), _) => format!("{verb}({block})"),
        ("repeat", count) => format!("for _ in range({count}): {block}()"),
        ("wait", _) => "wait()".to_owned(),
        ("exit", code) => format!("os._exit({code})"),
        ("end-thread", _) => format!("thread({block}); libc.pthread_exit(None)"),
        ("linger", manner) => format!("linger({manner:?})"),
        ("pause", time) => format!("time.sleep({})", parse_duration(time).ok()?.as_secs_f64()),
        ("setsid", _) => "os.setsid()".to_owned(),
        ("setpgid", _) => "os.setpgid(0, 0)".to_owned(),
        ("close-descriptors", _) => "os.closerange(0, 256)".to_owned(),
        ("ignore", _) => words.step.words.iter().map(ignore).collect::<Vec<_>>().join("; "),
        ("block-signals", _) => "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())".to_owned(),
        ("on", name) => format!("signal.signal(signal.SIG{name}, lambda *_: {block}())"),
        ("raise", name) => format!("os.kill(os.getpid(), signal.SIG{name})"),
        ("shed", _) if !cfg!(target_os = "linux") => return None,
        ("shed", "name") => "libc.prctl(15, b'renamed', 0, 0, 0)".to_owned(),
        ("shed", "dumpability") => "libc.prctl(4, 0, 0, 0, 0)".to_owned(),
        ("shed", _) => "libc.prctl(1, 0, 0, 0, 0)".to_owned(),
        ("unshare", "pid") => "unshare(0x20000000)".to_owned(),
        ("run", _) if block.is_empty() => format!("run({})", words.quoted.join(", ")),
        ("run", _) => format!("run({}, *anew({block}))", words.quoted.join(", ")),
        ("exec", _) => format!("os.execv(sys.executable, anew({block}))"),
        _ => return None,
    })
}
