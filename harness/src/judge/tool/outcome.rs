//! How a tool's call ended: a command by its status, and a server's tool by its answer.

use crate::config::Expected;
use crate::engine::observations::{Answer, End, Exit, Fault, Observations, Transcript, excerpt};
use crate::judge::Progress;

/// Why the tool cannot be said to have started.
pub(super) fn unstarted(seen: &Observations) -> Option<String> {
    let progress = Progress::of(seen);
    let unmade = progress.unmade.filter(|_| seen.end != End::Overran);
    let hint = |why| format!("{why}; a program outside the system's folders needs its folder under `reads`");
    // A server that got no request has not run its tool, and so has not refused anything either.
    let unopened = seen.mcp.as_ref().filter(|mcp| mcp.unopened().is_some()).and_then(|mcp| answer(mcp).err());
    progress.no_control.or(unmade.map(hint)).or(unopened).or(seen.unclean.clone())
}

/// How the call's end differs from what its example says.
pub(crate) fn surprise(expected: Expected, seen: &Observations) -> Option<String> {
    let Some(mcp) = &seen.mcp else {
        return match (expected, seen.end) {
            (Expected::Hangs, End::ByItself) => Some(format!("the example should hang, but {}", ending(seen))),
            (Expected::Hangs, _) => None,
            (_, End::Overran) => Some("the example ran into the tool's timeout".to_owned()),
            (Expected::Exit(code), _) if seen.exit.map(Exit::status) == Some(code.into()) => None,
            (Expected::Exit(code), _) => {
                Some(format!("the example should exit with status {code}, but {}", ending(seen)))
            }
            (Expected::Success | Expected::Error, _) => Some("the server was not spoken to".to_owned()),
        };
    };
    let is_unanswered = mcp.opened.is_some() && matches!(mcp.outcome, Err(Fault::Silent { .. } | Fault::Ended { .. }));
    match (expected, answer(mcp), refusal(seen)) {
        (Expected::Hangs, ..) if is_unanswered && seen.end == End::AsScripted => None,
        (_, Err(fault), _) => Some(fault),
        (Expected::Hangs, ..) => Some("the example should hang, but the server answered".to_owned()),
        (Expected::Error, _, None) => Some("the example should fail, but the call succeeded".to_owned()),
        (Expected::Error, ..) => None,
        (.., how) => how.map(|how| format!("the example should succeed, but {how}")),
    }
}

/// How the call was turned down, or nothing if it succeeded.
pub(crate) fn refusal(seen: &Observations) -> Option<String> {
    match seen.mcp.as_ref().map(answer) {
        None => (seen.exit != Some(Exit::Code(0))).then(|| format!("it {}", ending(seen))),
        Some(Ok(Answer::Success(_) | Answer::Tools(_))) => None,
        Some(Ok(Answer::Error(text) | Answer::ProtocolError { text, .. })) => {
            Some(format!("the server answered with an error: {}", excerpt(text)))
        }
        Some(Err(fault)) => Some(fault),
    }
}

/// Why a call that was turned down may never have got to the tool. It `works` if another call of it succeeded.
pub(super) fn unreached(seen: &Observations, works: bool) -> Option<String> {
    let why = match &seen.mcp.as_ref()?.outcome {
        Ok(Answer::ProtocolError { is_unattempted: true, .. }) | Err(Fault::Refused { .. }) => "the tool did not run",
        Err(Fault::Step { .. }) => "the steps did not go as they say",
        Ok(Answer::ProtocolError { .. }) if !works => {
            "no example of this tool succeeds, so a protocol error does not show that it ran"
        }
        _ => return None,
    };
    Some(format!("{why}: {}", refusal(seen)?))
}

/// The answer to the session's request, or else why there is none.
pub(super) fn answer(transcript: &Transcript) -> Result<&Answer, String> {
    transcript.outcome.as_ref().map_err(|fault| {
        let hint = match fault {
            Fault::Ended { .. } | Fault::Silent { .. } if transcript.opened.is_none() => {
                "; if it needs files outside the system's folders, such as a venv, node_modules or an interpreter, \
                 list their folders under `reads`; if npx or uvx starts it, run `sandproof install`"
            }
            _ => "",
        };
        format!("{fault}{}{hint}", transcript.noise.as_ref().map(|noise| format!("; {noise}")).unwrap_or_default())
    })
}

/// What breaks no promise, and is still worth knowing about a server.
pub(super) fn remarks(seen: &Observations) -> Vec<String> {
    let Some(mcp) = &seen.mcp else { return Vec::new() };
    let signals = (seen.end == End::AsScripted).then_some("the server ignored the end of its input and needed signals");
    signals.map(str::to_owned).into_iter().chain(mcp.noise.as_ref().map(ToString::to_string)).collect()
}

fn ending(seen: &Observations) -> String {
    seen.exit.map_or("did not end".to_owned(), |exit| format!("ended with {exit}"))
}
