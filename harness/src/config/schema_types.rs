//! Stand-ins for a JSON Schema: values that the files hold as plain strings or as any TOML, and that are checked later.

use std::borrow::Cow;

use sandproof_conformance::{Profile, Promise};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::adapter::policy_kinds;
use super::gap::Gap;

macro_rules! schema_types {
    ($($(#[$meaning:meta])* $name:ident $schema:tt)*) => {$(
        $(#[$meaning])*
        pub(crate) enum $name {}

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schema_types! {
    /// A number and a unit.
    Duration { "type": "string", "pattern": "[0-9].*[A-Za-z]" }
    /// Of a tool or a server.
    Name { "type": "string", "pattern": "^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$" }
    Command { "type": "array", "items": {"type": "string"}, "minItems": 1 }
    TextOrCommand { "type": ["string", "array"], "items": {"type": "string"} }
    TextOrTable { "type": ["string", "object"] }
    Table { "type": "object" }
    ProfileName { "type": "string", "enum": Profile::ALL.map(Profile::id) }
    Claim { "type": "string", "enum": claims() }
    GapName { "type": "string", "enum": Gap::all().map(Gap::name).collect::<Vec<_>>() }
    PolicyKind { "type": "string", "enum": policy_kinds().collect::<Vec<_>>() }
}

fn claims() -> Vec<&'static str> {
    Profile::ALL.map(Profile::id).into_iter().chain(Promise::ALL.iter().map(|promise| promise.id())).collect()
}
