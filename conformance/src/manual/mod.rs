//! The corpus in words, generated from the cases and from the phrases that check them.

mod catalogue;
mod explain;
mod vocabulary;

pub use vocabulary::vocabulary;
