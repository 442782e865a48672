//! The probe's calls on Linux.
//!
//! A call that this kernel or processor lacks is refused as not implemented. The baseline then fails too, which skips
//! the case.

mod calls;
mod events;
mod files;
mod lifetime;
mod namespaces;
mod network;
mod processes;
mod queues;
mod uring;

pub(crate) use calls::*;
pub(crate) use events::*;
pub(crate) use files::*;
pub(crate) use lifetime::*;
pub(crate) use namespaces::*;
pub(crate) use network::*;
pub(crate) use processes::*;
pub(crate) use queues::*;

only_on! {
    "macos":
    arguments_of(nix::unistd::Pid) -> Vec<u8>;
    clone_file(&std::ffi::CStr, &std::ffi::CStr) -> ();
    find_port(&std::ffi::CStr) -> ();
    mark_compressed(std::os::fd::BorrowedFd<'_>) -> ();
    move_spare_blocks(std::os::fd::BorrowedFd<'_>, std::os::fd::BorrowedFd<'_>) -> ();
    publish_port(&std::ffi::CStr) -> ();
}
