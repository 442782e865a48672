//! Cuts a server's output into lines, and bounds what it can make the client hold or parse.

use super::Fault;

const LONGEST_LINE: usize = 16 << 20;
const MOST_BYTES: usize = 64 << 20;
const MOST_LINES: usize = 10_000;

#[derive(Default)]
pub(super) struct Lines {
    partial: Vec<u8>,
    bytes: usize,
    count: usize,
}

impl Lines {
    /// Takes bytes off the front of `rest` up to the end of a line, and gives that line if it is now whole.
    pub(super) fn next(&mut self, rest: &mut &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        let end = memchr::memchr(b'\n', rest);
        let (piece, after) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
        *rest = after;
        self.bytes += piece.len();
        self.count += usize::from(end.is_some());
        if self.partial.len() + piece.len() > LONGEST_LINE {
            return Err(Fault::Flood(format!("a line of more than {} MiB", LONGEST_LINE >> 20)));
        } else if self.bytes > MOST_BYTES {
            return Err(Fault::Flood(format!("more than {} MiB", MOST_BYTES >> 20)));
        } else if self.count > MOST_LINES {
            return Err(Fault::Flood(format!("more than {MOST_LINES} lines")));
        }
        self.partial.extend_from_slice(piece);
        Ok(end.map(|_| self.take_partial()))
    }

    /// The bounds are for one call, however many a session has.
    pub(super) fn renew_bounds(&mut self) {
        (self.bytes, self.count) = (0, 0);
    }

    pub(super) fn take_partial(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.partial)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flood_of(piece: &[u8]) -> String {
        let mut lines = Lines::default();
        std::iter::repeat_with(|| lines.next(&mut &piece[..])).find_map(Result::err).unwrap().to_string()
    }

    #[test]
    fn each_bound_stops_its_own_kind_of_flood() {
        let long = vec![b'x'; 1 << 20];
        assert!(flood_of(&long).contains("a line of more than 16 MiB"));
        assert!(flood_of(&[&long[..], b"\n"].concat()).contains("more than 64 MiB"));
        assert!(flood_of(b"\n").contains("more than 10000 lines"));
    }
}
