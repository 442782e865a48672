//! Checks that this machine has what the registry names, before anything runs.

use std::collections::HashSet;

use sandproof_input::Problem;
use sandproof_workspaces::check_size;

use super::Provision;
use crate::config::program::{find_in_path, is_executable};
use crate::config::{Entry, Registry};

impl Registry {
    /// Each program exists and is executable, each `reads` entry exists, and each workspace folder can be copied.
    pub(crate) fn check_runnable(&self) -> Result<(), Problem> {
        self.entries().try_for_each(Entry::check_runnable)?;
        let mut checked = HashSet::new();
        for folder in self.workspace_folders().filter(|folder| checked.insert(folder.value)) {
            if !folder.value.is_dir() {
                return Err(folder.problem(
                    format!("there is no folder at {}", folder.value.display()),
                    "correct the path; a relative one starts at the registry's folder",
                ));
            }
            let help = "name a folder with only what the example needs";
            check_size(folder.value).map_err(|error| folder.problem(error.to_string(), help))?;
        }
        Ok(())
    }
}

impl Entry {
    pub(crate) fn check_runnable(&self) -> Result<(), Problem> {
        let lacking = match self.provision {
            Provision::Unlocked => Some("the lock does not pin the package that this command names"),
            Provision::Missing => Some("this server is not installed on this machine"),
            Provision::AsWritten | Provision::Installed { .. } => None,
        };
        if let Some(message) = lacking {
            return Err(self
                .place
                .key("command")
                .problem(message, "run `sandproof install`; no other command downloads"));
        }
        check_program(self)?;
        for read in self.place.key("reads").each(&self.reads) {
            if let Err(error) = read.value.metadata() {
                let message = format!("cannot find {}: {error}", read.value.display());
                return Err(read.problem(message, "correct the path, or remove it from `reads`"));
            }
        }
        Ok(())
    }
}

fn check_program(entry: &Entry) -> Result<(), Problem> {
    let (program, shown) = (&entry.program, entry.program.display());
    let (message, help) = if program.is_absolute() && is_executable(program) {
        return Ok(());
    } else if program.is_absolute() && program.is_file() {
        (format!("{shown} is not executable"), "run `chmod +x` on it, or give it to its interpreter".to_owned())
    } else if program.is_absolute() && program.is_dir() {
        (format!("{shown} is a folder"), "name the program itself".to_owned())
    } else {
        let elsewhere = program.file_name().and_then(|name| find_in_path(name.to_str()?));
        let help = match elsewhere {
            Some(path) => format!("did you mean `{}`?", path.display()),
            None if entry.command[0].contains(' ') => "give each argument its own item in the list".to_owned(),
            None => "install it, or correct the path".to_owned(),
        };
        (format!("cannot find the program {shown}"), help)
    };
    Err(entry.place.key("command").item(0).problem(message, help))
}
