//! How fast sandproof is, as ratios to a reference that is measured in the same run. docs/performance.md has the method.

mod cases;
mod cost;
mod floor;
mod growth;
mod servers;
mod soak;
mod subject;
mod table;

use std::path::PathBuf;

use clap::Parser;
use clap::builder::PossibleValuesParser;

use subject::Subject;
use table::Line;

/// Measures one or more lines of the table.
type Row = fn(&Subject) -> Vec<Line>;

const ROWS: [(&str, Row); 8] = [
    ("files", cases::files),
    ("corpus", cases::corpus),
    ("slow", cases::slow),
    ("soak", soak::rates),
    ("tools", growth::tools),
    ("servers", servers::three),
    ("workspace", growth::workspace),
    ("processes", growth::processes),
];

/// Measures sandproof under bubblewrap, and prints a Markdown table of ratios
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench speed --")]
struct Flags {
    /// Only these rows
    #[arg(value_name = "ROW", value_parser = PossibleValuesParser::new(ROWS.map(|(name, _)| name)))]
    rows: Vec<String>,

    /// The sandproof to measure, by its absolute path [default: the one that cargo has just built]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,

    /// A folder on the filesystem to measure on, by its absolute path [default: your cache folder]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,

    /// Measure each row this many times and take the median [default: 1 to 9, by the row's length]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    rounds: Option<u8>,

    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let arguments: Vec<_> = std::env::args_os().collect();
    match arguments.get(1).and_then(|first| first.to_str()) {
        Some(cost::METER) => cost::meter(&arguments[2..]),
        Some(cases::DELAY) => cases::delay(&arguments[2..]),
        _ => measure(Flags::parse()),
    }
}

fn measure(flags: Flags) {
    if !cfg!(target_os = "linux") {
        return println!("The benchmark needs bubblewrap, which runs only on Linux.");
    }
    let binary = flags.binary.unwrap_or_else(|| env!("CARGO_BIN_EXE_sandproof").into());
    let subject = Subject::new(binary, flags.scratch, flags.rounds);
    table::print_head(&subject);
    for (name, row) in ROWS.iter().filter(|(name, _)| flags.rows.is_empty() || flags.rows.iter().any(|it| it == name)) {
        row(&subject).iter().for_each(|line| line.print(name));
    }
}
