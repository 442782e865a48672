//! Every tool of three real MCP servers, against one bare start of its server for each tool.

use std::fs;
use std::process::Command;

use sandproof_reports::Verdict;

use crate::cost::Load;
use crate::subject::Subject;
use crate::table::{Line, Target};

const VARIABLE: &str = "SANDPROOF_MCP_SERVERS";
/// The name, the folder that it reads, its command from there, and how many tools it has.
const SERVERS: [(&str, &str, &str, usize); 3] = [
    ("git", "python", "bin/mcp-server-git", 12),
    ("files", "node", "node_modules/.bin/mcp-server-filesystem", 14),
    ("time", "python", "bin/mcp-server-time", 2),
];
const OPENING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}"#;

pub(crate) fn three(subject: &Subject) -> Vec<Line> {
    let Ok(installed) = std::env::var(VARIABLE) else {
        println!("| `servers` | not run: set {VARIABLE} to the folder given to .ci/install-mcp-servers | | | | |");
        return Vec::new();
    };
    let (mut registry, mut starts) = ("[gate]\nsandbox = 'bubblewrap'\nescapes = 'fail'\n".to_owned(), Vec::new());
    for (name, folder, program, tools) in SERVERS {
        let program = format!("{installed}/{folder}/{program}");
        let arguments = match name {
            "git" => ", '--repository', '.'",
            "files" => ", '.'",
            _ => "",
        };
        registry +=
            &format!("[servers.{name}]\ncommand = [{program:?}{arguments}]\nreads = ['{installed}/{folder}']\n");
        registry += "derive_inputs = true\n";
        let start = ["/bin/sh", "-c", "echo \"$1\" | \"$0\"", &program, OPENING].map(str::to_owned);
        starts.extend(std::iter::repeat_n(start.to_vec(), tools));
    }
    let config = subject.path("servers.toml");
    fs::write(&config, registry).unwrap();
    let install =
        Command::new(&subject.binary).args(["install", "--config", &config, "--scratch", &subject.path("s")]).output();
    assert!(install.as_ref().is_ok_and(|it| it.status.success()), "{install:?}");

    let load = Load { launches: starts.len(), commands: starts, concurrency: 1 };
    let work = || {
        let (cost, record) = subject.run(&["tools", "--config", &config], &[]);
        let passed =
            |part: &str| record.results.iter().filter(|it| it.verdict == Verdict::Pass && it.id.contains(part)).count();
        assert!(passed("/invented/writes-confined") == load.launches && passed("/derived/") > 5 * load.launches);
        cost
    };
    vec![Line {
        work: format!("the {} tools of three MCP servers, with derived calls", load.launches),
        reference: "one bare start for each, in turn".to_owned(),
        pairs: subject.pairs(3, work, || subject.cost(&load, &[])),
        target: Target::Time(2.0),
    }]
}
