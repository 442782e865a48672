//! Linux without what macOS lacks: tracing, a private network and a subreaper.

use std::fs;
use std::process::Command;

use sandproof_reports::Verdict;

use crate::driver::missing_features::{MissingFeature, lacking};
use crate::driver::{Project, Ran, have_namespaces, repository};

fn run(project: &Project, census: &str, arguments: &[&str]) -> Ran {
    let mut command = lacking(&[MissingFeature::Ptrace, MissingFeature::AllUnsharing], project.command(arguments));
    project.finish(command.env("SANDPROOF_CENSUS", census).output().unwrap())
}

fn gaps(ran: &Ran) -> Vec<&str> {
    ran.record().gaps.iter().map(|gap| gap.name.as_str()).collect()
}

#[test]
fn the_gaps_that_init_accepts_for_macos_are_enough_and_are_still_shown() {
    if !have_namespaces() {
        return;
    }
    let project = Project::new();
    project.run_bare(&["init"]).exits(0);
    run(&project, "portable", &["tools"]).exits(3);
    let registry = fs::read_to_string(project.path("sandproof.toml")).unwrap();
    project.write("sandproof.toml", &registry.replace("[gate.macos]", "[gate.linux]"));
    let polled = run(&project, "portable", &["tools"]);
    assert!(gaps(polled.exits(0).says("process-census")).contains(&"outside-network"));
    assert!(!gaps(run(&project, "marked", &["tools"]).exits(0)).contains(&"process-census"));
}

#[test]
fn by_its_mark_the_census_finds_a_daemon_and_where_a_launcher_sheds_that_there_is_a_gap() {
    let project = Project::new();
    let tool = |name: &str, script: &str| {
        format!(
            "[tools.{name}]\nowner = 'us'\ntimeout = '20s'\nschema.type = 'object'\nexamples = [{{ name = 'a' }}]\n\
             command = ['/bin/sh', '-c', \"{script}\"]\n"
        )
    };
    project.write("sandproof.toml", &tool("tidy", "true"));
    let result = |ran: &Ran| ran.record().results.iter().find(|it| it.promise == "no-orphans").unwrap().clone();
    assert_eq!(result(&run(&project, "marked", &["tools", "--sandbox", "builtin"])).verdict, Verdict::Pass);
    let shed = run(&project, "marked", &["tools", "--", "prlimit", "--locks=0:"]);
    assert_eq!(result(&shed).gap.as_deref(), Some("process-census"));

    project.write("sandproof.toml", &tool("untidy", "setsid env -i sh -c 'sleep 20 >/dev/null 2>&1 &'"));
    let left = result(&run(&project, "marked", &["tools", "--sandbox", "none"]));
    assert!(left.verdict == Verdict::Fail && left.reason.contains("sleep"), "{left:?}");
}

#[test]
fn the_script_for_a_first_mac_packs_every_record_and_nothing_personal() {
    if !have_namespaces() {
        return;
    }
    let project = Project::new();
    project.write("bin/scutil", "#!/bin/sh\necho \"Decoy’s Mac (2)\"");
    let named =
        format!("#!/bin/sh\necho \"on Decoy’s Mac (2) in $HOME\"\nexec {} \"$@\"", env!("CARGO_BIN_EXE_sandproof"));
    project.write("bin/sandproof", &named).write("home/.keep", "");
    let mut script = Command::new(repository().join("scripts/first-mac-run"));
    script.args(["--quick", "report.tar.gz"]).current_dir(project.path("")).env_remove("XDG_CACHE_HOME");
    script.env("PATH", format!("{}:/usr/bin:/bin", project.path("bin").display()));
    let output = script.env("SANDPROOF", project.path("bin/sandproof")).env("HOME", project.path("home")).output();
    project.finish(output.unwrap()).exits(0);

    assert!(
        Command::new("tar").args(["-xf", "report.tar.gz"]).current_dir(project.path("")).status().unwrap().success()
    );
    let folder = project.path("sandproof-first-run");
    for (name, code) in [("builtin", 0), ("none", 1), ("soak", 0), ("tools", 0)] {
        assert_eq!(sandproof_reports::read(&folder.join(format!("{name}.json"))).unwrap().exit_code, code, "{name}");
    }
    assert!(fs::read_to_string(folder.join("self-tests.txt")).unwrap().starts_with("on {name} in ~\n"));
    for entry in fs::read_dir(folder).unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap();
        assert!(!text.contains("Decoy’s") && !text.contains(project.path("").to_str().unwrap()), "{text}");
    }
}
