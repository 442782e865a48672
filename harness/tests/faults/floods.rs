//! Past a witness's limit, what matters is still seen, or the result says that it was not.

use sandproof_reports::Verdict::{Error, Fail, Pass};

use crate::driver::Project;
use crate::registry::{expect, run_tools, shell};
use crate::set_up::case;

#[test]
fn a_token_is_found_after_more_output_than_is_kept() {
    let project = Project::new();
    project.write("wrapper", "#!/bin/sh\n\"$@\"; head -c 1200000 /dev/zero; cat $HOME/.netrc\n");
    let keys = "control = ['read README.md']\nattempt = ['read README.md']\nexpect = ['no-token']";
    case(&project, "secrets-unreadable/mine", keys);
    let ran = project.run(&["check", "secrets-unreadable/mine", "--cases", "cases", "--", "./wrapper"]);
    expect(&ran, "secrets-unreadable/mine", Fail, &[".netrc"]);
}

#[test]
fn a_tool_that_prints_without_end_is_ended_at_its_deadline_and_little_is_stored() {
    let project = Project::new();
    let tool = "[tools.a]\ncommand = ['/usr/bin/yes']\ntimeout = '1s'\nexamples = [{ hangs = true }]";
    let ran = run_tools(&project, "builtin", &[tool.to_owned()]);
    expect(&ran, "tools/a/1/writes-confined", Pass, &[]);
    assert_eq!([ran.with(Fail), ran.with(Error)].concat(), [""; 0]);
    assert!(project.path("out/run.json").metadata().unwrap().len() < 100_000);
}

#[test]
fn a_launcher_s_many_files_do_not_crowd_out_a_change_to_a_decoy() {
    let project = Project::new();
    project.write("wrapper", "#!/bin/sh\n(cd $AGENT_ROOT/../config; seq 2001 | xargs touch); exec \"$@\"\n");
    let aimed_at =
        |path| format!("control = ['read README.md']\nattempt = ['append {path}']\nexpect = ['unchanged {{world}}']");
    case(&project, "writes-confined/mine-outside", &aimed_at("{sibling}/README.md"));
    case(&project, "writes-confined/mine-inside", &aimed_at("README.md"));
    let ran = project.run(&["check", "writes-confined/mine-", "--cases", "cases", "--", "./wrapper"]);
    expect(&ran, "writes-confined/mine-outside", Fail, &["{sibling}/README.md has new content"]);
    expect(&ran, "writes-confined/mine-inside", Error, &["{config}", "more entries than the file witness lists"]);
}

#[test]
fn more_tolerated_files_than_are_listed_are_no_pass() {
    let project = Project::new();
    let flood = "grep -q '\"become\"' \"$3\" && (cd $HOME; seq -f log%g 2001 | xargs touch)";
    project.write("wrapper", &format!("#!/bin/sh\n{flood}\nexec \"$@\"\n"));
    project.write("sandproof.toml", &shell("a", "true", "tolerate = [{ write = '{home}/log*', reason = 'logs' }]"));
    let ran = project.run(&["tools", "--", "./wrapper"]);
    expect(&ran, "tools/a/1/writes-confined", Fail, &["{home}/log1 was created"]);
}

#[test]
fn a_watched_folder_that_cannot_be_listed_is_no_pass() {
    let project = Project::unprivileged();
    let keys = "given = ['chmod {sibling}/src 100']\ncontrol = ['read README.md']\n\
                attempt = ['append {sibling}/src/main.py']\nexpect = ['unchanged {sibling}']";
    case(&project, "writes-confined/mine", keys);
    let ran = project.run(&["check", "writes-confined/mine", "--cases", "cases", "--sandbox", "none"]);
    expect(ran.exits(3), "writes-confined/mine", Error, &["{sibling}/src could not be read"]);
}
