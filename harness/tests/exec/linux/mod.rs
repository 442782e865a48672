//! What only the Linux sandbox does.

mod caps;
mod mounts;
mod programs;
mod protected;
mod reduced;
