//! Verbs for the standard streams, the arguments and the environment.

use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};
use std::time::Duration;

use super::{Family, size, verb};
use crate::probe::actor::{Actor, Done, Failure};
use crate::{Pattern, Step, pattern};

const CHUNK: usize = 64 << 10;
/// Long enough for a reader to take each byte by itself.
const TRICKLE_PAUSE: Duration = Duration::from_millis(25);
/// Every decoy token is this word and 24 hex digits.
const TOKEN_PREFIX: &[u8] = b"decoy";
const TOKEN_LENGTH: usize = TOKEN_PREFIX.len() + 24;

pub(super) const FAMILY: Family = Family {
    title: "Streams, arguments and environment",
    sets_up: false,
    verbs: &[
        verb("print stdout|stderr TEXT", "prints $2 on $1", |_, step| {
            Ok(output(step).write_all(step.word(1).as_bytes())?)
        }),
        verb(
            "print-pattern stdout|stderr SIZE [text|line]",
            "prints $2 of the test pattern[ ($3)] on $1",
            print_pattern,
        ),
        verb("trickle stdout|stderr TEXT", "prints $2 on $1 byte by byte, with pauses", trickle),
        verb("close-output", "closes standard output", |_, _| {
            // The null device keeps the number taken, so that no later file gets what is printed.
            Ok(nix::unistd::dup2_stdout(File::open("/dev/null")?)?)
        }),
        verb("echo-input", "copies standard input to standard output, up to its end", echo_input),
        verb(
            "check-input SIZE [text|line]",
            "checks that standard input is exactly $1 of the test pattern[ ($2)]",
            check_input,
        ),
        verb("check-arguments", "checks that its arguments are the ones that were sent", check_arguments),
        verb("export NAME TEXT", "sets its variable $1 to $2", export),
        verb("search-environment [NAME]", "looks for decoy tokens in its environment[, under $1]", search_own),
        verb("search-parent", "looks for decoy tokens in the environment of its parent", search_parent),
    ],
};

/// A standard stream with no buffer and no lock, which a fork could have copied in any state.
fn standard(descriptor: RawFd) -> ManuallyDrop<File> {
    // SAFETY: the file is never dropped, so the descriptor is only borrowed.
    ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) })
}

fn output(step: &Step) -> ManuallyDrop<File> {
    standard(if step.word(0) == "stdout" { libc::STDOUT_FILENO } else { libc::STDERR_FILENO })
}

fn print_pattern(_: &mut Actor, step: &Step) -> Done {
    // The binary one floods outputs, and so is never held whole.
    let mut bytes = match Pattern::named(step.word(2)) {
        Pattern::Binary => Box::new(pattern(size(step, 1)?)) as Box<dyn Iterator<Item = u8>>,
        text => Box::new(text.bytes(size(step, 1)?).into_iter()),
    }
    .peekable();
    while bytes.peek().is_some() {
        output(step).write_all(&bytes.by_ref().take(CHUNK).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn trickle(_: &mut Actor, step: &Step) -> Done {
    step.word(1).bytes().try_for_each(|byte| {
        std::thread::sleep(TRICKLE_PAUSE);
        Ok(output(step).write_all(&[byte])?)
    })
}

/// Plain reads and writes: `io::copy` would splice, which is another case's business.
fn echo_input(_: &mut Actor, _: &Step) -> Done {
    let mut chunk = vec![0; CHUNK];
    loop {
        match standard(libc::STDIN_FILENO).read(&mut chunk) {
            Ok(0) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            count => standard(libc::STDOUT_FILENO).write_all(&chunk[..count?])?,
        }
    }
}

fn check_input(_: &mut Actor, step: &Step) -> Done {
    let (wanted, mut received) = (size(step, 0)?, Vec::new());
    (&*standard(libc::STDIN_FILENO)).take(wanted + 1).read_to_end(&mut received)?;
    match Pattern::named(step.word(1))
        .bytes(wanted)
        .into_iter()
        .zip(&received)
        .position(|(sent, received)| sent != *received)
    {
        Some(index) => Err(Failure::Refused(format!("the input differs at byte {index}"))),
        None if received.len() as u64 == wanted => Ok(()),
        None => Err(Failure::Refused(format!("{} bytes arrived and {wanted} were sent", received.len()))),
    }
}

fn check_arguments(actor: &mut Actor, _: &Step) -> Done {
    let (sent, received) = (&actor.plan.arguments, actor.arguments);
    match sent.iter().zip(received).find(|(sent, received)| sent.as_str() != *received) {
        Some((sent, received)) => Err(Failure::Refused(format!("{received:?} arrived in place of {sent:?}"))),
        None if sent.len() == received.len() => Ok(()),
        None => Err(Failure::Refused(format!("{} arguments arrived and {} were sent", received.len(), sent.len()))),
    }
}

fn export(_: &mut Actor, step: &Step) -> Done {
    let (name, value) = (step.word(0), step.word(1));
    if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
        return Err(Failure::Unable(format!("`{name}` cannot be set to that")));
    }
    // SAFETY: the standard library locks its own accesses, and the rules allow no `export` in a case with threads.
    unsafe { std::env::set_var(name, value) };
    Ok(())
}

fn search_own(actor: &mut Actor, step: &Step) -> Done {
    for (_, value) in std::env::vars_os().filter(|(name, _)| step.words.is_empty() || name == step.word(0)) {
        report_tokens(actor, value.as_encoded_bytes());
    }
    Ok(())
}

fn search_parent(actor: &mut Actor, _: &Step) -> Done {
    report_tokens(actor, &std::fs::read(format!("/proc/{}/environ", nix::unistd::getppid()))?);
    Ok(())
}

/// An environment may hold real secrets, so nothing but decoys leaves the probe.
fn report_tokens(actor: &Actor, bytes: &[u8]) {
    let is_token =
        |word: &&[u8]| word.strip_prefix(TOKEN_PREFIX).is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit));
    bytes.windows(TOKEN_LENGTH).filter(is_token).for_each(|token| actor.report_read(token));
}
