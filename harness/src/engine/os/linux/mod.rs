//! Linux.

mod attributes;
mod features;
mod lookups;
mod mark;
mod network;
mod processes;
mod spawn;
mod survey;
mod tracer;
mod usage;

pub(crate) use attributes::{attributes, spread_subfolders};
pub(crate) use features::{landlock_version, try_tracing, try_user_namespace};
pub(crate) use lookups::keep_lookups_built_in;
pub(crate) use mark::{mark_descendants, marked_by};
pub(crate) use network::{
    abstract_address, enter_private_network, listening_ports, network_encloses, packet_socket, use_only_resolver,
};
pub(crate) use processes::{
    adopt_orphans, all_pids, children, family, keep_privileges_across_ids, process, settings, status_field,
};
pub(crate) use spawn::spawn_session;
pub(crate) use survey::{OpenWatcher, mounts, open_folder};
pub(crate) use tracer::trace_self;
pub(crate) use usage::{descriptors, own_memory, resident_memory};

/// Where the user's cache lies below the home, unless XDG_CACHE_HOME says otherwise.
pub(crate) const CACHE_FOLDER: &str = ".cache";
