//! The audit period, in whole days of UTC, and the gaps between its runs.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use sandproof_reports::evidence::{Gaps, Stretch};

const DAY: u64 = 24 * 60 * 60;

/// Seconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(u64);

/// Days since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Day(u64);

/// Both days belong to it. An end that is not given is where the runs end.
#[derive(Clone, Copy)]
pub(crate) struct Period {
    pub(crate) from: Option<Day>,
    pub(crate) to: Option<Day>,
}

impl Moment {
    pub(super) fn of(time: SystemTime) -> Self {
        Self(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs())
    }

    /// A time in UTC, in RFC 3339 form.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        humantime::parse_rfc3339(text).ok().map(Self::of)
    }

    pub(super) fn day(self) -> Day {
        Day(self.0 / DAY)
    }
}

impl Day {
    pub(super) fn start(self) -> Moment {
        Moment(self.0 * DAY)
    }

    /// The start of the next day.
    pub(super) fn end(self) -> Moment {
        Self(self.0 + 1).start()
    }
}

impl Period {
    pub(super) fn includes(self, start: Moment) -> bool {
        self.from.is_none_or(|from| from <= start.day()) && self.to.is_none_or(|to| start.day() <= to)
    }

    /// Its first and last day, given the starts of its first and last run.
    pub(super) fn days(self, first: Moment, last: Moment) -> (Day, Day) {
        (self.from.unwrap_or(first.day()), self.to.unwrap_or(last.day()))
    }
}

/// What `runs` leave uncovered between `from` and `to`. They are starts and lengths, in the order of the starts.
pub(super) fn gaps(
    from: Moment,
    to: Moment,
    runs: impl Iterator<Item = (Moment, Duration)>,
    allowed: Duration,
) -> Gaps {
    let (mut gaps, mut covered) = (Gaps { longest_s: 0, allowed_s: allowed.as_secs(), longer: Vec::new() }, from);
    for (start, length) in runs.chain([(to, Duration::ZERO)]) {
        let seconds = start.0.saturating_sub(covered.0);
        gaps.longest_s = gaps.longest_s.max(seconds);
        if seconds > gaps.allowed_s {
            gaps.longer.push(Stretch { from: covered.to_string(), to: start.to_string(), seconds });
        }
        covered = covered.max(Moment(start.0.saturating_add(length.as_secs())));
    }
    gaps
}

impl FromStr for Day {
    type Err = &'static str;

    /// Any other order of day and month would be a guess.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let start = Moment::parse(&format!("{}T00:00:00Z", text.trim()));
        start.map(Moment::day).ok_or("write a day that exists as year-month-day, as in 2031-01-31")
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_secs(self.0)).fmt(f)
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.start().to_string()[.."2031-01-31".len()])
    }
}
