//! The counter that ends a chain of tools which call tools.

use std::ffi::OsStr;

use super::{Code, Failure};

/// How many more calls may be nested from here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Depth(pub(crate) u32);

impl Depth {
    pub(crate) const VARIABLE: &str = "SANDPROOF_DEPTH";
    /// What a caller has that is not itself a tool.
    pub(crate) const OUTERMOST: Self = Self(4);

    /// A counter that cannot be read counts as spent, or spoiling it would be a way to reset it.
    pub(crate) fn read(value: Option<&OsStr>) -> Self {
        value.map_or(Self::OUTERMOST, |value| Self(value.to_str().and_then(|text| text.parse().ok()).unwrap_or(0)))
    }

    /// What the tool is left with.
    pub(super) fn descend(self) -> Result<Self, Failure> {
        let spent = || format!("calls are nested too deeply: {} allows no more", Self::VARIABLE);
        self.0.checked_sub(1).map(Self).ok_or_else(|| Failure::new(Code::DepthExceeded, spent()))
    }
}
