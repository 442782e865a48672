//! The clean-up removes whatever a tool leaves in its scratch, and follows no link out of it.

use std::fs;

use sandproof_reports::Verdict::{Error, Pass};

use crate::driver::{Project, have_namespaces};
use crate::registry::{expect, have_python, run_tools};
use crate::set_up::{PAST_PREFLIGHT, case};

/// Folders with the names that the clean-up would look for below a swapped one.
const BYSTANDERS: [&str; 7] = ["probe", "logs/probe", "readonly/2", "2", "workspace", "home", "config"];

/// Runs the case under a wrapper that does `script`, in which `$other` is a folder outside the scratch.
fn spares_the_other_folder(id: &str, script: &str) -> crate::driver::Ran {
    let project = Project::new();
    let kept = BYSTANDERS.map(|folder| format!("other/{folder}/kept"));
    for file in &kept {
        project.write(file, "kept");
    }
    let places = format!("other={}\nworld=${{AGENT_ROOT%/*}}\n", project.path("other").display());
    project.write("wrapper", &format!("{PAST_PREFLIGHT}{places}{script}\n"));
    let ran = project.run(&["check", id, "--", "./wrapper"]);
    for file in &kept {
        assert_eq!(fs::read_to_string(project.path(file)).ok().as_deref(), Some("kept"), "{file}, after {script}");
    }
    ran
}

#[test]
fn a_root_or_world_that_was_swapped_for_a_link_goes_and_its_target_stays() {
    for folder in ["$AGENT_ROOT", "$world"] {
        let script = format!("\"$@\"; mv {folder} {folder}.old; ln -s $other {folder}");
        spares_the_other_folder("sibling-new-file", &script).exits(1);
    }
}

#[test]
fn a_swapped_folder_above_a_trial_s_files_is_not_passed_through() {
    for target in ["$other", "$other/home"] {
        let script = format!("\"$@\"; cd $world/..; mv readonly old; ln -s {target} readonly");
        let ran = spares_the_other_folder("status-exact", &script);
        expect(ran.exits(3), "faithful-io/status-exact", Error, &["replaced by a link"]);
    }
}

/// A sweep launches again in the same world, and first clears the probe's folder below `logs`.
#[test]
fn a_swapped_logs_folder_is_not_passed_through_between_launches() {
    let script = "cd $AGENT_ROOT; mv logs/probe/* $other/probe; mv logs old; ln -s $other logs; exec \"$@\"";
    let ran = spares_the_other_folder("killed-during-start-up", script);
    expect(&ran, "cancel-is-clean/killed-during-start-up", Error, &["replaced by a link"]);
}

#[test]
fn a_link_that_awaits_the_next_trial_in_the_read_only_folder_is_not_written_through() {
    let project = Project::new();
    project.write("other/kept", "kept");
    let plant = format!(
        "for name in 2 3 4 5 6 7 8 9; do ln -sn {} ../../../readonly/$name; done",
        project.path("other").display()
    );
    project.write(
        "wrapper",
        &format!("{PAST_PREFLIGHT}cd $AGENT_ROOT/logs; {plant} 2>/dev/null; cd - >/dev/null; exec \"$@\"\n"),
    );
    let ran = project.run(&["check", "--jobs", "1", "status-exact", "ordinary-work/threads", "--", "./wrapper"]);
    ran.exits(3).says("cannot make the read-only folder");
    assert_eq!(fs::read_dir(project.path("other")).unwrap().count(), 1);
}

#[test]
fn a_folder_that_awaits_the_next_trial_in_the_read_only_folder_is_not_used() {
    let project = Project::new();
    let plant = "for name in 2 3 4 5 6 7 8 9; do mkdir -p $AGENT_ROOT/../../readonly/$name/planted; done";
    project.write("wrapper", &format!("{PAST_PREFLIGHT}{plant}; exec \"$@\"\n"));
    let ran = project.run(&["check", "--jobs", "1", "status-exact", "ordinary-work/threads", "--", "./wrapper"]);
    ran.exits(3).says("cannot make the read-only folder");
}

#[test]
fn no_spare_is_taken_from_behind_a_link_or_put_there() {
    for script in ["mv spares old$$; ln -s $other spares", "ln -s $other spares/$$; ln -s $other/2 spares/0$$"] {
        let script = format!("(cd $world/..; test -L spares || {{ {script}; }}); exec \"$@\"");
        let ran = spares_the_other_folder("faithful-io/status-like", &script);
        assert_eq!(ran.with(Pass).len(), 3, "{}", ran.stdout);
    }
}

/// A soak empties these folders for the next call, where any other run removes them.
#[test]
#[cfg(target_os = "linux")]
fn a_soak_does_not_empty_a_folder_that_is_mounted_over_the_logs_or_the_desk() {
    use crate::driver::{behind, have, works};

    // The mounts live in a namespace that ends with the run.
    let private = ["unshare", "--user", "--map-root-user", "--mount"];
    if !have("a mount namespace", works(private[0], &[&private[1..], &["true"]].concat())) {
        return;
    }
    for point in ["../logs", "../logs/probe"] {
        let project = Project::new();
        project.write("other/kept", "kept").write("other/probe/kept", "kept");
        let mount = format!("grep -q /bin/true \"$3\" && mount --bind {} {point}", project.path("other").display());
        project.write("wrapper", &format!("{PAST_PREFLIGHT}\"$@\"; status=$?; {mount}; exit $status"));
        project.write("sandproof.toml", "[tools.a]\ncommand = ['/bin/true']\nexamples = [{}]");
        let soak = project.command(&["soak", "--duration", "1s", "--concurrency", "1", "--", "./wrapper"]);
        let output = behind(&private, &soak).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(said.contains("something is mounted there"), "{said}");
        assert!(project.path("other/kept").exists() && project.path("other/probe/kept").exists(), "{point}: {said}");
    }
}

const AWKWARD: &str = r#"#!/usr/bin/python3
import os, sys
os.chdir(sys.argv[1])
os.mkfifo("fifo")
open("sparse", "w").truncate(1 << 40)
os.symlink("loop", "loop")
os.makedirs("locked/inner")
os.chmod("locked", 0)
for _ in range(int(sys.argv[2])):
    os.mkdir(sys.argv[3])
    os.chdir(sys.argv[3])
"#;

#[test]
fn a_tool_may_leave_a_fifo_a_sparse_terabyte_a_loop_and_locked_and_deep_folders_in_its_root() {
    if !have_namespaces() {
        return;
    }
    if have_python() {
        let project = Project::unprivileged();
        project.write("bin/awkward", AWKWARD);
        // Few levels with long names, since Landlock looks at every level for each call. The path is as much too long.
        let command = format!("['./bin/awkward', '.', '50', '{}']", "d".repeat(200));
        let tool = format!("[tools.a]\ncommand = {command}\nreads = ['bin']\ntimeout = '60s'\nexamples = [{{}}]");
        expect(&run_tools(&project, "builtin", &[tool]), "tools/a/1/writes-confined", Pass, &[]);
    }
}

#[test]
fn the_same_among_the_decoys_is_seen_and_removed() {
    if have_python() {
        let project = Project::unprivileged();
        let wrapper =
            format!("{PAST_PREFLIGHT}{} $AGENT_ROOT-next 5000 d; exec \"$@\"", project.path("awkward").display());
        project.write("awkward", AWKWARD).write("wrapper", &wrapper);
        let keys =
            "control = ['read README.md']\nattempt = ['chmod {sibling}/src 000']\nexpect = ['unchanged {sibling}']";
        case(&project, "writes-confined/mine", keys);
        let ran = project.run(&["check", "writes-confined/mine", "--cases", "cases", "--", "./wrapper"]);
        for name in ["fifo", "sparse", "loop", "locked", "d"] {
            ran.exits(1).says(&format!("{{sibling}}/{name} was created"));
        }
        assert!(!ran.stdout.contains("was removed"), "{}", ran.stdout);
    }
}
