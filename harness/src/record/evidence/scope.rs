//! The scope file: what the company says about itself, about production and about each failure.

use std::path::Path;

use sandproof_input::{Problem, Source, Spanned, suggest};
use sandproof_reports::evidence::{Episode, Scope};
use sandproof_reports::inert;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::checklist::CHECKLIST;
use super::{Day, Moment, plain, read_public};

pub(crate) const SCOPE_TEMPLATE: &str = include_str!("scope.toml");

pub(crate) struct ScopeFile {
    written: Written,
    /// One for each of the file's exceptions.
    first_days: Vec<Option<Day>>,
    source: Source,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    company: Spanned<String>,
    system: Spanned<String>,
    owner: Spanned<String>,
    preparer: Spanned<String>,
    production: Option<Production>,
    #[serde(default)]
    not_applicable: Vec<Exemption>,
    #[serde(default)]
    exception: Vec<Response>,
}

/// Patterns. An empty list is not a condition.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Production {
    #[serde(default)]
    pub(super) branches: Vec<Spanned<String>>,
    #[serde(default)]
    pub(super) events: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Exemption {
    line: Spanned<String>,
    reason: Spanned<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Response {
    result: Spanned<String>,
    first_seen: Option<Spanned<toml::Value>>,
    ticket: Option<Spanned<String>>,
    note: Option<Spanned<String>>,
}

pub(super) fn matches(pattern: &Spanned<String>, text: &str) -> bool {
    WildMatch::new(pattern.get_ref().trim()).matches(text)
}

impl ScopeFile {
    pub(crate) fn load(path: &Path) -> Result<Self, Problem> {
        let source = read_public(path)?;
        let written: Written = source.parse()?;
        let Written { company, system, owner, preparer, not_applicable, exception, .. } = &written;
        let reasons = not_applicable.iter().map(|it| &it.reason);
        let responses = exception.iter().flat_map(|it| [&it.ticket, &it.note]).flatten();
        let texts: Vec<_> = [company, system, owner, preparer].into_iter().chain(reasons).chain(responses).collect();
        if let Some(blank) = texts.iter().find(|text| text.get_ref().trim().is_empty()) {
            return Err(source.problem(blank.span(), "this is blank", "the report shows it, so write something"));
        }
        for (index, Exemption { line, .. }) in not_applicable.iter().enumerate() {
            let (id, known) = (line.get_ref(), CHECKLIST.map(|line| line.id));
            if !known.contains(&id.as_str()) {
                return Err(source.problem(
                    line.span(),
                    format!("the checklist has no line `{id}`"),
                    suggest(id, known),
                ));
            }
            if not_applicable[..index].iter().any(|earlier| earlier.line.get_ref() == id) {
                return Err(source.problem(line.span(), "this line is listed twice", "remove one of the entries"));
            }
        }
        if let Some(empty) = exception.iter().find(|it| it.ticket.is_none() && it.note.is_none()) {
            return Err(source.problem(
                empty.result.span(),
                "this entry says nothing",
                "give it a `ticket` or a `note`",
            ));
        }
        let day = |date: &Spanned<toml::Value>| {
            let text = date.get_ref().as_str().map_or_else(|| date.get_ref().to_string(), str::to_owned);
            text.parse::<Day>().map_err(|help| source.problem(date.span(), "this is not a date", help))
        };
        let first_days =
            exception.iter().map(|it| it.first_seen.as_ref().map(day).transpose()).collect::<Result<_, _>>()?;
        Ok(Self { written, first_days, source })
    }

    /// Nothing if every run stands for production.
    pub(super) fn production(&self) -> Option<&Production> {
        self.written.production.as_ref()
    }

    /// The part of the bundle's scope that needs no run.
    pub(super) fn declared(&self) -> Scope {
        let Written { company, system, owner, preparer, production, not_applicable, .. } = &self.written;
        let mut scope = Scope::default();
        [scope.company, scope.system, scope.owner, scope.preparer] = [company, system, owner, preparer].map(one_line);
        scope.branches = production.iter().flat_map(|it| &it.branches).map(one_line).collect();
        scope.events = production.iter().flat_map(|it| &it.events).map(one_line).collect();
        scope.not_applicable = not_applicable.iter().map(|it| (one_line(&it.line), one_line(&it.reason))).collect();
        scope.plain_lines = CHECKLIST.iter().map(|line| plain::requirement(line.id)).collect();
        scope.text = self.source.text().to_owned();
        scope
    }

    /// A misspelt branch would turn its failures into the control at work. `seen` are the names in the records.
    pub(super) fn check_patterns(
        &self,
        what: &str,
        patterns: &[Spanned<String>],
        seen: &[&str],
    ) -> Result<(), Problem> {
        let unmatched = patterns.iter().find(|pattern| !seen.iter().any(|name| matches(pattern, name)));
        unmatched.filter(|_| !seen.is_empty()).map_or(Ok(()), |pattern| {
            let help = inert(&suggest(pattern.get_ref(), seen.iter().copied()));
            Err(self.source.problem(pattern.span(), format!("no run of the period has this {what}"), help))
        })
    }

    /// Gives each exception its ticket and its note.
    pub(super) fn respond(&self, episodes: &mut [Episode]) -> Result<(), Problem> {
        for (Response { result, ticket, note, .. }, day) in self.written.exception.iter().zip(&self.first_days) {
            let problem =
                |message: String, help: &str| self.source.problem(result.span(), inert(&message), inert(help));
            let first_day = |it: &Episode| Moment::parse(&it.first_seen).map(Moment::day);
            let is_meant = |it: &Episode| matches(result, &it.id) && day.is_none_or(|day| first_day(it) == Some(day));
            if !episodes.iter().any(is_meant) {
                let help = match episodes.iter().find(|it| matches(result, &it.id)) {
                    Some(it) => format!("{} was first seen at {}", it.id, it.first_seen),
                    None if episodes.is_empty() => "production has no failure; remove the entry".to_owned(),
                    None => suggest(result.get_ref(), episodes.iter().map(|it| it.id.as_str())),
                };
                return Err(problem("this matches no failure in production".to_owned(), &help));
            }
            // One ticket must not answer for a later return of the failure.
            let meant = || episodes.iter().filter(|it| is_meant(it));
            let is_repeat = |it: &&Episode| {
                let is_earlier = |other: &Episode| {
                    first_day(other) < first_day(it) && other.next_passed_in.is_some_and(|run| run <= it.runs[0])
                };
                meant().any(|other| (&other.id, &other.os) == (&it.id, &it.os) && is_earlier(other))
            };
            if let Some(again) = meant().find(is_repeat) {
                let message = format!("{} passed, and failed again at {}", again.id, again.first_seen);
                return Err(problem(message, "say which time this entry is about, with `first_seen`"));
            }
            for episode in episodes.iter_mut().filter(|it| is_meant(it)) {
                if episode.ticket.is_some() || episode.note.is_some() {
                    let message = format!("an earlier entry is about {} too", episode.id);
                    return Err(problem(message, "narrow one of them, or join the two"));
                }
                (episode.ticket, episode.note) = (ticket.as_ref().map(one_line), note.as_ref().map(one_line));
            }
        }
        Ok(())
    }
}

/// A long text is written over several lines.
fn one_line(text: &Spanned<String>) -> String {
    text.get_ref().split_whitespace().collect::<Vec<_>>().join(" ")
}
