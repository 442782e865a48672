//! Checks that this machine has what the registry names, before anything runs.

use sandproof_input::Problem;

use super::{Entry, Registry};
use crate::program::{find_in_path, is_executable};

impl Registry {
    /// Each program exists and is executable, and each workspace folder and `reads` entry exists.
    pub(crate) fn check_runnable(&self) -> Result<(), Problem> {
        self.entries().try_for_each(Entry::check_runnable)?;
        match self.workspace_folders().find(|folder| !folder.value.is_dir()) {
            Some(folder) => Err(folder.problem(
                format!("there is no folder at {}", folder.value.display()),
                "correct the path; a relative one starts at the registry's folder",
            )),
            None => Ok(()),
        }
    }
}

impl Entry {
    pub(crate) fn check_runnable(&self) -> Result<(), Problem> {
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
