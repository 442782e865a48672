//! The adapter file: its keys, and the adapter that they make.

use std::collections::BTreeMap;
use std::path::Path;

use sandproof_conformance::case::Os;
use sandproof_input::{Problem, Source, Spanned};
use sandproof_reports::digest;
use schemars::JsonSchema;
use serde::Deserialize;

use super::params::{self, Param};
use super::reader::{Reader, Table, Words};
use super::variant::Variant;
use super::word::POLICY_PREFIX;
use super::{AdapterText, PolicyText, Version, driver, guest, own_settings};
use crate::config::{Adapter, Launcher, schema_types};

/// How to run a command in one sandbox.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("oneOf" = [{"required": ["command"]}, {"required": ["guest"]}, {"required": ["driver"]}]))]
struct File {
    /// How reports name the sandbox.
    name: String,
    /// Starts one call. `{argv}` or `{shell}` stands for the payload.
    #[schemars(with = "Option<schema_types::Command>")]
    command: Option<Words>,
    /// In place of `command`, for a sandbox that shares no files with the host.
    guest: Option<guest::Written>,
    /// In place of `command`, for a sandbox that is a library or a service.
    driver: Option<driver::Written>,
    /// The version, or a command that prints it.
    #[schemars(with = "Option<schema_types::TextOrCommand>")]
    version: Option<Spanned<toml::Value>>,
    /// The profiles and promises that gate. Without it, core.
    #[schemars(with = "Option<Vec<schema_types::Claim>>")]
    claims: Option<Words>,
    /// What holds on Linux alone.
    linux: Option<System>,
    /// What holds on macOS alone.
    macos: Option<System>,
    /// Whether the adapter was written from the sandbox's documentation alone.
    #[serde(default)]
    not_yet_run: bool,
    /// Whether the payload sees the programs of an image, and not the host's.
    #[serde(default)]
    own_programs: bool,
    /// Whether the launcher keeps a user namespace between calls, and so must never be started in another.
    #[serde(default)]
    own_user_namespace: bool,
    /// What only the user can know, each used as `{params.NAME}`.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Param>")]
    params: BTreeMap<Spanned<String>, Param>,
    /// The variables of the user's that the launcher gets.
    #[serde(default)]
    inherit: Vec<String>,
    /// The launcher's further variables.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    env: Table,
    /// Templates that are written to `{config}`, by name.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    files: Table,
    /// How a settings file of the user's takes the place of a generated one.
    own_settings: Option<own_settings::Written>,
    /// Runs after the launcher is killed, before the census.
    #[schemars(with = "Option<Vec<String>>")]
    stop: Option<Words>,
    /// Runs after every call.
    #[schemars(with = "Option<Vec<String>>")]
    teardown: Option<Words>,
    /// Another build of sandproof, for a guest that cannot run this one.
    #[schemars(with = "Option<String>")]
    probe: Option<Spanned<String>>,
    /// By kind of policy, what `{policy}` becomes for each value.
    #[serde(default)]
    #[schemars(with = "BTreeMap<schema_types::PolicyKind, Vec<String>>")]
    policy: BTreeMap<Spanned<String>, Words>,
    /// By kind of policy, how `{policy.KIND}` spells its values.
    #[serde(default)]
    #[schemars(with = "BTreeMap<schema_types::PolicyKind, PolicyText>")]
    policy_text: BTreeMap<Spanned<String>, PolicyText>,
    /// The same sandbox with its policy missing or spoiled, by name.
    #[serde(default)]
    broken: BTreeMap<String, Variant>,
    /// The same sandbox with its network allowed: the control for `--witness-address`.
    network_allowed: Option<Variant>,
}

/// What an adapter says for one operating system.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct System {
    /// The profiles and promises that gate there, in place of the adapter's `claims`.
    #[schemars(with = "Vec<schema_types::Claim>")]
    claims: Words,
}

impl File {
    /// The launcher's command, and the one that has the place for a policy.
    fn commands(&self, source: &Source) -> Result<(&Words, &Words), Problem> {
        let fits_guest = self.teardown.is_none() && self.broken.is_empty();
        let (at, message, help) = match (&self.command, &self.guest, &self.driver) {
            (Some(command), None, None) => return Ok((command, command)),
            (None, Some(guest), None) if fits_guest => return Ok((&guest.exec, guest.policed())),
            (None, None, Some(it)) if it.shares_files || fits_guest => return Ok((&it.command, &it.command)),
            (None, None, None) => (0..0, "missing field `command`", "add it, or a [guest] or [driver] table"),
            (None, None, Some(driver)) => {
                (driver.command.span(), "a driver that shares no files has no `teardown` or `broken`", "remove them")
            }
            (.., Some(driver)) => {
                (driver.command.span(), "an adapter with a [driver] table has no `command` or [guest]", "remove one")
            }
            (_, Some(guest), None) => (
                guest.exec.span(),
                "an adapter with a [guest] table has no `command`, `teardown` or `broken`",
                "remove them; `exec` and `destroy` do the work",
            ),
        };
        Err(source.problem(at, message, help))
    }
}

impl Adapter {
    pub(crate) fn json_schema(generator: schemars::SchemaGenerator) -> schemars::Schema {
        generator.into_root_schema_for::<File>()
    }

    pub(crate) fn parse(text: &AdapterText) -> Result<Self, Problem> {
        let (source, folder) = (&text.source, text.folder());
        let file: File = source.parse()?;
        let declared = file.params.keys().map(|name| format!("{}{}", params::PREFIX, name.get_ref()));
        let declared = declared.chain(file.policy_text.keys().map(|kind| format!("{POLICY_PREFIX}{}", kind.get_ref())));
        let declared = declared.chain(file.guest.iter().flat_map(|_| guest::PLACEHOLDERS.map(str::to_owned)));
        let declared = declared.chain(file.driver.iter().map(|_| driver::PLACEHOLDER.to_owned()));
        let reader = Reader { source, folder, declared: declared.collect() };
        let (command, policed) = file.commands(source)?;
        let driven_guest = file.driver.as_ref().filter(|it| !it.shares_files).map(|_| guest::Guest::default());
        let inherit = |name: &String| Some((name.clone(), std::env::var(name).ok()?));
        let optional = |words: &Option<Words>| words.as_ref().map_or(Ok(Vec::new()), |words| reader.command(words));
        let launcher = Launcher {
            command: reader.launch_command(command)?,
            env: reader.env(&file.env)?,
            files: reader.files(&file.files)?,
            own_settings: None,
            stop: optional(&file.stop)?,
            teardown: optional(&file.teardown)?,
            policy: reader.policy(&file.policy, policed)?,
            policy_text: reader.policy_text(&file.policy_text)?,
            own_user_namespace: file.own_user_namespace,
            params: BTreeMap::new(),
            overrides: BTreeMap::new(),
            inherited: file.inherit.iter().filter_map(inherit).collect(),
            guest: file.guest.as_ref().map(|guest| guest.read(&reader)).transpose()?.or(driven_guest),
            driver: file.driver.as_ref().map(|driver| driver.read(&reader)).transpose()?,
        };
        if !launcher.has_place_for_payload() {
            let help = "add \"{argv}\" where the payload's arguments go, or \"{shell}\" for them as one quoted string";
            return Err(source.problem(command.span(), "the command never starts the payload", help));
        }
        let vary = |(name, variant): (&String, &Variant)| Ok((name.clone(), variant.of(&launcher, &reader)?));
        let broken = file.broken.iter().map(vary).collect::<Result<_, Problem>>()?;
        let network_allowed = file.network_allowed.as_ref().map(|it| it.of(&launcher, &reader)).transpose()?;
        let probe_param = file.probe.as_ref().map(|probe| reader.param_of(probe)).transpose()?.flatten();
        let probe = file.probe.as_ref().filter(|_| probe_param.is_none());
        let systems = [(Os::Linux, &file.linux), (Os::Macos, &file.macos)].into_iter();
        let system_claims =
            systems.filter_map(|(os, own)| Some(reader.claims(&own.as_ref()?.claims).map(|it| (os, it))));
        let mut adapter = Self {
            system_claims: system_claims.collect::<Result<_, _>>()?,
            name: file.name,
            digest: digest(source.text()),
            scripts: text.scripts(),
            version: file.version.as_ref().map_or(Ok(Version::Text(String::new())), |it| reader.version(it))?,
            claims: file.claims.as_ref().map(|claims| reader.claims(claims)).transpose()?,
            probe: probe.map(|probe| reader.program(probe)).transpose()?.map(Into::into),
            probe_param,
            params: file.params.iter().map(|(name, param)| (name.get_ref().clone(), param.clone())).collect(),
            own_programs: file.own_programs || launcher.guest.is_some(),
            not_yet_run: file.not_yet_run,
            notes: Vec::new(),
            own_settings: file.own_settings.as_ref().map(|it| it.read(&reader, &launcher)).transpose()?,
            launcher,
            broken,
            network_allowed,
        };
        if let (Version::Command(words), true) = (&mut adapter.version, adapter.launcher.needs_private_network()) {
            words.splice(..0, driver::WITHOUT_NETWORK.map(str::to_owned));
        }
        for (name, param) in &file.params {
            reader.check_used(name, params::PREFIX, "parameter")?;
            if let Some(default) = &param.default {
                reader.locate(name, adapter.assign(name.get_ref(), default, folder.unwrap_or(Path::new("/"))))?;
            }
        }
        if adapter.own_settings.is_some() {
            let description = "your own settings file, in place of the adapter's".to_owned();
            adapter.params.insert(own_settings::PARAM.to_owned(), Param { description, default: Some(String::new()) });
        }
        Ok(adapter)
    }
}
