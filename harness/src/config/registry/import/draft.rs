//! What the imported files said, with secrets already left out.

use std::path::Path;

use sandproof_input::{Problem, suggest};

use crate::config::registry::values;
use crate::config::{Schema, secrets};

#[derive(Default)]
pub(crate) struct Draft {
    pub(super) servers: Vec<Server>,
    /// Tools of a model's API. Nothing says which program runs them.
    pub(super) functions: Vec<Definition>,
    /// What was found and is not in the registry, and why.
    pub(super) remarks: Vec<String>,
    /// Who answers for every entry, if that is known.
    pub(crate) owner: Option<String>,
}

#[derive(Default)]
pub(super) struct Server {
    pub(super) name: String,
    /// Empty if only its list of tools was given.
    pub(super) command: Vec<String>,
    pub(super) reads: Vec<String>,
    /// Names alone.
    pub(super) variables: Vec<String>,
    pub(super) timeout_seconds: Option<u64>,
    /// Further lines of its table, which make it run as its client runs it.
    pub(super) keys: Vec<String>,
    pub(super) notes: Vec<String>,
    pub(super) tools: Vec<Definition>,
    /// Whether the registry already has its table, so that only its tools are to be added.
    pub(super) is_registered: bool,
}

pub(super) struct Definition {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) schema: Schema,
    /// Whether a value that may be a secret was taken out of the schema.
    pub(super) is_scrubbed: bool,
    pub(super) claims_read_only: bool,
    pub(super) claims_idempotent: bool,
}

impl Draft {
    /// One line for each thing that was found.
    pub(crate) fn summary(&self) -> Vec<String> {
        let servers = self.servers.iter().map(|server| match server.tools.len() {
            0 => format!("server {}", server.name),
            tools => format!("server {}, pinned tools: {tools}", server.name),
        });
        let functions = self.functions.iter().map(|function| format!("tool {}", function.name));
        servers.chain(functions).chain(self.remarks.iter().cloned()).collect()
    }

    /// Whether anything was found that the gate can test.
    pub(crate) fn has_entries(&self) -> bool {
        self.servers.len() + self.functions.len() > 0
    }

    /// Whether a server has yet to be asked for its tools.
    pub(crate) fn needs_install(&self) -> bool {
        self.servers.iter().any(|server| server.tools.is_empty())
    }

    /// Leaves out the tables that `registry` has, because TOML allows no table twice.
    pub(super) fn subtract(&mut self, registry: &toml::Table) {
        let entry = |kind: &str, name: &str| registry.get(kind)?.get(name);
        let mut known: Vec<_> =
            self.functions.extract_if(.., |tool| entry("tools", &tool.name).is_some()).map(|tool| tool.name).collect();
        for server in &mut self.servers {
            let Some(registered) = entry("servers", &server.name) else { continue };
            server.is_registered = true;
            server.tools.retain(|tool| registered.get("tools").and_then(|tools| tools.get(&tool.name)).is_none());
            known.push(server.name.clone());
        }
        self.remarks
            .extend(known.iter().map(|name| format!("{name} is in the registry, whose entries stand as they are")));
    }

    pub(super) fn len(&self) -> usize {
        self.servers.len() + self.functions.len() + self.remarks.len()
    }

    /// Clients' files often repeat a server.
    pub(super) fn add_server(&mut self, mut server: Server) {
        if self.servers.iter().any(|known| known.name == usable(&server.name) && known.command == server.command) {
            self.remarks.push(format!("{} is configured twice, and registered once", usable(&server.name)));
            return;
        }
        server.name = self.free_name(&server.name);
        self.servers.push(server);
    }

    pub(super) fn add_function(&mut self, mut function: Definition) {
        function.name = self.free_name(&function.name);
        self.functions.push(function);
    }

    pub(super) fn add_untestable(&mut self, name: &str, why: &str) {
        self.remarks.push(format!("{} is not testable: {why}", usable(name)));
    }

    /// Gives each saved list to its server: `selected`, or the one that its file is named for, or the only one.
    pub(super) fn pin(&mut self, lists: Vec<(&Path, Vec<Definition>)>, chosen: Option<&str>) -> Result<(), Problem> {
        let configured: Vec<_> = self.servers.iter().map(|server| server.name.clone()).collect();
        match chosen {
            Some(_) if lists.is_empty() => {
                return Err(Problem::new("`--server` is for a saved tools/list, and no file is one", "leave it out"));
            }
            Some(name) if !configured.is_empty() && !configured.iter().any(|known| known == name) => {
                let help = suggest(name, configured.iter().map(String::as_str));
                return Err(Problem::new(format!("the files configure no server `{name}`"), help));
            }
            _ => {}
        }
        let only = configured.first().filter(|_| configured.len() == 1 && lists.len() == 1);
        for (file, tools) in lists {
            let stem = usable(&file.file_stem().unwrap_or_default().to_string_lossy());
            let named =
                configured.iter().filter(|name| words(&stem).contains(&words(name))).max_by_key(|name| name.len());
            let name = match chosen.or(named.or(only).map(String::as_str)) {
                Some(name) => usable(name),
                None => self.free_name(stem.trim_start_matches("tools-list.")),
            };
            let index = self.servers.iter().position(|server| server.name == name).unwrap_or_else(|| {
                self.servers.push(Server { name: self.free_name(&name), ..Server::default() });
                self.servers.len() - 1
            });
            let server = &mut self.servers[index];
            for tool in tools {
                match server.tools.iter().find(|known| known.name == tool.name) {
                    None => server.tools.push(tool),
                    Some(known) if known.schema == tool.schema => {}
                    Some(_) => {
                        let message = format!("{} gives `{}` a second, different schema", file.display(), tool.name);
                        return Err(Problem::new(message, "import the list of each server under its own name"));
                    }
                }
            }
        }
        Ok(())
    }

    fn free_name(&self, wanted: &str) -> String {
        let is_taken = |name: &String| {
            self.servers.iter().any(|server| server.name == *name)
                || self.functions.iter().any(|tool| tool.name == *name)
        };
        let wanted = usable(wanted);
        let numbered = (2..).map(|number| format!("{wanted}-{number}"));
        [wanted.clone()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
    }
}

/// The nearest name that a registry accepts, with room for a number.
pub(super) fn usable(name: &str) -> String {
    let plain = name.chars().map(|c| if c.is_ascii_alphanumeric() || "_.".contains(c) { c } else { '-' });
    let plain = plain.take(100).collect::<String>().trim_matches(['-', '.']).to_owned();
    if values::is_name(&plain) && secrets::in_text(name).is_empty() { plain } else { "unnamed".to_owned() }
}

/// Set off so that `contains` matches whole words.
fn words(name: &str) -> String {
    format!("-{}-", name.to_lowercase().replace(['.', '_'], "-"))
}
