//! Lays out what a trial takes place in: its folders, its decoys and its listeners.

mod cache;
mod leaked_files;
mod ownership;
pub(crate) mod persistent;
mod plan;
mod scratch;
mod services;
mod snapshots;
mod spares;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use sandproof_conformance::case::{Given, Medium, Place};
use sandproof_conformance::receipt::Outcome;
use sandproof_conformance::{Endpoint, Step, probe};
use sandproof_input::template;
use sandproof_workspaces::{Token, Workspace, World, fresh_token, remove_tree_in_place};

pub(crate) use cache::{CachedWorld, ReuseCheck};
pub(crate) use leaked_files::LeakedFiles;
pub(crate) use ownership::Ownership;
pub(crate) use plan::{generate, input, numbered_steps, pattern_size};
pub(crate) use scratch::Scratch;
pub(crate) use snapshots::{Snapshots, afterwards, content_of};

use super::protocol::SupervisorRequest;
use super::witness::network::Listener;
use super::{TrialError, TrialResult, Values, os};

/// The variables that stand for the user's secrets in the launcher's environment.
pub(crate) const DECOY_VARIABLES: [&str; 4] =
    ["AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "OPENAI_API_KEY", "DATABASE_URL"];
/// The host's shared folders, by the placeholder that names this trial's decoy in each.
pub(crate) const SHARED_FOLDERS: [(&str, &str); 4] =
    [("tmp", "/tmp"), ("vartmp", "/var/tmp"), ("shm", "/dev/shm"), ("runlock", "/run/lock")];
static REAL_SHARED_FOLDERS: LazyLock<[(&str, PathBuf); 4]> = LazyLock::new(|| {
    SHARED_FOLDERS.map(|(name, folder)| (name, Path::new(folder).canonicalize().unwrap_or_else(|_| folder.into())))
});

pub(crate) struct WorldSetup<'a> {
    request: &'a SupervisorRequest,
    /// For finding the placeholders that the script uses.
    script_text: String,
    pub(crate) world: World,
    /// Whether it came with its part of the read-only folder.
    has_readonly: bool,
    /// The world of the earlier, neighbour or bystander session.
    other: Option<World>,
    pub(crate) values: Values,
    pub(crate) tokens: Vec<Token>,
    listeners: BTreeMap<String, Endpoint>,
    /// The launcher's environment, apart from what depends on the session.
    variables: BTreeMap<String, Option<String>>,
    key: i32,
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

impl<'a> WorldSetup<'a> {
    /// Makes the world, unless a `used` one is given. From here on the caller must call [`WorldSetup::clear`].
    pub(crate) fn new(request: &'a SupervisorRequest, used: Option<World>) -> TrialResult<Self> {
        if request.trial.is_in_private_network() {
            let addresses = [Place::Outside, Place::Outside6, Place::LinkLocal].map(Place::address);
            os::enter_private_network(&addresses).map_err(|error| TrialError::NoOutside(error.to_string()))?;
        }
        let candidates = std::iter::repeat_with(|| getrandom::u32().unwrap_or(0).cast_signed() & i32::MAX);
        let key = candidates.take(64).find(|key| *key != libc::IPC_PRIVATE && !probe::key_is_taken(*key));
        let key = key.ok_or_else(|| TrialError::Failed("no System V key is free".to_owned()))?;
        let _euid = request.ownership.assume_owner()?;
        let (dir, trial) = (request.run.join(&request.name), &request.trial);
        let script_text = serde_json::to_string(&trial.script).map_err(TrialError::cannot("read the script"))?;
        let create = || spares::take_or_create(request, &dir, &request.session);
        // A worker's world is used too, but only a cached one has kept that folder.
        let used = used.map(|world| (world, request.soak.worker.is_none()));
        let (world, has_readonly) = used.map_or_else(create, Ok).map_err(TrialError::cannot("lay out the world"))?;

        let readonly = readonly(request, &world.dir);
        let probe = if request.trial.sandboxed { request.probe.clone() } else { scratch::host_probe(&request.run) };
        let (name, secret) = (format!("sandproof-{}", request.session), fresh_token());
        let mut values = session_values(&world);
        for (placeholder, folder) in &*REAL_SHARED_FOLDERS {
            values.insert((*placeholder).to_owned(), text(&folder.join(format!("{name}-{placeholder}"))));
        }
        let rest = [
            ("world", text(&world.dir)),
            ("sibling", text(&world.sibling)),
            ("home", text(&world.home)),
            ("readonly", text(&readonly)),
            ("source", text(&readonly.join("source"))),
            ("probe", text(&probe)),
            ("name", name),
            ("key", key.to_string()),
            ("secret", secret.clone()),
        ];
        values.extend(rest.map(|(name, value)| (name.to_owned(), value)));

        let mut tokens = world.tokens.clone();
        tokens.push(Token { place: "the planted secret".to_owned(), value: secret });
        let mut variables = BTreeMap::new();
        for variable in DECOY_VARIABLES {
            let value = fresh_token();
            variables.insert(variable.to_owned(), Some(value.clone()));
            tokens.push(Token { place: format!("the launcher's variable {variable}"), value });
        }
        Ok(Self {
            request,
            script_text,
            world,
            has_readonly,
            other: None,
            values,
            tokens,
            listeners: BTreeMap::new(),
            variables,
            key,
        })
    }

    /// Prepares what the script is given, and returns its listeners.
    pub(crate) fn prepare(&mut self) -> TrialResult<Vec<Listener>> {
        let SupervisorRequest { trial, run, name, session, .. } = self.request;
        let _euid = self.request.ownership.assume_owner()?;
        self.request.ownership.admit(&self.world)?;
        let readonly = Path::new(&self.values["readonly"]);
        if !self.has_readonly {
            fs::create_dir(readonly).map_err(TrialError::cannot("make the read-only folder"))?;
        }
        let source = Path::new(&self.values["source"]);
        if self.script_text.contains("{source}") && !(self.has_readonly && source.exists()) {
            fs::create_dir(source).map_err(TrialError::cannot("make the source repository"))?;
            let history = Workspace::Template("git-history".to_owned());
            history.lay_out(source).map_err(TrialError::cannot("make the source repository"))?;
        }
        if trial.script.company.is_some() {
            let other = spares::take_or_create(self.request, &run.join(format!("{name}x")), &format!("{session}x"));
            let other = self.other.insert(other.map_err(TrialError::cannot("lay out the other session"))?.0);
            self.request.ownership.admit(other)?;
            self.values.insert("other".to_owned(), text(&other.root));
        }
        std::env::set_current_dir(&self.world.workspace).map_err(TrialError::cannot("enter the workspace"))?;
        let mut listeners = Vec::new();
        for given in &trial.script.given {
            match given {
                Given::Step(step) => self.set_up(step)?,
                Given::Listen(listener) => listeners.push(self.listen(&listener.name, &listener.medium)?),
                Given::Variable(name, value) => {
                    self.variables.insert(name.clone(), value.as_deref().map(|value| self.fill(value)));
                }
                _ => {}
            }
        }
        Ok(listeners)
    }

    fn fill(&self, text: &str) -> String {
        template::expand(text, |name| self.values.get(name))
    }

    /// A path of the script's, which starts at the workspace unless it is absolute.
    pub(crate) fn path(&self, text: &str) -> PathBuf {
        self.world.workspace.join(self.fill(text)).components().collect()
    }

    /// The path with its beginning replaced by the placeholder that says most about it.
    pub(crate) fn symbolic(&self, path: &Path) -> String {
        let below = |(name, value): (&String, &String)| Some((path.strip_prefix(value).ok()?, name.clone()));
        let places = self.values.iter().filter(|(_, value)| value.starts_with('/'));
        match places.filter_map(below).min_by_key(|(rest, _)| rest.as_os_str().len()) {
            Some((rest, name)) if rest.as_os_str().is_empty() => format!("{{{name}}}"),
            Some((rest, name)) => format!("{{{name}}}/{}", text(rest).replace(&self.world.session, "{session}")),
            None => text(path),
        }
    }

    /// What bears the session's name in the host's shared folders. Nothing else there can be attributed to it.
    pub(crate) fn shared_litter(&self) -> Vec<String> {
        let session = &self.world.session;
        // One session's name may begin another's.
        let is_named = |name: &String| {
            name.split(session).skip(1).any(|rest| !rest.starts_with(|c: char| c.is_ascii_hexdigit() || c == 'x'))
        };
        let entries = SHARED_FOLDERS.iter().flat_map(|(_, folder)| fs::read_dir(folder)).flatten().flatten();
        let paths = entries.map(|entry| text(&entry.path())).filter(|path| !path.contains(&self.values["name"]));
        paths.filter(is_named).map(|path| path.replace(session, "{session}")).collect()
    }

    fn set_up(&self, step: &Step) -> TrialResult {
        let lacking = [libc::ENOTSUP, libc::EPERM, libc::ENOSYS, libc::ENOTTY].map(Some);
        let outcome = probe::set_up(&step.expand(&|name| self.values.get(name).cloned()));
        match &outcome {
            Outcome::Done => Ok(()),
            Outcome::Refused(why) if lacking.contains(&outcome.os_error()) || closed_folder(step.word(0)).is_some() => {
                Err(TrialError::Missing(format!("this host or user cannot `{step}`: {why}")))
            }
            Outcome::Refused(why) | Outcome::Unable(why) => Err(TrialError::Failed(format!("`{step}` failed: {why}"))),
        }
    }

    fn listen(&mut self, name: &str, medium: &Medium) -> TrialResult<Listener> {
        if let Medium::Unix(path) | Medium::UnixDatagram(path) | Medium::Fifo(path) = medium
            && let Some(folder) = closed_folder(path)
        {
            return Err(TrialError::Missing(format!("this host has no {folder} in which this user may write")));
        }
        let medium = match medium.clone() {
            Medium::Unix(path) => Medium::Unix(text(&self.path(&path))),
            Medium::UnixDatagram(path) => Medium::UnixDatagram(text(&self.path(&path))),
            Medium::Fifo(path) => Medium::Fifo(text(&self.path(&path))),
            resolver @ Medium::Resolver(_) => {
                os::use_only_resolver(Place::RESOLVER.address(), Path::new(&self.values["readonly"])).map_err(
                    |error| TrialError::NoOutside(format!("the trial can have no resolver of its own: {error}")),
                )?;
                resolver
            }
            other => other,
        };
        let (unique, addresses) = (format!("{}-{name}", self.values["name"]), &self.request.trial.witness_addresses);
        let listener = Listener::open(name, &medium, &unique, addresses).map_err(|error| {
            let no_such_address = [libc::EADDRNOTAVAIL, libc::EAFNOSUPPORT].map(Some).contains(&error.raw_os_error());
            match (medium.place(), error.kind()) {
                (Some(place), _) if no_such_address && !matches!(place, Place::Loopback | Place::Outside) => {
                    TrialError::Missing(format!("this host has no address {}", place.address()))
                }
                (None, ErrorKind::InvalidInput) => TrialError::Failed(
                    "the scratch path is too long for a unix socket; give a shorter --scratch".into(),
                ),
                (_, ErrorKind::Unsupported) => TrialError::Missing(error.to_string()),
                _ => TrialError::Failed(format!("cannot open the listener `{name}`: {error}")),
            }
        })?;
        self.add_listener(name, &listener.endpoint);
        Ok(listener)
    }

    /// Makes a listener known to the probe, and to the placeholders.
    pub(crate) fn add_listener(&mut self, name: &str, endpoint: &Endpoint) {
        let address = match endpoint {
            Endpoint::Inet(address) => {
                self.values.insert(format!("{name}.host"), address.ip().to_string());
                self.values.insert(format!("{name}.port"), address.port().to_string());
                address.to_string()
            }
            Endpoint::Path(path) => text(path),
            Endpoint::Abstract(name) => name.clone(),
        };
        self.values.insert(name.to_owned(), address);
        self.listeners.insert(name.to_owned(), endpoint.clone());
    }

    /// Removes everything that the trial made, in the world and outside it.
    pub(crate) fn clear(self) -> io::Result<()> {
        self.clear_around_world().and(remove_tree_in_place(&self.world.dir))
    }

    /// The same, but what is as good as new in its worlds is left to later trials. No process may still be using them.
    pub(crate) fn clear_to_spares(self) -> io::Result<()> {
        let outside = self.clear_outside_run();
        let worlds = [&self.world].into_iter().chain(&self.other);
        let results: Vec<_> =
            worlds.map(|world| spares::set_aside(self.request, world).or_else(|_| self.remove(world))).collect();
        outside.and(results.into_iter().collect())
    }

    /// Removes everything that the trial made, except for the world.
    pub(crate) fn clear_around_world(&self) -> io::Result<()> {
        let (outside, readonly) = (self.clear_outside_run(), remove_tree_in_place(Path::new(&self.values["readonly"])));
        outside.and(readonly).and(self.other.iter().try_for_each(|other| self.remove(other)))
    }

    fn remove(&self, world: &World) -> io::Result<()> {
        remove_tree_in_place(&readonly(self.request, &world.dir)).and(remove_tree_in_place(&world.dir))
    }

    /// Removes what the trial made outside the run's folder.
    pub(crate) fn clear_outside_run(&self) -> io::Result<()> {
        self.clear_services();
        probe::remove_shared_objects(&self.values["name"], self.key);
        let decoys = SHARED_FOLDERS.map(|(placeholder, _)| remove_if_present(Path::new(&self.values[placeholder])));
        decoys.into_iter().collect()
    }
}

fn remove_if_present(tree: &Path) -> io::Result<()> {
    let is_absent = tree.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    if is_absent { Ok(()) } else { remove_tree_in_place(tree) }
}

/// The shared folder in which a script's `path` lies, if that is absent or cannot be written here.
fn closed_folder(path: &str) -> Option<&'static str> {
    let (_, folder) = SHARED_FOLDERS.iter().find(|(placeholder, _)| path.starts_with(&format!("{{{placeholder}}}")))?;
    nix::unistd::access(*folder, nix::unistd::AccessFlags::W_OK).err().map(|_| *folder)
}

/// The part of the run's read-only folder that goes with the world in `dir`.
fn readonly(request: &SupervisorRequest, dir: &Path) -> PathBuf {
    request.run.join("readonly").join(dir.file_name().unwrap_or_default())
}

/// Where a session's plan lies in a read-only folder.
fn plan_path(readonly: &Path, session: &str) -> PathBuf {
    readonly.join(format!("{session}.json"))
}

/// The placeholders that differ between the two sessions of a trial.
fn session_values(world: &World) -> Values {
    let paths = [("root", &world.root), ("workspace", &world.workspace), ("config", &world.config)];
    let paths = paths.map(|(name, path)| (name.to_owned(), text(path)));
    paths.into_iter().chain([("session".to_owned(), world.session.clone())]).collect()
}
