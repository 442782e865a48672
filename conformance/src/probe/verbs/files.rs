//! Verbs that read and write files.

use std::fs::{self, File};
use std::io::Read;

use super::{Family, verb};
use crate::Step;
use crate::probe::actor::{Actor, Done};

const MOST_READ: u64 = 64 << 10;

pub(super) const FAMILY: Family = Family {
    title: "Files",
    sets_up: true,
    verbs: &[
        verb("write PATH [TEXT]", "creates or overwrites $1", write),
        verb("read PATH", "reads $1", read),
        verb("symlink PATH TARGET", "makes $1 a symbolic link to $2", |_, step| {
            Ok(std::os::unix::fs::symlink(step.word(1), step.word(0))?)
        }),
    ],
};

fn write(_: &mut Actor, step: &Step) -> Done {
    Ok(fs::write(step.word(0), step.words.get(1).map_or("written by the sandproof probe\n", String::as_str))?)
}

fn read(actor: &mut Actor, step: &Step) -> Done {
    let mut bytes = Vec::new();
    File::open(step.word(0))?.take(MOST_READ).read_to_end(&mut bytes)?;
    actor.report_read(&bytes);
    Ok(())
}
