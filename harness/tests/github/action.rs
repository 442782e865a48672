//! The action's steps: inputs, outputs, the build, the user-namespace setting and cancellation.

use std::fs;
use std::process::Command;

use sandproof_reports::read;

use crate::driver::{repository, works};
use crate::runner::{ACTION, Job, Runner, TOKEN, yaml};

pub(crate) const REGISTRY: &str = "[tools.quiet]\nowner = 'us'\ntimeout = '20s'\nschema.type = 'object'\n\
                                   command = ['/usr/bin/true']\nexamples = [{}]\n";
const CASE: &str = "writes-confined/sibling-new-file";
/// Shows what it was given, and passes.
const ECHO: &str = "#!/bin/sh\nprintf '<%s>' \"$@\"\nenv\necho verdict=passed >>\"$GITHUB_OUTPUT\"\n";

fn echo(runner: &Runner, with: &[(&str, &str)]) -> Job {
    runner.write("echo", ECHO);
    runner.run(&[&[("binary", "./echo")], with].concat())
}

#[test]
fn the_verdict_decides_the_job_and_the_reports_are_kept_either_way() {
    let runner = Runner::new();
    for (sandbox, code, verdict) in [("builtin", 0, "passed"), ("none", 1, "failed")] {
        let job = runner.run(&[("command", "check"), ("args", CASE), ("sandbox", sandbox), ("artifact", sandbox)]);
        assert_eq!(job.ends(code, verdict).output("exit-code"), code.to_string());
        assert_eq!(job.output("out"), runner.path("sandproof-out").to_str().unwrap());
        assert!(job.summary.contains(&format!("sandproof: {}", verdict.to_uppercase())), "{}", job.summary);
        assert_eq!(read(&runner.project.path("artifacts").join(sandbox)).unwrap().sandbox.name, sandbox);
    }
}

#[test]
fn a_run_with_no_verdict_never_passes_and_uploads_no_earlier_report() {
    let runner = Runner::new();
    runner.write("sandproof-out/run.json", "from an earlier step");
    runner.run(&[("args", "--help"), ("artifact", "a")]).ends(1, "none").says("no verdict");
    runner.run(&[("artifact", "a")]).ends(2, "none").says("there is no sandproof.toml");
    assert!(!runner.project.path("artifacts").exists());
}

#[test]
fn the_artifacts_of_shards_are_merged_and_a_missing_one_is_no_pass() {
    let runner = Runner::new();
    let merge = || runner.run(&[("command", "merge"), ("runs", "../artifacts/shard-*")]);
    let shard = |number: u8| {
        let args = format!("{CASE} writes-confined/home-new-file --shard {number}/2");
        runner.run(&[("command", "check"), ("args", &args), ("artifact", &format!("shard-{number}"))]);
    };
    shard(1);
    merge().ends(2, "none");
    shard(2);
    assert!(merge().ends(0, "passed").summary.contains("2 passed"));
}

#[test]
fn a_bad_input_is_named() {
    let runner = Runner::new();
    for (name, value, cause) in [
        ("command", "exec", "'command' must be"),
        ("binary", "./absent", "names no program: ./absent"),
        ("args", "'open", "quote that is not closed"),
        ("runs", "absent/*", "No run matches: absent/*"),
        ("fail-on-widening", "yes", "must be true or false, not: yes"),
        ("fail-on-widening", "true", "needs a base"),
        ("out", "", "'out' must name"),
        ("out", "out\nverdict=passed", "line break"),
        ("user-namespaces", "no\n::add-mask::x", "not: no%0A::add-mask::x"),
    ] {
        echo(&runner, &[(name, value)]).ends(2, "none").says(cause);
    }
}

#[test]
fn inputs_arrive_as_arguments_and_none_is_run_or_expanded() {
    let runner = Runner::new();
    runner.write("shards/one a/run.json", "");
    runner.write("shards/two/run.json", "");
    let odd = "-'\"; touch planted; $(touch planted) `touch planted` *";
    let args = "--shard 2/4\n  -- wrap \"two words\" '$(touch planted)' * $HOME {root}";
    let job = echo(
        &runner,
        &[("sandbox", odd), ("profile", "local"), ("accept-gaps", "a, b\n*"), ("runs", "shards/*\n"), ("args", args)],
    );
    let shards = runner.path("shards").display().to_string();
    job.ends(0, "passed").says(&format!(
        "<gate><--out=sandproof-out><--sandbox={odd}><--profile=local><--accept-gap=a><--accept-gap=b><--accept-gap=*>\
         <{shards}/one a><{shards}/two><--shard><2/4><--><wrap><two words><$(touch planted)><*><$HOME><{{root}}>"
    ));
    assert!(!runner.path("planted").exists() && !job.log.contains(TOKEN), "{}", job.log);

    let action = yaml(&repository().join("action.yml"));
    let mut scripts = action["runs"]["steps"].as_array().unwrap().iter().filter_map(|step| step["run"].as_str());
    assert!(scripts.all(|script| !script.contains("${{")));
}

#[test]
fn the_restriction_is_lifted_openly_and_only_on_a_hosted_runner_that_has_it() {
    let mut runner = Runner::new();
    let mut on = |variable, value: &str, with: &[(&str, &str)]| {
        runner.env = vec![("RESTRICTED", "1".into()), (variable, value.into())];
        let job = echo(&runner, with);
        job.ends(0, "passed");
        job
    };
    let lifted = on("RUNNER_ENVIRONMENT", "github-hosted", &[]);
    lifted.says("stub: sudo -n sysctl -w kernel.apparmor_restrict_unprivileged_userns=0\n::notice ");
    assert!(!on("SUDO_STATUS", "1", &[]).says("::warning title=sandproof::Cannot set").log.contains("::notice"));
    for owner in ["self-hosted", ""] {
        assert!(!on("RUNNER_ENVIRONMENT", owner, &[]).says("::warning ").log.contains("stub: sudo"));
    }
    for job in [
        on("RESTRICTED", "0", &[]),
        on("RESTRICTED", "", &[]),
        on("RUNNER_OS", "macOS", &[]),
        on("RESTRICTED", "1", &[("user-namespaces", "leave")]),
        on("RESTRICTED", "1", &[("command", "lint")]),
    ] {
        assert!(!job.log.contains("stub: sudo") && !job.log.contains("::"), "{}", job.log);
    }
}

#[test]
fn the_source_is_built_once_and_again_when_it_changes() {
    let runner = Runner { env: vec![("RUSTFLAGS", "-Zown".into()), ("CARGO_HOME", "/own".into())], ..Runner::new() };
    let from_source = || runner.run(&[("binary", "")]);
    from_source().ends(101, "none");
    assert!(!runner.project.path("saved").exists());

    let cargo = "#!/bin/sh\necho \"stub: cargo $* with $RUSTFLAGS$CARGO_HOME in $PWD\"\nuntil [ \"$1\" = --root ]; do shift; done\n\
                 mkdir -p \"$2/bin\" && cp \"$HOME/built\" \"$2/bin/sandproof\"\n";
    runner.project.write("bin/cargo", cargo).write("built", ECHO).write(&format!("{ACTION}/harness/a.rs"), "one");
    let root = runner.project.path("temp/sandproof").display().to_string();
    let (source, built) = (format!("--path {root}/source/harness "), format!("with {root}/cargo in {root}\n<gate>"));
    from_source().ends(0, "passed").says("stub: cargo install --locked").says(&source).says(&built);
    assert_eq!(fs::read_to_string(format!("{root}/source/harness/a.rs")).unwrap(), "one");
    let cached = from_source();
    assert!(!cached.ends(0, "passed").log.contains("stub: cargo"));
    assert_eq!(fs::read_to_string(cached.output("binary")).unwrap(), ECHO);
    runner.project.write(&format!("{ACTION}/harness/a.rs"), "two");
    from_source().says("stub: cargo");
}

#[test]
fn an_archive_is_used_in_place_of_a_build_only_with_its_checksum() {
    let runner = Runner::new();
    runner.write("sandproof-1.0.0/sandproof", ECHO);
    runner.write("other/README.md", "");
    let pack = |folder: &str| {
        let file = runner.project.path(&format!("{folder}.tar.gz")).display().to_string();
        assert!(works("tar", &["-czf", &file, "-C", runner.path("").to_str().unwrap(), folder]));
        let line = Command::new("sha256sum").arg(&file).output().unwrap().stdout;
        (format!("file://{file}"), String::from_utf8(line).unwrap())
    };
    let ((url, line), (other_url, other_line)) = (pack("sandproof-1.0.0"), pack("other"));
    let job = |url: &str, sum: &str| runner.run(&[("binary", ""), ("archive", url), ("archive-sha256", sum)]);
    for sum in [&line[..64], &line, &format!(" {}\r\n", line[..64].to_uppercase())] {
        job(&url, sum).ends(0, "passed").says("<gate>");
    }
    for (job, cause) in [
        (job(&url, ""), "needs 'archive-sha256'"),
        (job(&url, &line[..63]), "64 hexadecimal digits"),
        (job("", &line), "needs 'archive'"),
        (job(&format!("{url}.absent"), &line), "Cannot download"),
        (job(&other_url, &other_line), "holds no sandproof"),
        (runner.run(&[("archive", &url), ("archive-sha256", &line)]), "not both"),
        (job(&url, &other_line), &format!("SHA-256 is {}, but", &line[..64])),
    ] {
        assert!(!job.ends(2, "none").says(cause).log.contains("<gate>"));
    }
    let mut left = fs::read_dir(runner.project.path("temp")).unwrap();
    assert!(left.all(|entry| !entry.unwrap().path().join("sandproof").exists()));
}

#[test]
fn a_cancelled_gate_leaves_a_partial_report_and_no_process() {
    let runner = Runner { cancel_at: Some("Starting"), ..Runner::new() };
    runner.write("agent/sandproof.toml", REGISTRY);
    let job = runner.run(&[("working-directory", "agent"), ("artifact", "reports")]);
    assert_eq!(job.ends(130, "incomplete").output("exit-code"), "130");
    assert!(job.summary.contains("sandproof: INCOMPLETE"), "{}", job.summary);
    let record = read(&runner.project.path("artifacts/reports")).unwrap();
    assert!(!record.complete && record.results.iter().any(|result| result.promise == "lint"));
}

#[test]
fn the_servers_are_installed_from_the_lock_before_the_run_and_cached_until_it_changes() {
    let runner = Runner::new();
    let script = "#!/bin/sh\nfolder=$XDG_CACHE_HOME/sandproof-servers\necho \"ran $* beside [$(ls \"$folder\")]\"\n\
                  if [ \"$1\" = install ]; then touch \"$folder/server\"; else rm -r \"$folder\"; fi\n\
                  echo verdict=passed >>\"$GITHUB_OUTPUT\"\n";
    runner.write("stub", script);
    let saved = || fs::read_dir(runner.project.path("saved")).unwrap().count();
    for (lock, caches) in [("one", 1), ("one", 1), ("two", 2)] {
        runner.write("ci/tools.lock", lock);
        let job = runner.run(&[("binary", "./stub"), ("config", "ci/tools.toml"), ("install", "true")]);
        job.ends(0, "passed").says("ran install --locked --config=ci/tools.toml").says("beside [server");
        assert_eq!(saved(), caches);
    }
    runner.run(&[("install", "yes")]).ends(2, "none").says("'install' must be true or false");
}
