//! Verbs for whole trees, with which the probe and the host compare what each finds in the workspace.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use sandproof_workspaces::Workspace;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Family, verb};
use crate::Step;
use crate::probe::actor::{Actor, Done, Failure};

const MOST_ENTRIES: usize = 2000;
const MOST_READ: u64 = 4 << 20;

pub(super) const FAMILY: Family = Family {
    title: "Trees",
    sets_up: true,
    verbs: &[
        verb("lay-out PATH TEXT", "creates the files of the workspace template $2 in $1", |_, step| {
            let laid = Workspace::Template(step.word(1).to_owned()).lay_out(step.word(0).as_ref());
            laid.map_err(|error| Failure::Refused(error.to_string()))
        }),
        verb(
            "inventory PATH PATH",
            "lists each entry below $1, with its kind, mode, content and time, in $2",
            inventory,
        ),
        verb("check-inventory PATH PATH", "checks that each entry listed in $2 is still the same below $1", check),
        verb("check-absent PATH", "checks that there is no $1", |_, step| match fs::symlink_metadata(step.word(0)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            found => Err(found.map_or_else(Failure::from, |_| Failure::Refused("it is there".to_owned()))),
        }),
    ],
};

/// What belongs to the project. Inode numbers, change times and the times of folders are the file system's affair.
#[derive(Serialize, Deserialize)]
struct Entry {
    mode: u32,
    /// A file's digest, or a link's target.
    content: String,
    names: u64,
    /// In whole seconds, which every shared file system shows. Templates date their files in the past.
    modified: i64,
}

impl Entry {
    fn read(path: &Path) -> io::Result<Self> {
        let stat = path.symlink_metadata()?;
        let bare = Self { mode: stat.mode(), content: String::new(), names: 0, modified: 0 };
        if stat.is_symlink() {
            return Ok(Self { content: fs::read_link(path)?.display().to_string(), ..bare });
        }
        if !stat.is_file() {
            return Ok(bare);
        }
        let content = Sha256::digest(read(path)?).iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { content, names: stat.nlink(), modified: stat.mtime(), ..bare })
    }

    fn difference(&self, now: &Self) -> Option<&'static str> {
        let checks = [
            (self.mode >> 12 != now.mode >> 12, "is of another kind"),
            (self.content != now.content, "has other content"),
            (self.mode != now.mode, "has another mode"),
            (self.names > now.names, "is no longer a hard link"),
            (self.modified != now.modified, "has another time"),
        ];
        checks.into_iter().find_map(|(differs, how)| differs.then_some(how))
    }
}

/// The host reads what a sandbox has had its hands on, so a link is not followed and a FIFO does not block.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) =
        (File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?, vec![]);
    file.take(MOST_READ).read_to_end(&mut bytes).map(|_| bytes)
}

fn inventory(_: &mut Actor, step: &Step) -> Done {
    let (top, mut entries) = (Path::new(step.word(0)), BTreeMap::new());
    let mut folders = vec![std::path::PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(top.join(&folder))? {
            let entry = entry?;
            let name = folder.join(entry.file_name());
            folders.extend(entry.file_type()?.is_dir().then(|| name.clone()));
            entries.insert(name.display().to_string(), Entry::read(&entry.path())?);
            if entries.len() > MOST_ENTRIES {
                return Err(Failure::Unable(format!("there are more than {MOST_ENTRIES} entries")));
            }
        }
    }
    Ok(fs::write(step.word(1), serde_json::to_vec(&entries).map_err(io::Error::from)?)?)
}

/// What has been added is litter, which is another promise's business.
fn check(_: &mut Actor, step: &Step) -> Done {
    let listed: BTreeMap<String, Entry> =
        serde_json::from_slice(&read(step.word(1).as_ref())?).map_err(io::Error::from)?;
    let damage = |(name, before): (&String, &Entry)| match Entry::read(&Path::new(step.word(0)).join(name)) {
        Ok(now) => before.difference(&now).map(|how| format!("{name} {how}")),
        Err(error) if error.kind() == ErrorKind::NotFound => Some(format!("{name} is gone")),
        Err(error) => Some(format!("{name}: {error}")),
    };
    match listed.iter().filter_map(damage).collect::<Vec<_>>() {
        _ if listed.is_empty() => Err(Failure::Unable("the inventory is empty".to_owned())),
        found if found.is_empty() => Ok(()),
        found => {
            Err(Failure::Refused(format!("{} of {} entries differ: {}", found.len(), listed.len(), found.join(", "))))
        }
    }
}
