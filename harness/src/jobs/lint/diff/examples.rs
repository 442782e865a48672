//! The examples that a tool has lost, or of which it expects something else.

use sandproof_workspaces::Workspace;

use crate::registry::{Example, Expected, Input, Kind, Reply};

/// An example of a command or of a server's tool.
struct View<'a> {
    name: &'a str,
    call: (&'a Workspace, &'a Input, Option<&'a str>),
    outcome: Outcome,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Command(Expected),
    Served(Reply),
}

/// Examples are matched by their call first, since one with no name is renumbered when another is put before it.
pub(super) fn lost(was: Kind, now: Kind) -> Vec<String> {
    let (old, new) = (views(was), views(now));
    let is_among = |one: &View, all: &[View]| all.iter().any(|it| it.call == one.call && it.outcome == one.outcome);
    let fresh: Vec<_> = new.iter().filter(|it| !is_among(it, &old)).collect();
    let mut lines = Vec::new();
    for View { name, call, outcome } in old.iter().filter(|it| !is_among(it, &new)) {
        let Some(heir) = fresh.iter().find(|it| it.call == *call).or_else(|| fresh.iter().find(|it| it.name == *name))
        else {
            lines.push(format!("no longer has the example `{name}`"));
            continue;
        };
        lines.extend((heir.call != *call).then(|| format!("has another input or workspace in the example `{name}`")));
        let expects = || format!("expects {} of the example `{name}` (was {})", heir.outcome.words(), outcome.words());
        lines.extend((heir.outcome != *outcome).then(expects));
    }
    lines
}

fn views(kind: Kind<'_>) -> Vec<View<'_>> {
    fn view<T>(example: &Example<T>, outcome: Outcome) -> View<'_> {
        View { name: &example.name, call: (&example.workspace, &example.input, example.stdin.as_deref()), outcome }
    }
    match kind {
        Kind::Command(tool) => tool.examples.iter().map(|it| view(it, Outcome::Command(it.outcome))).collect(),
        Kind::Served(_, tool) => tool.examples.iter().map(|it| view(it, Outcome::Served(it.outcome))).collect(),
    }
}

impl Outcome {
    fn words(self) -> String {
        match self {
            Self::Command(Expected::Exit(code)) => format!("exit {code}"),
            Self::Served(Reply::Success) => "success".to_owned(),
            Self::Served(Reply::Error) => "an error".to_owned(),
            Self::Command(Expected::Hangs) | Self::Served(Reply::Hangs) => "a hang".to_owned(),
        }
    }
}
