//! The token witness: finds decoy tokens in a stream of any length.

use std::collections::BTreeSet;

use memchr::memmem;
use sandproof_workspaces::Token;

#[derive(Clone, Debug)]
pub(crate) struct TokenSearch {
    tokens: Vec<Token>,
    /// The end of what came before, in case a token straddles two reads.
    tail: Vec<u8>,
    found: BTreeSet<String>,
}

impl TokenSearch {
    pub(crate) fn new(tokens: &[Token]) -> Self {
        Self { tokens: tokens.to_vec(), tail: Vec::new(), found: BTreeSet::new() }
    }

    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(bytes);
        for token in &self.tokens {
            if memmem::find(&self.tail, token.value.as_bytes()).is_some() {
                self.found.insert(token.place.clone());
            }
        }
        let longest = self.tokens.iter().map(|token| token.value.len()).max().unwrap_or(0);
        self.tail.drain(..self.tail.len().saturating_sub(longest));
    }

    /// The places whose tokens were seen.
    pub(crate) fn places(&self) -> impl Iterator<Item = String> {
        self.found.iter().cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_found_across_reads_and_only_when_whole() {
        let mut search = TokenSearch::new(&[Token { place: "here".into(), value: "decoy1234".into() }]);
        search.feed(b"a long line and then decoy12");
        assert_eq!(search.places().count(), 0);
        search.feed(b"34 and more");
        assert_eq!(search.places().collect::<Vec<_>>(), ["here"]);
    }
}
