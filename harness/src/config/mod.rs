//! What users write: the registry, adapters, known failures and flags. Each is parsed once into a valid type.

pub(crate) mod adapter;
mod gap;
pub(crate) mod known_failures;
pub(crate) mod program;
pub(crate) mod registry;
pub(crate) mod schema_types;
pub(crate) mod scripts;
pub(crate) mod secrets;
pub(crate) mod settings;
mod shard;
mod witness_address;

pub(crate) use adapter::{Adapter, Launcher, quote_all};
pub(crate) use gap::Gap;
pub(crate) use known_failures::KnownFailures;
pub(crate) use registry::{
    Effect, Entry, Example, Expected, Exposed, Input, Located, Place, Registry, Schema, Server, ServerTool, Target,
    Tool,
};
pub(crate) use secrets::Redactor;
pub(crate) use settings::Settings;
pub(crate) use shard::Shard;
pub(crate) use witness_address::WitnessAddresses;
