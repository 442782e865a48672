//! Where in the registry a key is written, so that a mistake found at any later world can be pointed at.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use sandproof_input::{Problem, Source};
use sandproof_reports::Location;
use toml::de::{DeTable, DeValue};

/// A key or list item. One that the file lacks stands at the name of the nearest table that the file has.
#[derive(Clone)]
pub(crate) struct Place {
    source: Arc<Source>,
    node: Arc<Node>,
    written: bool,
}

#[derive(Default)]
struct Node {
    name: Range<usize>,
    value: Range<usize>,
    keys: BTreeMap<String, Arc<Node>>,
    items: Vec<Arc<Node>>,
}

/// A value and where it is written.
#[derive(Clone, Debug)]
pub(crate) struct Located<T> {
    pub(crate) value: T,
    pub(crate) place: Place,
}

impl<T> Located<T> {
    pub(crate) fn problem(&self, message: impl Into<String>, help: impl Into<String>) -> Problem {
        self.place.problem(message, help)
    }
}

impl Place {
    pub(super) fn of_file(source: Source) -> Self {
        let root =
            DeTable::parse(source.text()).map(|table| Node::new(0..0, 0..0, &DeValue::Table(table.into_inner())));
        Self { node: root.unwrap_or_default(), source: Arc::new(source), written: true }
    }

    pub(crate) fn key(&self, key: &str) -> Self {
        self.child(self.node.keys.get(key))
    }

    pub(crate) fn item(&self, index: usize) -> Self {
        self.child(self.node.items.get(index))
    }

    fn child(&self, node: Option<&Arc<Node>>) -> Self {
        let node = node.filter(|_| self.written);
        Self { source: self.source.clone(), node: node.unwrap_or(&self.node).clone(), written: node.is_some() }
    }

    pub(crate) fn is_written(&self) -> bool {
        self.written
    }

    pub(crate) fn holding<T>(&self, value: T) -> Located<T> {
        Located { value, place: self.clone() }
    }

    /// The items of the list that is written here, each with its place.
    pub(crate) fn each<T>(&self, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = Located<T>> {
        items.into_iter().enumerate().map(|(index, value)| Located { value, place: self.item(index) })
    }

    /// The members of the table that is written here, in the order of the file.
    pub(super) fn in_order<T>(&self, table: BTreeMap<String, T>) -> Vec<(String, T, Self)> {
        let mut members: Vec<_> = table.into_iter().map(|(name, value)| (self.key(&name), name, value)).collect();
        members.sort_by_key(|(place, ..)| place.node.name.start);
        members.into_iter().map(|(place, name, value)| (name, value, place)).collect()
    }

    /// A problem with the value.
    pub(crate) fn problem(&self, message: impl Into<String>, help: impl Into<String>) -> Problem {
        self.source.problem(if self.written { &self.node.value } else { &self.node.name }.clone(), message, help)
    }

    /// A problem with the key itself.
    pub(crate) fn name_problem(&self, message: impl Into<String>, help: impl Into<String>) -> Problem {
        self.source.problem(self.node.name.clone(), message, help)
    }

    /// The file's name, as the user gave it.
    pub(crate) fn file(&self) -> &str {
        self.source.name()
    }

    /// The whole text of the file.
    pub(crate) fn text(&self) -> &str {
        self.source.text()
    }

    /// Where the key is, as a result gives it.
    pub(crate) fn location(&self) -> Location {
        let before = &self.source.text()[..self.node.name.start];
        let head = before.rsplit('\n').next().unwrap_or_default();
        Location {
            file: self.file().to_owned(),
            line: before.matches('\n').count() + 1,
            column: head.chars().count() + 1,
        }
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Location { file, line, column } = self.location();
        write!(f, "{file}:{line}:{column}")
    }
}

impl Node {
    fn new(name: Range<usize>, value: Range<usize>, content: &DeValue) -> Arc<Self> {
        let keys = content.as_table().into_iter().flatten();
        let items = content.as_array().into_iter().flatten();
        Arc::new(Self {
            name,
            value,
            keys: keys
                .map(|(key, value)| (key.get_ref().to_string(), Self::new(key.span(), value.span(), value.get_ref())))
                .collect(),
            items: items.map(|item| Self::new(item.span(), item.span(), item.get_ref())).collect(),
        })
    }
}
