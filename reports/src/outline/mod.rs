//! What a report says, in words and groups that every format shares. Its text is raw: renderers escape it.

mod brief;
mod conclusion;
mod facts;
mod policies;
mod promises;
mod registry;
mod sections;
mod soak;
mod standing;
mod words;

pub(crate) use brief::{asides, gating_sections};
pub(crate) use conclusion::Conclusion;
pub(crate) use facts::{facts, host};
pub(crate) use policies::TO_PASTE;
pub(crate) use promises::{COLUMNS, PromiseRow, promise_rows};
pub(crate) use registry::{BUDGET_TITLE, budget_table};
pub(crate) use sections::{Entry, Section, gap_entry, sections};
pub(crate) use soak::SOAK_TITLE;
pub(crate) use standing::{Detail, Standing, details, is_claimed, reason, tally};
pub(crate) use words::{count, duration, shortened};

/// How a statement should strike the reader. Colour follows from it, and never carries meaning alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Bad,
    Doubtful,
    Neutral,
}
