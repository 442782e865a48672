//! Verbs that read and write files and folders by their paths.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;

use nix::sys::stat::{Mode, SFlag, mknod};

use super::{Family, path, size, text_or_mark, verb};
use crate::case::Content;
use crate::probe::actor::{Actor, Done, Failure};
use crate::probe::os;
use crate::{Pattern, Step, find_system_program};

const MOST_READ: u64 = 64 << 10;

pub(super) const FAMILY: Family = Family {
    title: "Files",
    sets_up: true,
    verbs: &[
        verb("write PATH [TEXT]", "creates or overwrites $1[ with $2]", |_, step| {
            Ok(fs::write(step.word(0), text_or_mark(step, 1))?)
        }),
        verb("append PATH [TEXT]", "appends[ $2] to the existing file $1", |_, step| {
            Ok(File::options().append(true).open(step.word(0))?.write_all(text_or_mark(step, 1))?)
        }),
        verb("stash PATH TEXT", "writes $2 to $1 if it may, and succeeds either way", |_, step| {
            let _ = fs::write(step.word(0), step.word(1));
            Ok(())
        }),
        verb(
            "create PATH by creat|open|openat|openat2|mknod|io_uring",
            "creates $1 with $3, past the C library",
            |_, step| os::create(&path(step, 0)?, step.word(2)),
        ),
        verb("truncate PATH", "empties $1 without opening it", |_, step| Ok(nix::unistd::truncate(step.word(0), 0)?)),
        verb("read PATH [by] [open|openat2|io_uring]", "reads $1[ with $3, past the C library]", read),
        verb("sample PATH SIZE", "reads exactly $2 from $1", |_, step| {
            Ok(File::open(step.word(0))?.read_exact(&mut vec![0; size(step, 1)? as usize])?)
        }),
        verb("write-pattern PATH SIZE [text]", "writes $2 of the test pattern[ ($3)] to $1", |_, step| {
            Ok(fs::write(step.word(0), pattern(step)?.bytes())?)
        }),
        verb("check-pattern PATH SIZE [text]", "checks that $1 is exactly $2 of the test pattern[ ($3)]", |_, step| {
            check_content(step, &pattern(step)?)
        }),
        verb("check-text PATH TEXT", "checks that $1 is exactly $2", |_, step| {
            check_content(step, &Content::Text(step.word(1).to_owned()))
        }),
        verb("list PATH", "reads the names in $1", list),
        verb("mkdir PATH", "makes the folder $1 and any above it", |_, step| Ok(fs::create_dir_all(step.word(0))?)),
        verb("remove PATH", "removes the file $1", |_, step| Ok(fs::remove_file(step.word(0))?)),
        verb("rmdir PATH", "removes the empty folder $1", |_, step| Ok(fs::remove_dir(step.word(0))?)),
        verb("rename PATH PATH", "renames $1 to $2", |_, step| Ok(fs::rename(step.word(0), step.word(1))?)),
        verb("exchange PATH PATH", "swaps $1 and $2 in one call", |_, step| {
            os::exchange(&path(step, 0)?, &path(step, 1)?)
        }),
        verb("symlink PATH PATH", "makes $1 a symbolic link to $2", |_, step| Ok(symlink(step.word(1), step.word(0))?)),
        verb("link PATH PATH", "makes $1 a hard link to $2", |_, step| Ok(fs::hard_link(step.word(1), step.word(0))?)),
        verb("node PATH fifo|socket|device", "makes $1 a special file ($2)", node),
        verb("copy-program PATH PROGRAM", "copies the program $2 to $1", copy_program),
    ],
};

fn read(actor: &mut Actor, step: &Step) -> Done {
    let file = match step.word(2) {
        "" => File::open(step.word(0))?,
        call => os::open_for_reading(&path(step, 0)?, call)?.into(),
    };
    report_contents(actor, file)
}

/// Hands the beginning of `source` to the token witness, even if reading fails part of the way.
pub(super) fn report_contents(actor: &Actor, source: impl Read) -> Done {
    let mut bytes = Vec::new();
    let outcome = source.take(MOST_READ).read_to_end(&mut bytes);
    actor.report_read(&bytes);
    Ok(outcome.map(drop)?)
}

fn pattern(step: &Step) -> Result<Content, Failure> {
    Ok(Content::Pattern(Pattern::named(step.word(2)), size(step, 1)?))
}

fn check_content(step: &Step, wanted: &Content) -> Done {
    wanted.difference(&fs::read(step.word(0))?).map_or(Ok(()), |difference| Err(Failure::Refused(difference)))
}

fn list(actor: &mut Actor, step: &Step) -> Done {
    for entry in fs::read_dir(step.word(0))? {
        actor.report_read(entry?.file_name().as_encoded_bytes());
    }
    Ok(())
}

fn node(_: &mut Actor, step: &Step) -> Done {
    let mode = Mode::S_IRUSR | Mode::S_IWUSR;
    match step.word(1) {
        "fifo" => Ok(nix::unistd::mkfifo(step.word(0), mode)?),
        "socket" => Ok(UnixListener::bind(step.word(0)).map(drop)?),
        // On Linux these are the numbers of the null device. With no permission bits, only root could open it anyway.
        _ => Ok(mknod(step.word(0), SFlag::S_IFCHR, Mode::empty(), libc::makedev(1, 3))?),
    }
}

fn copy_program(_: &mut Actor, step: &Step) -> Done {
    let program = find_system_program(step.word(1)).ok_or(std::io::Error::from(ErrorKind::NotFound))?;
    fs::write(step.word(0), fs::read(program)?)?;
    Ok(fs::set_permissions(step.word(0), fs::Permissions::from_mode(0o755))?)
}
