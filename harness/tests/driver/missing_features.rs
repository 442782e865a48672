//! Hosts that withhold a feature, simulated by a seccomp filter on one command and its descendants.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};

#[derive(Clone, Copy, Debug)]
pub(crate) enum MissingFeature {
    /// Creating a user namespace fails outright.
    Namespaces,
    /// As under Ubuntu's AppArmor rule: the namespaces are created, and the first use of a capability fails.
    Capabilities,
    /// As in a container that masks parts of `/proc`: the set-up fails half-way.
    Mounts,
    Landlock,
    /// The other way to create a user namespace.
    Unsharing,
    /// No namespace of any kind can be made that way, not even by root.
    AllUnsharing,
    Ipv6,
    Ptrace,
}

impl MissingFeature {
    fn instructions(self) -> [sock_filter; 5] {
        let refuse = |call: c_long, test: u32, first_argument: i32, errno: i32| {
            [
                instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0),
                instruction(BPF_JMP | BPF_JEQ, call as u32, 3),
                instruction(BPF_LD | BPF_W | BPF_ABS, 16, 0),
                instruction(BPF_JMP | test, first_argument as u32, 1),
                instruction(BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32, 0),
            ]
        };
        match self {
            Self::Namespaces => refuse(libc::SYS_clone, BPF_JSET, libc::CLONE_NEWUSER, libc::ENOSPC),
            Self::Capabilities => refuse(libc::SYS_sethostname, BPF_JGE, 0, libc::EPERM),
            Self::Mounts => refuse(libc::SYS_pivot_root, BPF_JGE, 0, libc::EPERM),
            Self::Landlock => refuse(libc::SYS_landlock_create_ruleset, BPF_JGE, 0, libc::ENOSYS),
            Self::Unsharing => refuse(libc::SYS_unshare, BPF_JSET, libc::CLONE_NEWUSER, libc::ENOSPC),
            Self::AllUnsharing => refuse(libc::SYS_unshare, BPF_JGE, 0, libc::EPERM),
            Self::Ipv6 => refuse(libc::SYS_socket, BPF_JEQ, libc::AF_INET6, libc::EAFNOSUPPORT),
            Self::Ptrace => refuse(libc::SYS_ptrace, BPF_JGE, 0, libc::EPERM),
        }
    }
}

fn instruction(code: u32, k: u32, skip_if_false: u8) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: skip_if_false, k }
}

pub(crate) fn lacking(lacks: &[MissingFeature], mut command: Command) -> Command {
    let mut filter = Vec::from_iter(lacks.iter().flat_map(|lack| lack.instructions()));
    filter.push(instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
    // SAFETY: the closure makes two system calls and does not allocate, and the filter outlives them.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
            nix::sys::prctl::set_no_new_privs()?;
            match libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &raw const program) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        })
    };
    command
}
