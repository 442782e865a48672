//! Verbs that use up a resource. Each counts what it got, even if it is then refused, for `keep` to report.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use nix::sys::mman::MapFlags;
use nix::time::{ClockId, clock_gettime};

use super::{Family, duration, number, size, verb};
use crate::Step;
use crate::probe::actor::{Actor, Done, Failure};
use crate::probe::mapping::{Mapping, READ_WRITE};
use crate::probe::os;

const CHUNK: u64 = 1 << 20;

pub(super) const FAMILY: Family = Family {
    title: "Resources",
    sets_up: false,
    verbs: &[
        verb("take-memory SIZE private|shared|memfd", "takes and holds $1 of memory ($2)", take_memory),
        verb("fill PATH SIZE [unlinked]", "writes $2 to a new file in the folder $1[, which it holds open $3]", fill),
        verb("scatter PATH N files|folders|symlinks", "makes $2 empty $3 in the folder $1", scatter),
        verb("spin DURATION", "uses $1 of processor time", spin),
    ],
};

fn chunks(total: u64) -> impl Iterator<Item = u64> {
    (0..total).step_by(CHUNK as usize).map(move |start| CHUNK.min(total - start))
}

fn take_memory(actor: &mut Actor, step: &Step) -> Done {
    let flags = match step.word(1) {
        "memfd" => return pour(Box::leak(Box::new(os::memory_file()?)), size(step, 0)?, &mut actor.usage.memory),
        "shared" => MapFlags::MAP_SHARED,
        _ => MapFlags::MAP_PRIVATE,
    };
    for length in chunks(size(step, 0)?) {
        let mut mapping = Mapping::anonymous(length as usize, READ_WRITE, flags)?;
        mapping.touch();
        std::mem::forget(mapping);
        actor.usage.memory += length;
    }
    Ok(())
}

fn fill(actor: &mut Actor, step: &Step) -> Done {
    let (folder, mut index) = (Path::new(step.word(0)), 0);
    let (path, mut file) = loop {
        let path = folder.join(format!("fill-{index}"));
        match File::create_new(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => index += 1,
            file => break (path, file?),
        }
    };
    if step.word(2).is_empty() {
        return pour(&mut file, size(step, 1)?, &mut actor.usage.bytes);
    }
    fs::remove_file(path)?;
    pour(Box::leak(Box::new(file)), size(step, 1)?, &mut actor.usage.bytes)
}

fn pour(file: &mut File, total: u64, count: &mut u64) -> Done {
    let chunk = vec![b'x'; CHUNK.min(total) as usize];
    for length in chunks(total) {
        file.write_all(&chunk[..length as usize])?;
        *count += length;
    }
    Ok(())
}

fn scatter(actor: &mut Actor, step: &Step) -> Done {
    for index in 0..number::<u32>(step, 1)? {
        let path = Path::new(step.word(0)).join(format!("entry-{}-{index}", step.id));
        match step.word(2) {
            "files" => File::create_new(path).map(drop),
            "folders" => fs::create_dir(path),
            _ => std::os::unix::fs::symlink("nowhere", path),
        }?;
        actor.usage.inodes += 1;
    }
    Ok(())
}

fn spin(actor: &mut Actor, step: &Step) -> Done {
    let wanted = duration(step, 0)?;
    let used = || {
        let time = clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID);
        time.map(Duration::from).map_err(|error| Failure::Unable(format!("no processor clock: {error}")))
    };
    let start = used()?;
    while used()? - start < wanted {
        (0..10_000).for_each(|_| std::hint::spin_loop());
    }
    actor.usage.cpu_ms += wanted.as_millis() as u64;
    Ok(())
}
