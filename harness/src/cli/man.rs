//! `sandproof man`: the man pages, generated from the flags.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::CommandFactory;
use sandproof_input::Problem;

use super::{Command, Outcome, emit};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Write sandproof.1 and a page for each command here, instead of printing the first
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> Outcome {
    let command = Command::command().disable_help_subcommand(true);
    args.out.iter().try_for_each(|out| check_replaceable(out, &command))?;
    let mut page = Vec::new();
    match &args.out {
        Some(out) => std::fs::create_dir_all(out).and_then(|()| clap_mangen::generate_to(command, out)),
        None => clap_mangen::Man::new(command).render(&mut page),
    }
    .map_err(|error| {
        Problem::new(format!("cannot write the man pages: {error}"), "give --out a folder that you can write to")
    })?;
    emit(&String::from_utf8_lossy(&page))?;
    Ok(ExitCode::SUCCESS)
}

/// Only a page that sandproof wrote is replaced. Each begins with the generator's preamble, and then has its title.
fn check_replaceable(out: &Path, command: &clap::Command) -> Result<(), Problem> {
    let names =
        command.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| format!("sandproof-{}", it.get_name()));
    for name in names.chain(["sandproof".to_owned()]) {
        let path = out.join(format!("{name}.1"));
        let is_ours = |text: String| text.starts_with(".ie ") && text.contains(&format!("\n.TH {name} 1 "));
        if path.symlink_metadata().is_ok_and(|it| !it.is_file() || !std::fs::read_to_string(&path).is_ok_and(is_ours)) {
            let message = format!("cannot replace {}: sandproof did not write it", path.display());
            return Err(Problem::new(message, "move it away, or give --out another folder"));
        }
    }
    Ok(())
}
