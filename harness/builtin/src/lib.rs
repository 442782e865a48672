//! The reference sandbox behind `sandproof exec`.
