//! Every format, rendered from made-up run records.

mod files;
mod hostile_text;
mod junit;
mod records;
mod terminal;
