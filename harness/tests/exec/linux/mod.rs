//! What only the Linux sandbox does.

mod caps;
mod lack;
mod mounts;
mod programs;
mod reduced;
