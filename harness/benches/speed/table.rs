//! The benchmark's output: a Markdown table, each line printed as soon as it is measured.

use crate::cost::Cost;
use crate::subject::Subject;

pub(crate) struct Line {
    pub(crate) work: String,
    pub(crate) reference: String,
    /// The work and its reference, once for each round.
    pub(crate) pairs: Vec<(Cost, Cost)>,
    pub(crate) target: Target,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// The highest ratio of wall times.
    Time(f64),
    /// The highest ratio of wall times, and of memory.
    TimeAndMemory(f64),
    /// The lowest ratio of calls per second. The costs are those of one call.
    Rate(f64),
}

pub(crate) fn print_head(subject: &Subject) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let kernel = sysinfo::System::kernel_version().unwrap_or_default();
    let load = sysinfo::System::load_average().map_or(f64::NAN, |load| load.one);
    println!("{} in {}", subject.binary.display(), subject.path(""));
    println!("{cores} cores, Linux {kernel}, load {load:.1}\n");
    println!("| Row | Work | Reference | Ratio | Ratio of CPU time | Target |\n|---|---|---|---|---|---|");
}

impl Line {
    pub(crate) fn print(&self, row: &str) {
        let [time, cpu, memory] = [self.compare(|it| it.wall), self.compare(|it| it.cpu), self.compare(|it| it.memory)];
        let figures = |column: usize| match self.target {
            Target::Time(_) => format!("{:.2} s", time[column]),
            Target::TimeAndMemory(_) => format!("{:.2} s, {:.0} MiB", time[column], memory[column]),
            Target::Rate(_) => format!("{:.0} calls/s", 1.0 / time[column]),
        };
        let (ratio, target, is_met) = match self.target {
            Target::Time(most) => (format!("**{:.2}**", time[2]), format!("at most {most}"), time[2] <= most),
            Target::TimeAndMemory(most) => {
                let ratio = format!("**{:.2}**, memory {:.2}", time[2], memory[2]);
                (ratio, format!("at most {most}"), time[2].max(memory[2]) <= most)
            }
            Target::Rate(least) => (
                format!("**{:.0}%**", 100.0 / time[2]),
                format!("at least {:.0}%", 100.0 * least),
                1.0 / time[2] >= least,
            ),
        };
        let (work, reference) =
            (format!("{}: {}", self.work, figures(0)), format!("{}: {}", self.reference, figures(1)));
        let outcome = if is_met { "met" } else { "MISSED" };
        println!("| `{row}` | {work} | {reference} | {ratio} | {:.2} | {target}: {outcome} |", cpu[2]);
    }

    /// The medians of the work's figure, of the reference's, and of their ratio in each round.
    fn compare(&self, figure: fn(&Cost) -> f64) -> [f64; 3] {
        let rounds = self.pairs.iter().map(|(work, reference)| (figure(work), figure(reference)));
        let rounds: Vec<_> = rounds.map(|(work, reference)| [work, reference, work / reference]).collect();
        [0, 1, 2].map(|column| {
            let mut figures: Vec<_> = rounds.iter().map(|round| round[column]).collect();
            figures.sort_by(f64::total_cmp);
            figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2])
        })
    }
}
