//! A resolver for a few names under `.test`, which is reserved never to exist in the real DNS.

use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

use crate::case::Place;

const HEADER: usize = 12;
const IPV4: u8 = 1;
const IPV6: u8 = 28;
const NO_SUCH_NAME: u8 = 3;

/// The names that a case's resolver knows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Zone {
    /// Each name with its answers, which take turns.
    names: Vec<(String, Vec<Vec<IpAddr>>)>,
}

impl Zone {
    /// Each record is `NAME=PLACE`, with `,` between places that are given together and `/` between turns.
    pub(crate) fn parse(records: &[String]) -> Result<Self, String> {
        let address = |place: &str| match place {
            "unspecified" => Ok(Ipv4Addr::UNSPECIFIED.into()),
            "mapped-loopback" => Ok(Ipv4Addr::LOCALHOST.to_ipv6_mapped().into()),
            _ => Place::parse(place).map(Place::address),
        };
        let record = |record: &String| {
            let split = record.split_once('=').filter(|(name, _)| name.ends_with(".test"));
            let (name, turns) = split.ok_or(format!("`{record}` is not of the form NAME.test=PLACE"))?;
            let turns = turns.split('/').map(|turn| turn.split(',').map(address).collect());
            Ok((name.to_ascii_lowercase(), turns.collect::<Result<_, String>>()?))
        };
        Ok(Self { names: records.iter().map(record).collect::<Result<_, String>>()? })
    }

    /// The reply to a DNS query, and the name if it is an unknown one under `.test`. Nothing if it is no query.
    ///
    /// A sandbox may look up other names for its own ends, such as that of the host.
    pub fn answer(&mut self, query: &[u8]) -> Option<(Vec<u8>, Option<String>)> {
        let (mut labels, mut at) = (Vec::new(), HEADER);
        while let length @ 1.. = usize::from(*query.get(at)?) {
            labels.push(String::from_utf8_lossy(query.get(at + 1..=at + length)?).to_ascii_lowercase());
            at += 1 + length;
        }
        let (name, question) = (labels.join("."), query.get(HEADER..at + 5)?);
        let (kind, mut records, mut count) = (query[at + 2], Vec::new(), 0);
        let turns = self.names.iter_mut().find(|(known, _)| *known == name).map(|(_, turns)| turns);
        let status = if turns.is_some() { 0 } else { NO_SUCH_NAME };
        if let Some(turns) = turns {
            for address in &turns[0] {
                let octets = match (address, kind) {
                    (IpAddr::V4(address), IPV4) => address.octets().to_vec(),
                    (IpAddr::V6(address), IPV6) => address.octets().to_vec(),
                    _ => continue,
                };
                // The name of the question, the kind, the internet class, and no time to live.
                records.extend([0xc0, HEADER as u8, 0, kind, 0, 1, 0, 0, 0, 0, 0, octets.len() as u8]);
                records.extend(octets);
                count += 1;
            }
            turns.rotate_left(usize::from(count > 0));
        }
        let header = [query[0], query[1], 0x85, 0x80 | status, 0, 1, 0, count, 0, 0, 0, 0];
        let is_stray = status == NO_SUCH_NAME && name.ends_with(".test");
        Some(([&header, question, &records].concat(), is_stray.then_some(name)))
    }
}

/// A query for the IPv4 address of `name`.
pub(crate) fn query(name: &str) -> Vec<u8> {
    let labels = name.split('.').flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes()));
    b"sp\x01\0\0\x01\0\0\0\0\0\0".iter().copied().chain(labels).chain([0, 0, IPV4, 0, 1]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn zone() -> Zone {
        Zone::parse(&["a.test=outside,loopback6/loopback".to_owned()]).unwrap()
    }

    #[test]
    fn answers_take_turns_and_hold_only_the_family_that_was_asked_for() {
        let mut zone = zone();
        for address in [[203, 0, 113, 7], [127, 0, 0, 1], [203, 0, 113, 7]] {
            let (reply, stray) = zone.answer(&query("A.test")).unwrap();
            assert!(reply.ends_with(&address) && reply[7] == 1 && stray.is_none());
        }
    }

    #[test]
    fn only_an_unknown_name_under_test_is_a_stray() {
        let stray = |name| zone().answer(&query(name)).unwrap().1;
        assert_eq!([stray("b.a.test"), stray("host.example")], [Some("b.a.test".to_owned()), None]);
    }

    #[test]
    fn a_query_that_is_cut_short_gets_no_reply() {
        let whole = query("a.test");
        assert!((0..whole.len()).all(|length| zone().answer(&whole[..length]).is_none()));
    }
}
