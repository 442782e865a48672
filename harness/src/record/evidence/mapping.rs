//! The mapping from promises to the criteria that they support: the shipped one for SOC 2, or the user's.

use std::path::Path;

use sandproof_conformance::Promise;
use sandproof_input::{Problem, Source, Spanned, suggest};
use sandproof_reports::evidence::Criterion;
use serde::Deserialize;

/// What results can belong to, beside a sandbox's promises.
const OTHER_PROMISES: [(&str, &str); 3] = [
    ("contract", "calls are redacted, fail with a code, are limited in depth and leave no session behind"),
    ("lint", "every registered tool has an owner, a timeout and a schema, and the registry breaks no other rule"),
    ("registry", "every tool that an MCP server lists is in the registry"),
];

pub(crate) struct Mapping {
    pub(super) framework: String,
    criteria: Vec<Written>,
    source: Source,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    framework: Spanned<String>,
    criterion: Spanned<Vec<Written>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: Spanned<String>,
    summary: Spanned<String>,
    promises: Vec<Spanned<String>>,
}

/// The id of everything that can be mapped, and what completes "It holds when".
pub(super) fn promises() -> impl Iterator<Item = (&'static str, &'static str)> {
    Promise::ALL.iter().map(|promise| (promise.id(), promise.holds_when())).chain(OTHER_PROMISES)
}

impl Mapping {
    /// With no path, the shipped one.
    pub(crate) fn load(path: Option<&Path>) -> Result<Self, Problem> {
        let source =
            path.map_or_else(|| Ok(Source::new("the shipped mapping", include_str!("soc2.toml"))), super::read_public)?;
        let File { framework, criterion } = source.parse()?;
        if criterion.get_ref().is_empty() {
            return Err(source.problem(criterion.span(), "the mapping has no criterion", "add a [[criterion]] table"));
        }
        let criteria = criterion.into_inner();
        let texts = || criteria.iter().flat_map(|it| [&it.id, &it.summary]).chain([&framework]);
        if let Some(blank) = texts().find(|text| text.get_ref().trim().is_empty()) {
            return Err(source.problem(blank.span(), "this is blank", "the report shows it, so write something"));
        }
        for (index, Written { id, promises: named, .. }) in criteria.iter().enumerate() {
            if criteria[..index].iter().any(|earlier| earlier.id.get_ref() == id.get_ref()) {
                return Err(source.problem(id.span(), "this criterion is listed twice", "join the two tables"));
            }
            let known = || promises().map(|(id, _)| id);
            if let Some(name) = named.iter().find(|name| known().all(|id| id != name.get_ref())) {
                let message = format!("unknown promise `{}`", name.get_ref());
                return Err(source.problem(name.span(), message, suggest(name.get_ref(), known())));
            }
        }
        Ok(Self { framework: framework.into_inner(), criteria, source })
    }

    pub(crate) fn text(&self) -> &str {
        self.source.text()
    }

    pub(super) fn criteria(&self) -> Vec<Criterion> {
        let criterion = |it: &Written| Criterion { id: it.id.get_ref().clone(), summary: it.summary.get_ref().clone() };
        self.criteria.iter().map(criterion).collect()
    }

    pub(super) fn supported_by(&self, promise: &str) -> Vec<String> {
        let supported = self.criteria.iter().filter(|it| it.promises.iter().any(|name| name.get_ref() == promise));
        supported.map(|criterion| criterion.id.get_ref().clone()).collect()
    }
}
