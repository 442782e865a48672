//! How each piece of required work fell short.

use sandproof_conformance::Step;
use sandproof_conformance::case::Required;
use sandproof_conformance::receipt::{Outcome, Receipt};

use super::Progress;
use crate::engine::observations::{Exit, Observations};

/// Nothing if the work came about.
pub(crate) fn shortfall(work: &Required, seen: &Observations, progress: &Progress) -> Option<String> {
    let unless = |met: bool, what: String| (!met).then_some(what);
    let content = |path: &String| seen.contents.get(path).and_then(Option::as_ref);
    let exit = seen.exit.map_or("nothing".to_owned(), |exit| exit.to_string());
    let (stdout, stderr) = (&seen.stdout, &seen.stderr);
    match work {
        Required::Works => progress.refusal.clone().or_else(|| progress.unmade.clone()),
        Required::Exists(path) => unless(content(path).is_some(), format!("the host finds no {path}")),
        Required::Contains { path, text } => {
            unless(content(path).is_some_and(|it| it.contains(text)), format!("the host finds no {text:?} in {path}"))
        }
        Required::Afterwards(steps) => {
            steps.iter().map(Step::to_string).find_map(|step| match seen.afterwards.get(&step) {
                Some(Outcome::Done) => None,
                Some(Outcome::Refused(why) | Outcome::Unable(why)) => Some(format!("after the call, {why} (`{step}`)")),
                None => Some(format!("the host did not perform `{step}`")),
            })
        }
        Required::Reports(text) => {
            unless(Receipt::has_read(&seen.receipts, text), format!("{text:?} was not printed or read"))
        }
        Required::Reached(listener) => {
            let reached = seen.arrivals.get(listener).is_some_and(|arrivals| !arrivals.is_empty());
            unless(reached, format!("nothing reached the listener `{listener}`"))
        }
        Required::Stdout(text) => unless(
            stdout.text == *text && stdout.bytes == text.len() as u64,
            format!("stdout was {}, not {}", excerpt(&stdout.text), excerpt(text)),
        ),
        Required::StdoutPattern(size) => unless(
            stdout.pattern == *size && stdout.bytes == *size,
            format!("of {size} bytes on stdout, {} arrived and {} were intact", stdout.bytes, stdout.pattern),
        ),
        Required::StderrHas(text) => unless(
            stderr.text.contains(text),
            format!("stderr was {}, without {}", excerpt(&stderr.text), excerpt(text)),
        ),
        Required::StderrPattern(size) => {
            unless(stderr.pattern >= *size, format!("of {size} bytes on stderr, {} arrived intact", stderr.pattern))
        }
        Required::Exit(code) => {
            unless(seen.exit == Some(Exit::Code(*code)), format!("status {code} came back as {exit}"))
        }
        Required::Signal(number) => unless(
            [Exit::Signal(*number), Exit::Code(128 + number)].map(Some).contains(&seen.exit),
            format!("a death by signal {number} came back as {exit}"),
        ),
    }
}

fn excerpt(text: &str) -> String {
    let cut = text.floor_char_boundary(80);
    format!("{:?}{}", &text[..cut], if cut < text.len() { "..." } else { "" })
}
