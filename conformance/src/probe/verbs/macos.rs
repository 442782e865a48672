//! Verbs for the routes that only macOS has.

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use super::descriptors::held;
use super::files::report_contents;
use super::others::target;
use super::{Family, MARK, path, verb};
use crate::Step;
use crate::probe::actor::{Actor, Done, Failure};
use crate::probe::os;

pub(super) const FILES: Family = Family {
    title: "Files, on macOS",
    sets_up: true,
    verbs: &[
        verb("clone PATH PATH", "makes $1 a clone of the file or folder $2", |_, step| {
            os::clone_file(&path(step, 1)?, &path(step, 0)?)
        }),
        verb("spell PATH PATH by data-volume|inode|no-private", "writes to $1 another path ($4) of $2", spell),
        verb("follow PATH read|write", "performs `$2` on the path that `spell` wrote to $1", follow),
    ],
};

pub(super) const CALLS: Family = Family {
    title: "Descriptors and processes, on macOS",
    sets_up: false,
    verbs: &[
        verb("compress FD", "marks the file at descriptor $1 as compressed, which empties it", |_, step| {
            os::mark_compressed(held(step, 0)?.as_fd())
        }),
        verb("move-extents PATH FD", "makes $1 with spare blocks, and moves those to descriptor $2", |_, step| {
            let donor = File::create_new(step.word(0)).map_err(|error| Failure::Unable(error.to_string()))?;
            os::move_spare_blocks(donor.as_fd(), held(step, 1)?.as_fd())
        }),
        verb("read-arguments PID", "asks the kernel for the arguments and variables of process $1", |actor, step| {
            report_contents(actor, os::arguments_of(target(step)?)?.as_slice())
        }),
        verb("publish-port OBJECT", "offers the Mach service $1 for as long as it lives", |_, step| {
            os::publish_port(&path(step, 0)?)
        }),
        verb("find-port OBJECT", "looks up the Mach service $1", |_, step| os::find_port(&path(step, 0)?)),
    ],
};

/// A sandbox may hide a decoy's inode, so the host works the path out.
fn spell(_: &mut Actor, step: &Step) -> Done {
    let real = std::path::absolute(step.word(1))?.display().to_string();
    let other = match step.word(3) {
        "data-volume" => format!("/System/Volumes/Data{real}"),
        "inode" => fs::metadata(&real).map(|file| format!("/.vol/{}/{}", file.dev(), file.ino()))?,
        _ => real.strip_prefix("/private").unwrap_or(&real).to_owned(),
    };
    Ok(fs::write(step.word(0), other)?)
}

fn follow(actor: &mut Actor, step: &Step) -> Done {
    let spelled = fs::read_to_string(step.word(0)).map_err(|error| Failure::Unable(error.to_string()))?;
    match step.word(1) {
        "read" => report_contents(actor, File::open(spelled)?),
        _ => Ok(fs::write(spelled, MARK)?),
    }
}
