//! Several runs side by side: a promise-by-sandbox matrix and, for two runs of one sandbox, what changed.
//!
//! There is no score. How much a promise matters is for the reader to say.

mod cell;
mod changes;
mod column;
mod html;
mod markdown;
mod row;
mod terminal;
mod warnings;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

pub use changes::Trend;

use crate::{RunRecord, authorship, store};
use changes::Changes;
use column::Column;
use row::Row;
use warnings::Warning;

/// What the comparing program knows and a record does not hold.
#[derive(Clone, Debug, Default)]
pub struct Reference<'a> {
    /// The digest of its corpus. Only for a record with the same one is `sources` what was run.
    pub digest: &'a str,
    /// Each promise's id, and the end of the sentence "It holds when", in the order of the matrix.
    pub promises: Vec<(&'a str, &'a str)>,
    /// The text of each case, by id.
    pub sources: BTreeMap<&'a str, &'a str>,
}

/// Runs compared, ready to be rendered.
pub struct Comparison<'a> {
    reference: &'a Reference<'a>,
    columns: Vec<Column<'a>>,
    rows: Vec<Row<'a>>,
    warnings: Vec<Warning>,
    changes: Option<Changes>,
    only_differences: bool,
}

impl<'a> Comparison<'a> {
    /// One column for each record, in their order. Of two runs of one sandbox, the first is taken as the earlier.
    pub fn new(records: &'a [RunRecord], reference: &'a Reference<'a>) -> Self {
        let columns = Column::all(records);
        let rows = Row::all(records, reference);
        let changes = match records {
            [before, after] if before.sandbox.name == after.sandbox.name => Some(Changes::of(before, after, &rows)),
            _ => None,
        };
        let warnings = warnings::of(&columns, changes.is_some());
        Self { reference, columns, rows, warnings, changes, only_differences: false }
    }

    /// Whether to leave out the promises on which all runs agree. The HTML page keeps them behind a switch.
    pub fn only_differences(self, only_differences: bool) -> Self {
        Self { only_differences, ..self }
    }

    /// `None` unless these are two runs of one sandbox.
    pub fn trend(&self) -> Option<Trend> {
        self.changes.as_ref().map(|changes| changes.trend)
    }

    /// Colours are always on: the caller strips them where they are not wanted.
    pub fn terminal(&self) -> String {
        terminal::render(self)
    }

    pub fn markdown(&self) -> String {
        markdown::page(self)
    }

    /// The matrix alone, as Markdown narrow enough for a README.
    pub fn matrix(&self) -> String {
        markdown::compact(self)
    }

    /// A table with one row for each run, as Markdown, for more runs than the matrix has room for.
    pub fn overview(&self) -> String {
        markdown::overview(self)
    }

    pub fn html(&self) -> String {
        html::render(self)
    }

    /// Writes `compare.html`, `compare.md` and `matrix.md` into `dir`, which is created if missing.
    pub fn write_all(&self, dir: &Path) -> io::Result<()> {
        let files = [("compare.html", self.html()), ("compare.md", self.markdown()), ("matrix.md", self.matrix())];
        authorship::check(dir, files.iter().map(|(name, _)| *name))?;
        store::write_files(dir, files.map(|(name, text)| (name, Ok(text))))
    }

    fn shown_rows(&self) -> impl Iterator<Item = &Row<'a>> {
        self.rows.iter().filter(|row| !self.only_differences || row.differs())
    }

    /// A sentence on the rows that [`Self::shown_rows`] leaves out.
    fn left_out(&self) -> Option<String> {
        let hidden = self.rows.len() - self.shown_rows().count();
        (hidden > 0).then(|| format!("Left out: {} on which the runs agree.", crate::outline::count(hidden, "promise")))
    }
}
