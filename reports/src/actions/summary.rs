//! The job summary: `summary.md`, cut to the room that the step has left.

use crate::outline::Conclusion;
use crate::{RunRecord, markdown};

/// GitHub drops a step's summary whole if it is any larger.
pub const MOST_SUMMARY_BYTES: usize = 1 << 20;

/// Markdown of at most `room` bytes to append to a step's summary, or `None` if not even the verdict fits.
pub fn job_summary(record: &RunRecord, room: usize) -> Option<String> {
    // What is there already may lack its last newline.
    let page = format!("\n\n{}", markdown::render(record));
    if page.len() <= room {
        return Some(page);
    }
    let cuts = cuts(&page).filter(|cut| *cut < room);
    let shortened = cuts.map(|cut| (cut, note(&page, cut))).find(|(cut, note)| cut + note.len() <= room);
    shortened.map(|(cut, note)| format!("{}{note}", &page[..cut])).or_else(|| {
        let Conclusion { word, .. } = Conclusion::of(record);
        let verdict = format!("\n\n**sandproof: {word}** (exit {}). The rest did not fit.\n", record.exit_code);
        (verdict.len() <= room).then_some(verdict)
    })
}

/// The offsets at which a section or an entry begins, last first. All lie below the verdict.
fn cuts(page: &str) -> impl Iterator<Item = usize> {
    let starts = page.rmatch_indices('\n').map(|(newline, _)| newline + 1);
    starts.filter(|start| page[*start..].starts_with("- ") || page[*start..].starts_with("### "))
}

fn note(page: &str, cut: usize) -> String {
    let rest = &page[cut..];
    let titles: Vec<_> = rest.lines().filter_map(|line| line.strip_prefix("### ")).collect();
    let sections = if titles.is_empty() { String::new() } else { format!(", with: {}", titles.join("; ")) };
    format!(
        "\n**Cut to fit GitHub's limit.** The last {} lines are left out{sections}. `report.html` has everything.\n",
        rest.lines().count()
    )
}
