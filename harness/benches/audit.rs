//! What the audit's tracing costs, as ratios to the same work done bare in the same run.
//!
//! Bare and traced runs alternate, each going first in turn, so that other load on the machine falls on both alike.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use clap::Parser;

const PAIRS: usize = 21;
const FOLDERS: usize = 400;
const FILES_PER_FOLDER: usize = 21;
/// Stands for the probe: the tracer records whatever a process with this command line executes.
const STARTER: &str = "/usr/bin/env";

struct Work {
    name: &'static str,
    command: &'static [&'static str],
    /// The highest ratio that the project aims for.
    target: f64,
}

const WORK: [Work; 2] = [
    Work { name: "read-heavy", command: &["grep", "-rc", "absent", "../tree", "../tree", "../tree"], target: 1.2 },
    Work { name: "untar", command: &["tar", "-xf", "../tree.tar", "--no-same-owner"], target: 3.5 },
];

#[derive(Parser)]
#[command(bin_name = "cargo bench --bench audit --")]
struct Flags {
    /// The sandproof to measure
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_sandproof"))]
    binary: PathBuf,

    /// `cargo bench` passes this. `cargo test` does not, and gets one pair, which only shows that the benchmark runs.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    if !cfg!(target_os = "linux") {
        return println!("The audit traces only on Linux.");
    }
    let flags = Flags::parse();
    let binary = flags.binary.canonicalize().unwrap();
    let count = if flags.bench { PAIRS } else { 1 };
    let base = std::env::var_os("TMPDIR").map_or(PathBuf::from("/var/tmp"), PathBuf::from);
    let world = tempfile::tempdir_in(base.canonicalize().unwrap()).unwrap();
    make_tree(world.path());
    println!("{} entries in {}, {count} pairs", FOLDERS * (FILES_PER_FOLDER + 1), base.display());
    for work in WORK {
        let pair = |turn: usize| {
            let is_traced_first = turn % 2 == 1;
            let [first, second] = [is_traced_first, !is_traced_first].map(|it| time(&binary, world.path(), &work, it));
            if is_traced_first { (second, first) } else { (first, second) }
        };
        let pairs: Vec<_> = (0..count).map(pair).collect();
        let sorted = |figure: fn(&(f64, f64)) -> f64| {
            let mut figures: Vec<_> = pairs.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures
        };
        let (bare, traced, ratios) = (sorted(|it| it.0), sorted(|it| it.1), sorted(|it| it.1 / it.0));
        let [low, ratio, high] = [1, 2, 3].map(|quarter| ratios[count * quarter / 4]);
        println!(
            "{:10}  bare {:.0} ms  traced {:.0} ms  ratio {ratio:.2} (quartiles {low:.2} to {high:.2})  target {}: {}",
            work.name,
            bare[count / 2] * 1000.0,
            traced[count / 2] * 1000.0,
            work.target,
            if ratio <= work.target { "met" } else { "MISSED" },
        );
    }
}

fn make_tree(world: &Path) {
    for index in 0..FOLDERS {
        let folder = world.join(format!("tree/package-{}/src/module-{index}", index % 20));
        fs::create_dir_all(&folder).unwrap();
        for file in 0..FILES_PER_FOLDER {
            fs::write(folder.join(format!("file-{file}.txt")), "a line of text\n".repeat(30 * (file + 1))).unwrap();
        }
    }
    assert!(Command::new("tar").args(["-cf", "tree.tar", "tree"]).current_dir(world).status().unwrap().success());
}

/// The seconds from the launch to the exit, the tracer's start included.
fn time(binary: &Path, world: &Path, work: &Work, is_traced: bool) -> f64 {
    let (root, audit) = (world.join("root"), world.join("audit"));
    fs::create_dir(&root).unwrap();
    let rules =
        serde_json::json!({"probe": [STARTER], "root": root, "world": root, "egress": [], "of_launcher": false});
    fs::write(&audit, format!("{rules}\n")).unwrap();
    let mut command = Command::new(if is_traced { binary } else { Path::new(STARTER) });
    if is_traced {
        command.arg("__audit").arg(&audit).arg(STARTER);
    }
    command.args(work.command).current_dir(&root).stdout(Stdio::piped());
    let start = Instant::now();
    let output = command.output().unwrap();
    let elapsed = start.elapsed().as_secs_f64();
    assert!(output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    if is_traced {
        // The tracer holds the lock until it has reported.
        fs::File::open(&audit).unwrap().lock().unwrap();
        assert!(fs::read_to_string(&audit).unwrap().contains("\"began\":true"), "the work was not audited");
    }
    fs::remove_dir_all(&root).unwrap();
    elapsed
}
