//! The harness's folders import each other in one direction, and the judge does no I/O.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// A folder may import those after it.
const LAYERS: [&str; 10] =
    ["cli", "remote", "repro", "doctor", "suites", "record", "call", "judge", "engine", "config"];
const ENGINE: [&str; 8] = ["pool", "supervisor", "session", "world", "launch", "witness", "mcp", "os"];

/// A module's path, and its code without comments.
type Module = (Vec<String>, String);

fn modules(folder: &Path, path: &[String]) -> Vec<Module> {
    let read = |file: PathBuf| {
        let name = file.file_stem().unwrap().to_str().unwrap().to_owned();
        let path = if name == "mod" { path.to_vec() } else { [path, &[name]].concat() };
        if file.is_dir() {
            return modules(&file, &path);
        }
        let text = fs::read_to_string(&file).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        file.extension().filter(|it| *it == "rs").map(|_| (path, code)).into_iter().collect()
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

fn sources(layer: &str) -> Vec<Module> {
    let found = modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer), &[layer.to_owned()]);
    assert!(!found.is_empty(), "{layer} has no source");
    found
}

/// The first two names of each path that begins with `crate` or `super`, from the top of the crate.
fn imports((module, code): &Module) -> Vec<Vec<String>> {
    static PATHS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b(crate::|(?:super::)+)((?:\w+::)*)(\{[^;]*\}|\w+|\*)").unwrap());
    let code = code.replace("use super::*;", "");
    let resolve = |found: regex::Captures<'_>| {
        let ups = found[1].matches("super").count();
        let start = if ups == 0 { &[] } else { &module[..module.len() - ups] };
        let middle: Vec<_> = found[2].split_terminator("::").map(str::to_owned).collect();
        let ends = found[3].trim_matches(['{', '}']).split(',').map(str::trim).filter(|end| !end.is_empty());
        let whole = |end: &str| {
            start.iter().chain(&middle).cloned().chain(end.split("::").map(str::to_owned)).take(2).collect()
        };
        ends.map(whole).collect::<Vec<Vec<_>>>()
    };
    PATHS.captures_iter(&code).flat_map(resolve).collect()
}

/// The imports of `module` that name, at `depth`, a folder that comes earlier in `order` than its own.
fn upward(module: &Module, order: &[&str], depth: usize) -> Vec<String> {
    let rank = |path: &[String]| order.iter().position(|name| path.get(depth).is_some_and(|it| it == name));
    let is_upward = |import: &Vec<String>| rank(import).zip(rank(&module.0)).is_some_and(|(other, own)| other < own);
    imports(module)
        .into_iter()
        .filter(is_upward)
        .map(|it| format!("{} -> {}", module.0.join("::"), it.join("::")))
        .collect()
}

fn impurities(module: &Module) -> Vec<String> {
    let io = r"\b(fs|io|net|env|process|thread|libc|tokio|getrandom|sysinfo|procfs|tempfile)::|nix::[^e]|\b(Instant|SystemTime|File|Command|e?print(ln)?!)[:( ]|\.(exists|is_file|is_dir|canonicalize|metadata|read_dir|read_link|elapsed)\(|find_system_program";
    let calls = Regex::new(io).unwrap().find_iter(&module.1).map(|it| it.as_str().to_owned()).collect::<Vec<_>>();
    let of_engine = imports(module).into_iter().filter(|it| it[0] == "engine" && it[1] != "observations");
    calls
        .into_iter()
        .chain(of_engine.map(|it| it.join("::")))
        .map(|it| format!("{}: {it}", module.0.join("::")))
        .collect()
}

#[test]
fn every_folder_is_a_layer() {
    let listed = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap();
    for name in listed.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        assert!(name == "main.rs" || LAYERS.contains(&name.as_str()), "{name} has no place in LAYERS");
    }
}

#[test]
fn imports_run_one_way() {
    let between_layers = LAYERS.into_iter().flat_map(sources).flat_map(|module| upward(&module, &LAYERS, 0));
    let in_engine = sources("engine").into_iter().flat_map(|module| upward(&module, &ENGINE, 1));
    assert_eq!(between_layers.chain(in_engine).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_judge_does_no_io_and_sees_only_the_observations_of_the_engine() {
    assert_eq!(sources("judge").iter().flat_map(impurities).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_engine_knows_no_promise_and_no_verdict() {
    let words = Regex::new(r"\b(Promise|Verdict|Gap|sandproof_reports::(?:[A-Z{]))").unwrap();
    let knowing: Vec<_> =
        sources("engine").into_iter().filter(|it| words.is_match(&it.1)).map(|it| it.0.join("::")).collect();
    assert_eq!(knowing, [""; 0]);
}

#[test]
fn these_checks_see_each_way_to_break_them() {
    let module = |code: &str| (vec!["judge".to_owned(), "case".to_owned()], code.to_owned());
    for code in ["use crate::suites::Context;", "use crate::{config, cli};", "super::super::record::blank()"] {
        assert_eq!(upward(&module(code), &LAYERS, 0).len(), 1, "{code}");
    }
    for code in ["std::fs::read(it)", "Instant::now()", "path.exists()", "use crate::engine::{Runner};"] {
        assert_eq!(impurities(&module(code)).len(), 1, "{code}");
    }
}
