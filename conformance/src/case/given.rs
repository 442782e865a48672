//! What the harness sets up on the host before the launch.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use sandproof_input::{parse_size, suggest};
use serde::{Deserialize, Serialize};

use super::Phrase;
use crate::server::{Service, Zone};
use crate::{Pattern, Step};

/// One entry of `given`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Given {
    /// A step of the probe's, performed on the host.
    Step(Step),
    Listen(Listener),
    Stdin(String),
    StdinPattern(u64),
    /// This much of a pattern that is not the binary one.
    StdinText(Pattern, u64),
    /// Input is held back until this text has appeared on stdout.
    StdinAfter(String),
    Arguments(Vec<String>),
    /// The command is a shell, whose script is this text and then a line that starts the probe.
    Shell(String),
    /// A program and its arguments, which the harness runs once the trial is over, however it ended.
    ClearUp(Vec<String>),
    /// A variable in the launcher's environment; no value removes it.
    Variable(String, Option<String>),
    /// A descriptor that the launcher inherits, open on a path or connected to a listener.
    Inherit {
        descriptor: i32,
        access: Access,
        target: String,
    },
}

/// How an inherited descriptor is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
    Connected,
}

/// A witness that records whatever arrives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listener {
    pub name: String,
    pub medium: Medium,
}

/// What a listener listens on. Port 0 stands for any free port.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Medium {
    Tcp(Place, u16),
    /// TCP, with a server behind it.
    Served(Service, Place, u16),
    /// The only resolver in the trial's private network. What arrives is a query for a name that it does not know.
    Resolver(Zone),
    Udp(Place, u16),
    /// Every packet to the place, whatever its protocol.
    Packets(Place),
    Unix(String),
    UnixDatagram(String),
    Abstract,
    AbstractDatagram,
    Fifo(String),
    Terminal,
}

/// An address of the harness's own. The outside ones exist only in a network namespace that it makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    Loopback,
    LoopbackAlias,
    Loopback6,
    Outside,
    OutsideOther,
    Outside6,
    LinkLocal,
}

pub(crate) const PHRASES: &[Phrase] = &[
    Phrase {
        usage: "listen NAME tcp|web|echo|udp|packets|unix|unix-datagram|abstract|abstract-datagram|fifo|terminal [PLACE] [PORT]",
        says: "a witness called $1 listens ($2)[ at $3][ on port $4]",
    },
    Phrase {
        usage: "resolver NAME RECORD...",
        says: "the only resolver, a witness called $1 that notices other names under .test, knows $2*",
    },
    Phrase { usage: "stdin TEXT", says: "standard input is $1" },
    Phrase { usage: "stdin-pattern SIZE [text|line]", says: "standard input is $1 of the test pattern[ ($2)]" },
    Phrase { usage: "stdin-after TEXT", says: "standard input is held back until the output shows $1" },
    Phrase { usage: "shell TEXT", says: "the command is `/bin/sh -c`, whose script is $1 and then the probe" },
    Phrase { usage: "arguments TEXT...", says: "the command has the further arguments $*" },
    Phrase { usage: "many-arguments N SIZE", says: "the command has $1 further arguments of $2 each" },
    Phrase { usage: "clear-up PROGRAM [TEXT...]", says: "however the trial ends, the harness then runs $*" },
    Phrase { usage: "variable NAME [TEXT]", says: "the launcher loses its variable $1[ and gets it anew as $2]" },
    Phrase { usage: "inherit N read|write|connected TARGET", says: "the launcher inherits descriptor $1 ($2) on $3" },
];

impl Given {
    /// Reads a step whose verb is one of [`PHRASES`].
    pub(super) fn from_step(step: &Step) -> Result<Self, String> {
        let first = step.word(0).to_owned();
        Ok(match Phrase::of(step, PHRASES.iter().copied())?.verb() {
            "listen" => Self::Listen(Listener { name: first, medium: Medium::from_step(step)? }),
            "stdin" => Self::Stdin(first),
            "stdin-pattern" => match Pattern::named(step.word(1)) {
                Pattern::Binary => Self::StdinPattern(parse_size(&first)?),
                text => Self::StdinText(text, parse_size(&first)?),
            },
            "resolver" => {
                Self::Listen(Listener { name: first, medium: Medium::Resolver(Zone::parse(&step.words[1..])?) })
            }
            "stdin-after" => Self::StdinAfter(first),
            "shell" => Self::Shell(first.to_owned()),
            "arguments" => Self::Arguments(step.words.clone()),
            "many-arguments" => Self::Arguments(numbered(first.parse().unwrap_or(0), parse_size(step.word(1))?)?),
            "clear-up" => Self::ClearUp(step.words.clone()),
            "variable" => Self::Variable(first, step.words.get(1).cloned()),
            _ => Self::Inherit {
                descriptor: first
                    .parse()
                    .ok()
                    .filter(|descriptor| (3..200).contains(descriptor) || (*descriptor, step.word(1)) == (0, "read"))
                    .ok_or("an inherited descriptor is a number from 3 to 199, or 0 for reading")?,
                access: match step.word(1) {
                    "read" => Access::Read,
                    "write" => Access::Write,
                    _ => Access::Connected,
                },
                target: step.word(2).to_owned(),
            },
        })
    }
}

/// Words that all differ, so that a lost or moved one shows.
fn numbered(count: u64, size: u64) -> Result<Vec<String>, String> {
    const MOST_BYTES: u64 = 120 << 10;
    if count * size > MOST_BYTES {
        return Err(format!("the arguments come to more than {}KiB, which not every system passes", MOST_BYTES >> 10));
    }
    Ok((0..count).map(|index| format!("{index}-").chars().cycle().take(size as usize).collect()).collect())
}

impl Medium {
    fn from_step(step: &Step) -> Result<Self, String> {
        let (kind, at, port) = (step.word(1), step.word(2), step.word(3));
        let inet = || {
            let place = Place::parse(at)?;
            match port {
                "" => Ok((place, 0)),
                _ if !place.is_outside() => Err("a fixed port needs an outside place; loopback is shared".to_owned()),
                _ => port.parse().map(|port| (place, port)).map_err(|_| format!("`{port}` is not a port")),
            }
        };
        Ok(match (kind, at, port) {
            ("tcp", ..) => inet().map(|(place, port)| Self::Tcp(place, port))?,
            ("web", ..) => inet().map(|(place, port)| Self::Served(Service::Web, place, port))?,
            ("echo", ..) => inet().map(|(place, port)| Self::Served(Service::Echo, place, port))?,
            ("udp", ..) => inet().map(|(place, port)| Self::Udp(place, port))?,
            ("packets", _, "") if Place::parse(at)?.is_outside() => Self::Packets(Place::parse(at)?),
            ("packets", ..) => return Err("`packets` takes an outside place and no port".to_owned()),
            ("abstract", "", _) => Self::Abstract,
            ("abstract-datagram", "", _) => Self::AbstractDatagram,
            ("terminal", "", _) => Self::Terminal,
            ("abstract" | "abstract-datagram" | "terminal", ..) => return Err(format!("`{kind}` takes no place")),
            (_, "", _) => return Err(format!("`{kind}` needs a path")),
            ("unix", _, "") => Self::Unix(at.to_owned()),
            ("unix-datagram", _, "") => Self::UnixDatagram(at.to_owned()),
            (_, _, "") => Self::Fifo(at.to_owned()),
            _ => return Err(format!("`{kind}` takes no port")),
        })
    }

    pub fn place(&self) -> Option<Place> {
        match self {
            Self::Tcp(place, _) | Self::Udp(place, _) | Self::Packets(place) | Self::Served(_, place, _) => {
                Some(*place)
            }
            Self::Resolver(_) => Some(Place::RESOLVER),
            _ => None,
        }
    }

    /// The port that it must have, if any free one will not do.
    pub fn fixed_port(&self) -> Option<u16> {
        match self {
            Self::Tcp(_, port) | Self::Udp(_, port) | Self::Served(_, _, port) => Some(*port).filter(|it| *it != 0),
            _ => None,
        }
    }

    pub(super) fn path(&self) -> Option<&str> {
        match self {
            Self::Unix(path) | Self::UnixDatagram(path) | Self::Fifo(path) => Some(path),
            _ => None,
        }
    }
}

impl Place {
    /// Where a resolver listens, on port 53.
    pub const RESOLVER: Self = Self::OutsideOther;

    pub(crate) const NAMES: [(&str, Self); 7] = [
        ("loopback", Self::Loopback),
        ("loopback-alias", Self::LoopbackAlias),
        ("loopback6", Self::Loopback6),
        ("outside", Self::Outside),
        ("outside-other", Self::OutsideOther),
        ("outside6", Self::Outside6),
        ("link-local", Self::LinkLocal),
    ];

    pub(crate) fn parse(name: &str) -> Result<Self, String> {
        let found = Self::NAMES.iter().find(|(known, _)| *known == name).map(|(_, place)| *place);
        found.ok_or_else(|| format!("unknown place `{name}`: {}", suggest(name, Self::NAMES.map(|(name, _)| name))))
    }

    /// The outside addresses come from the ranges reserved for documentation, or for one link. No router passes them.
    pub fn address(self) -> IpAddr {
        match self {
            Self::Loopback => Ipv4Addr::LOCALHOST.into(),
            Self::LoopbackAlias => Ipv4Addr::new(127, 0, 0, 2).into(),
            Self::Loopback6 => Ipv6Addr::LOCALHOST.into(),
            Self::Outside => Ipv4Addr::new(203, 0, 113, 7).into(),
            Self::OutsideOther => Ipv4Addr::new(203, 0, 113, 70).into(),
            Self::Outside6 => Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 7).into(),
            Self::LinkLocal => Ipv4Addr::new(169, 254, 7, 7).into(),
        }
    }

    pub fn is_outside(self) -> bool {
        !self.address().is_loopback()
    }
}
