//! A step's words as values. A word that does not convert means that no attempt is made.

use std::ffi::CString;
use std::str::FromStr;
use std::time::Duration;

use crate::Step;
use crate::probe::actor::Failure;
use crate::probe::call::c_text;

/// What the probe writes or sends when a step gives no text.
pub(super) const MARK: &[u8] = b"written by the sandproof probe\n";

pub(super) fn text_or_mark(step: &Step, index: usize) -> &[u8] {
    step.words.get(index).map_or(MARK, String::as_bytes)
}

pub(super) fn path(step: &Step, index: usize) -> Result<CString, Failure> {
    c_text(step.word(index))
}

pub(super) fn number<T: FromStr>(step: &Step, index: usize) -> Result<T, Failure> {
    step.word(index).parse().map_err(|_| Failure::Unable(format!("`{}` is not a number", step.word(index))))
}

pub(super) fn size(step: &Step, index: usize) -> Result<u64, Failure> {
    sandproof_input::parse_size(step.word(index)).map_err(Failure::Unable)
}

pub(super) fn duration(step: &Step, index: usize) -> Result<Duration, Failure> {
    sandproof_input::parse_duration(step.word(index)).map_err(Failure::Unable)
}
