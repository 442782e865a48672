//! The run record, and one renderer per format. Renderers read the record alone.

mod record;

pub use record::*;
