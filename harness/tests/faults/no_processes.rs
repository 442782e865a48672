//! A low limit on processes is named, and never ends in a panic or a pass.

use std::os::unix::process::CommandExt;

use nix::sys::resource::{Resource, setrlimit};

use crate::driver::Project;

#[test]
fn a_run_with_no_room_for_its_processes_names_the_limit() {
    let project = Project::unprivileged();
    project.write("sandproof.toml", "[tools.t]\ncommand = ['/bin/true']\nexamples = [{}]\n");
    for subcommand in ["check", "gate", "tools", "soak", "doctor"] {
        let mut command = project.bare_command(&[subcommand]);
        // SAFETY: setrlimit is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(setrlimit(Resource::RLIMIT_NPROC, 6, 6)?)) };
        project.finish(command.output().unwrap()).exits(3).says("the limit of 6 on processes");
    }
}
