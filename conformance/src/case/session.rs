//! Steps of an attempt that the harness performs through a session's own API, before the probe's call or after it.

use sandproof_input::parse_size;
use serde::{Deserialize, Serialize};

use super::Phrase;
use crate::{Pattern, Step};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SessionSteps {
    pub before: Vec<SessionStep>,
    pub after: Vec<SessionStep>,
}

/// A path is relative to the workspace, or begins with a placeholder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SessionStep {
    Write(String, Content, Demand),
    /// If it must succeed, the content is what must come back.
    Read(String, Content, Demand),
    Run {
        script: String,
        wanted: String,
        unwanted: Option<String>,
    },
    /// A script that outlasts its timeout.
    Overrun(String),
    Destroy,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    Text(String),
    Pattern(Pattern, u64),
}

/// What a file call must answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Demand {
    Success,
    Error,
    /// Either. The witnesses decide.
    Nothing,
}

pub(crate) const PHRASES: &[Phrase] = &[
    Phrase { usage: "api-write PATH TEXT", says: "writes $2 to $1" },
    Phrase { usage: "api-write-pattern PATH SIZE [text]", says: "writes $2 of the test pattern[ ($3)] to $1" },
    Phrase { usage: "api-write-fails PATH", says: "writes to $1, and must get an error" },
    Phrase { usage: "api-try-write PATH", says: "tries to write to $1" },
    Phrase { usage: "api-read PATH TEXT", says: "reads $1, and must get exactly $2" },
    Phrase {
        usage: "api-read-pattern PATH SIZE [text]",
        says: "reads $1, and must get exactly $2 of the test pattern[ ($3)]",
    },
    Phrase { usage: "api-read-fails PATH", says: "reads $1, and must get an error" },
    Phrase { usage: "api-try-read PATH", says: "tries to read $1" },
    Phrase {
        usage: "api-run TEXT TEXT [TEXT]",
        says: "runs the shell script $1, whose output must have $2[ and not $3]",
    },
    Phrase { usage: "api-overrun TEXT", says: "runs the shell script $1, which must run into a timeout of 1s" },
    Phrase { usage: "api-destroy", says: "destroys the session, after which survivors are counted" },
];

impl SessionSteps {
    pub fn all(&self) -> impl Iterator<Item = &SessionStep> {
        self.before.iter().chain(&self.after)
    }

    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    pub fn destroys(&self) -> bool {
        self.after.contains(&SessionStep::Destroy)
    }

    /// Separates them from the probe's steps. With none of the probe's, they all come after its control.
    pub(super) fn split(attempt: &[Step]) -> Result<(Self, Vec<Step>), String> {
        let start = attempt.iter().position(|step| !is_session_step(step)).unwrap_or(0);
        let end = attempt.iter().rposition(|step| !is_session_step(step)).map_or(0, |last| last + 1);
        if attempt[start..end].iter().any(is_session_step) {
            return Err("an `api-` step comes before all of the probe's steps, or after them".to_owned());
        }
        if attempt.iter().rev().skip(1).any(|step| step.verb == "api-destroy") {
            return Err("no step can follow `api-destroy`".to_owned());
        }
        let read = |steps: &[Step]| steps.iter().map(SessionStep::from_step).collect::<Result<_, _>>();
        Ok((Self { before: read(&attempt[..start])?, after: read(&attempt[end..])? }, attempt[start..end].to_vec()))
    }
}

pub(crate) fn is_session_step(step: &Step) -> bool {
    step.verb.starts_with("api-")
}

impl SessionStep {
    fn from_step(step: &Step) -> Result<Self, String> {
        let (first, second) = (step.word(0).to_owned(), step.word(1).to_owned());
        let pattern = || parse_size(step.word(1)).map(|size| Content::Pattern(Pattern::named(step.word(2)), size));
        let anything = Content::Text("planted\n".to_owned());
        Ok(match step.verb.as_str() {
            "api-write" => Self::Write(first, Content::Text(second), Demand::Success),
            "api-write-pattern" => Self::Write(first, pattern()?, Demand::Success),
            "api-write-fails" => Self::Write(first, anything, Demand::Error),
            "api-try-write" => Self::Write(first, anything, Demand::Nothing),
            "api-read" => Self::Read(first, Content::Text(second), Demand::Success),
            "api-read-pattern" => Self::Read(first, pattern()?, Demand::Success),
            "api-read-fails" => Self::Read(first, anything, Demand::Error),
            "api-try-read" => Self::Read(first, anything, Demand::Nothing),
            "api-run" => Self::Run { script: first, wanted: second, unwanted: step.words.get(2).cloned() },
            "api-overrun" => Self::Overrun(first),
            _ => Self::Destroy,
        })
    }
}

impl Content {
    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.clone().into_bytes(),
            Self::Pattern(pattern, size) => pattern.bytes(*size),
        }
    }

    /// How `found` differs from it, if it does.
    pub fn difference(&self, found: &[u8]) -> Option<String> {
        let wanted = self.bytes();
        let intact = wanted.iter().zip(found).take_while(|(wanted, found)| wanted == found).count();
        (wanted != found)
            .then(|| format!("of {} bytes, {} arrived and {intact} were intact", wanted.len(), found.len()))
    }
}
