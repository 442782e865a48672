//! One of the parts into which `--shard K/N` splits a run.

use std::fmt;
use std::str::FromStr;

/// More than the jobs that a GitHub Actions matrix can have.
const MOST_SHARDS: usize = 1024;

/// Counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { index: 1, count: 1 };

    pub(crate) fn is_first(self) -> bool {
        self.index == 1
    }

    /// Deals `items` out in turn, as if `dealt` others had gone before: this shard's, and the rest.
    pub(crate) fn deal<T>(self, items: Vec<T>, dealt: usize) -> (Vec<T>, Vec<T>) {
        let mut turns = (dealt..).map(|turn| turn % self.count + 1);
        items.into_iter().partition(|_| turns.next() == Some(self.index))
    }

    /// As it stands among a record's filters.
    pub(crate) fn filter(self) -> String {
        format!("--shard {self}")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(k, n)| Some((k.trim().parse().ok()?, n.trim().parse().ok()?)));
        match numbers {
            None => Err("give K/N, such as 2/4 for the second of four parts".to_owned()),
            Some((_, count)) if !(1..=MOST_SHARDS).contains(&count) => {
                Err(format!("N must be from 1 to {MOST_SHARDS}"))
            }
            Some((index, count)) if !(1..=count).contains(&index) => Err(format!("K must be from 1 to {count}")),
            Some((index, count)) => Ok(Self { index, count }),
        }
    }
}
