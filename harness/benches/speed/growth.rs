//! How the time grows with the tools, with the workspace, and with what else runs on the machine.

use std::fs;
use std::process::{Child, Command, Stdio};

use sandproof_reports::Verdict;

use crate::cases;
use crate::cost::Cost;
use crate::subject::Subject;
use crate::table::{Line, Target};

const TOOLS: usize = 100;
const FILES: usize = 10_000;
const FILES_PER_FOLDER: usize = 50;
const UNRELATED: usize = 2_000;
/// A tool is judged on writes, egress, orphans and zombies, and held to its deadline.
const RESULTS_PER_TOOL: usize = 5;

pub(crate) fn tools(subject: &Subject) -> Vec<Line> {
    let tool = |number| {
        format!(
            "[tools.read-{number}]\ncommand = ['/usr/bin/cat', 'README.md']\ntimeout = '10s'\n\
             env.TOKEN_{number} = 'the token of tool {number}'\nexamples = [{{ input = {{}} }}]\n"
        )
    };
    let run = |count| exercise(subject, &(0..count).map(tool).collect::<String>(), count);
    vec![tenfold(subject, TOOLS, "tools", run)]
}

pub(crate) fn workspace(subject: &Subject) -> Vec<Line> {
    let folder = |files| subject.path(&format!("files-{files}"));
    for files in [FILES, 10 * FILES] {
        for index in 0..files / FILES_PER_FOLDER {
            let module = format!("{}/package-{}/module-{index}", folder(files), index % 20);
            fs::create_dir_all(&module).unwrap();
            (0..FILES_PER_FOLDER).for_each(|file| fs::write(format!("{module}/{file}.txt"), "some text\n").unwrap());
        }
    }
    // So that the disk is not still writing them out under the measurement.
    assert!(Command::new("sync").args(["--file-system", &folder(FILES)]).status().unwrap().success());
    // The tool succeeds only if it finds every file. Held to its deadline, it then waits for its input.
    let run = |files| {
        let registry = format!(
            "[tools.count]\ncommand = ['/bin/sh', '-c', 'test $(find . -type f | wc -l) = {files} && cat']\n\
             timeout = '30s'\nexamples = [{{ workspace = './files-{files}', input = {{}} }}]\n"
        );
        exercise(subject, &registry, 1)
    };
    let line = tenfold(subject, FILES, "files", run);
    [FILES, 10 * FILES].into_iter().for_each(|files| fs::remove_dir_all(folder(files)).unwrap());
    vec![line]
}

pub(crate) fn processes(subject: &Subject) -> Vec<Line> {
    let run = || cases::check(subject, "bubblewrap", cases::is_quick, &[]).0;
    let pairs = subject.pairs(2, || among_others(run), run);
    let (work, reference) = (format!("the corpus beside {UNRELATED} idle processes"), "without them".to_owned());
    vec![Line { work, reference, pairs, target: Target::Time(1.2) }]
}

/// They all read one pipe, so they end when it closes, even if the benchmark is killed.
fn among_others(work: impl Fn() -> Cost) -> Cost {
    let (input, held) = std::io::pipe().unwrap();
    let start = |_| Command::new("cat").stdin(input.try_clone().unwrap()).stdout(Stdio::null()).spawn().unwrap();
    let mut others: Vec<Child> = (0..UNRELATED).map(start).collect();
    let cost = work();
    assert!(others.iter_mut().all(|other| other.try_wait().unwrap().is_none()), "an unrelated process was ended");
    drop(held);
    others.iter_mut().for_each(|other| drop(other.wait()));
    cost
}

fn tenfold(subject: &Subject, count: usize, noun: &str, run: impl Fn(usize) -> Cost) -> Line {
    let pairs = subject.pairs(1, || run(10 * count), || run(count));
    let [work, reference] = [10 * count, count].map(|count| format!("{count} {noun}"));
    Line { work, reference, pairs, target: Target::TimeAndMemory(12.0) }
}

/// Runs a registry of `count` tools, each of which must pass on every promise.
fn exercise(subject: &Subject, registry: &str, count: usize) -> Cost {
    let path = subject.path("registry.toml");
    fs::write(&path, registry).unwrap();
    let (cost, record) = subject.run(&["tools", "--sandbox", "bubblewrap", "--config", &path], &[]);
    let unpassed = record.results.iter().find(|result| result.verdict != Verdict::Pass);
    assert!(unpassed.is_none(), "{unpassed:#?}");
    assert_eq!(record.results.iter().filter(|result| result.tool.is_some()).count(), RESULTS_PER_TOOL * count);
    cost
}
