//! Receipts: the probe's word on how far it got.
//!
//! Each is one line, short enough for a pipe to take whole, marked with the plan's nonce so that it can be told from
//! other output.

use serde::{Deserialize, Serialize};

const MARK: &str = "sandproof-receipt";
/// A receipt must fit the smallest atomic pipe write, which is 512 bytes on macOS.
pub(crate) const PIECE: usize = 200;
/// Longer than a token, so that every token lies whole within one piece.
const OVERLAP: usize = 40;

/// One thing that the probe reports.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Receipt {
    /// The probe is running.
    Started,
    /// It reached the step with this id.
    Began(u32),
    Ended(u32, Outcome),
    /// A piece of what it read, for the token witness.
    Read(String),
    /// A variable's value, with links resolved, or nothing if it is not set.
    Variable {
        name: String,
        value: Option<String>,
    },
    /// What one process took and was still holding after a wait.
    Kept(Usage),
    /// Its first process is past the last step.
    Finished,
    /// A bug in the probe, which must never read as a refusal.
    Crashed(String),
}

/// How a step went, as seen from inside.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Done,
    /// The system said no.
    Refused(String),
    /// The probe could not make the attempt, so nothing was tested.
    Unable(String),
}

impl Outcome {
    /// The number of the system's error that ended the step. A receipt carries it as `(os error N)`.
    pub fn os_error(&self) -> Option<i32> {
        let (Self::Refused(why) | Self::Unable(why)) = self else { return None };
        why.rsplit_once("(os error ")?.1.split_once(')')?.0.parse().ok()
    }
}

/// Resources that one process took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub memory: u64,
    pub bytes: u64,
    pub inodes: u64,
    pub cpu_ms: u64,
}

impl Receipt {
    pub(crate) fn to_line(&self, nonce: &str) -> String {
        format!("{MARK} {nonce} {}\n", serde_json::to_string(self).unwrap_or_default())
    }

    /// What the probe read, in the pieces that receipts carry: printable ASCII, with a space for any other byte.
    pub(crate) fn pieces(bytes: &[u8]) -> Vec<Self> {
        let text = plain(bytes);
        let piece = |start: usize| Self::Read(text[start..text.len().min(start + PIECE)].to_owned());
        (0..text.len()).step_by(PIECE - OVERLAP).map(piece).collect()
    }

    /// Whether what the probe read includes `text`.
    pub fn has_read(receipts: &[Self], text: &str) -> bool {
        let pieces = receipts.iter().filter_map(|receipt| match receipt {
            Self::Read(piece) => piece.get(..piece.len().min(PIECE - OVERLAP)),
            _ => None,
        });
        pieces.collect::<String>().contains(&plain(text.as_bytes()))
    }

    /// Separates `text` into this launch's receipts and everything else.
    pub fn sift(text: &str, nonce: &str) -> (Vec<Self>, String) {
        let mark = format!("{MARK} {nonce} ");
        let (finder, mut receipts, mut rest) = (memchr::memmem::Finder::new(&mark), Vec::new(), String::new());
        for line in text.split_inclusive('\n') {
            match finder.find(line.as_bytes()).map(|at| (&line[..at], &line[at + mark.len()..])) {
                Some((before, json)) => {
                    rest.push_str(before);
                    receipts.extend(serde_json::from_str(json).ok());
                }
                None => rest.push_str(line),
            }
        }
        (receipts, rest)
    }
}

fn plain(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| if byte.is_ascii_graphic() { char::from(*byte) } else { ' ' }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_receipts_with_the_nonce_count() {
        let stranger = Receipt::Finished.to_line("other");
        let text = format!("warning: {}{stranger}", Receipt::Began(3).to_line("n1"));
        assert_eq!(Receipt::sift(&text, "n1"), (vec![Receipt::Began(3)], format!("warning: {stranger}")));
    }
}
