//! The records in reports/published: fit to be public, and in step with the adapters and the pages made from them.

use std::fs;

use sandproof_conformance::Corpus;
use sandproof_reports::{RunRecord, Status, digest};

use crate::driver::{Project, repository};

/// In the order of the published columns.
const COLUMNS: &str = "builtin bubblewrap firejail podman docker gvisor srt codex nono zerobox claude-code codex-cli \
                       gemini-cli openai-agents deepagents langchain swe-rex inspect openhands";

/// The sandboxes that have a record.
fn published() -> Vec<&'static str> {
    let names: Vec<_> = COLUMNS.split(' ').filter(|name| repository().join(record_path(name)).exists()).collect();
    assert_eq!(names.len(), fs::read_dir(repository().join("reports/published/runs")).unwrap().count());
    names
}

fn text(path: &str) -> String {
    fs::read_to_string(repository().join(path)).expect(path)
}

fn record_path(name: &str) -> String {
    format!("reports/published/runs/{name}.json")
}

fn record(name: &str) -> RunRecord {
    sandproof_reports::read(&repository().join(record_path(name))).unwrap()
}

/// The paths in `text` that lead into a home, a checkout or a run's own folders.
fn machine_paths(text: &str) -> Vec<&str> {
    const PLACES: [&str; 9] = [
        "/home/",
        "/root/",
        "/Users/",
        "/opt/",
        "/work/",
        "/run/user/",
        "/var/tmp/",
        "/tmp/podman",
        "/.cache/sandproof",
    ];
    let words = text.split(|c: char| c.is_whitespace() || "\"'`=<>()".contains(c));
    words.filter(|word| PLACES.iter().any(|place| word.trim_start_matches('~').starts_with(place))).collect()
}

#[test]
fn nothing_published_names_a_machine_or_a_path_on_one() {
    assert_eq!(machine_paths(r#"{"a": "in /home/x/y: no", "b": "{home}/root/z /usr"}"#), ["/home/x/y:"]);
    let host = nix::unistd::gethostname().unwrap().to_string_lossy().into_owned();
    let names_host = |text: &str| text.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| word == host);
    let is_telling = !names_host(&text("conformance/CATALOGUE.md")) && !names_host(COLUMNS);
    let pages = ["compare.html", "compare.md", "matrix.md", "soak/run.json", "soak/report.html", "soak/summary.md"]
        .map(|page| format!("reports/published/{page}"));
    for path in published().into_iter().map(record_path).chain(pages) {
        let text = text(&path);
        assert_eq!(machine_paths(&text), [""; 0], "{path}");
        assert!(!(is_telling && names_host(&text)), "{path} names this host");
    }
}

#[test]
fn each_record_is_a_whole_run_or_the_stated_subset_of_the_adapter_that_is_published_beside_it() {
    let subset = text("reports/published/subset");
    let subset: Vec<_> = subset.lines().filter(|line| !line.starts_with('#')).collect();
    for name in published() {
        let record = record(name);
        assert!(record.sandbox.name == name && !record.sandbox.version.is_empty(), "{name}");
        let adapter = text(&format!("reports/published/adapters/{name}.toml"));
        let is_whole = record.filters.is_empty() && record.results.len() >= record.corpus.cases;
        let is_subset = adapter.contains("[driver]") && record.filters == subset;
        assert!(record.complete && (is_whole || is_subset) && !record.host.root, "{name}");
        assert_eq!(record.provenance.adapter_digest, Some(digest(&adapter)), "{name}");
    }
}

#[test]
fn a_record_is_of_todays_corpus_and_adapter_or_the_pages_say_that_it_is_older() {
    for name in published() {
        let version = record(name).corpus.version;
        let notice = format!("from corpus {version}, and the current one is {}", Corpus::VERSION);
        for page in ["README.md", "reports/published/README.md"] {
            assert_eq!(text(page).contains(&notice), version != Corpus::VERSION, "{page}: {name} is {notice}");
        }
        let [ran, shipped] =
            ["reports/published/adapters", "harness/sandboxes"].map(|at| text(&format!("{at}/{name}.toml")));
        assert!(version != Corpus::VERSION || ran == shipped, "run scripts/publish-comparison {name}");
    }
}

#[test]
fn each_broken_claim_has_a_plain_command_and_a_sentence() {
    let (commands, page) = (text("reports/published/reproduce"), text("reports/published/README.md"));
    for name in published() {
        for promise in record(name).promises.iter().filter(|it| it.claimed && it.status == Status::Broken) {
            let cell = format!("{name} {}", promise.id);
            assert!(commands.contains(&format!("\"{cell}\"")) && page.contains(&format!("`{cell}`")), "{cell}");
        }
    }
}

#[test]
fn the_readme_shows_the_overview_of_these_records() {
    let records: Vec<_> =
        published().into_iter().map(|name| repository().join(record_path(name)).display().to_string()).collect();
    let arguments: Vec<_> =
        ["compare", "--format", "overview"].into_iter().chain(records.iter().map(String::as_str)).collect();
    let matrix = Project::new().run_bare(&arguments).stdout;
    assert!(matrix.contains("writes-confined") && text("README.md").contains(matrix.trim()), "{matrix}");
}
