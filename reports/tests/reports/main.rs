//! Every format, rendered from made-up run records.

mod arbitrary;
mod compare;
mod files;
mod hostile_text;
mod junit;
mod records;
mod sarif;
mod terminal;
