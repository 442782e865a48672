//! How text gets into each format without acting on it. Every renderer builds on these.

pub(crate) mod html;
pub(crate) mod json;
pub(crate) mod markdown;
