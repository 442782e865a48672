//! The seccomp filters: system calls that lead past the namespaces and Landlock, or that no ordinary work needs.

use std::collections::BTreeMap;
use std::io;

use libc::{c_int, c_long};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use super::Walls;
use crate::policy::Policy;

const FORBIDDEN: &[c_long] = &[
    // Mounts and namespaces.
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_fsmount,
    libc::SYS_mount_setattr,
    libc::SYS_setns,
    libc::SYS_open_by_handle_at,
    // Keyrings and the kernel's log belong to no namespace.
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_keyctl,
    libc::SYS_syslog,
    // Large parts of the kernel that are open to a process with no capabilities.
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_fanotify_init,
    libc::SYS_quotactl,
];

/// Reported as missing, so that callers fall back on calls whose arguments a filter can see.
const MISSING: &[c_long] = &[
    libc::SYS_clone3,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_memfd_secret,
];

/// Without an IPC namespace these reach the host's objects.
const HOST_IPC: &[c_long] = &[
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
];

const SOCKET_TYPE_MASK: u64 = 0xf;
/// x32 calls pass the check for x86_64, and carry this bit in their number. No other call's number is so large.
const X32_BIT: u32 = 0x4000_0000;

/// A test of the low 32 bits of an argument, which is all that the kernel reads of an `int`.
type Test = (u8, SeccompCmpOp, c_int);

/// A call is denied if all its tests hold, and so always if it has none.
type Denial = (c_long, Vec<Test>);

pub(super) fn restrict(policy: &Policy, walls: Walls) -> io::Result<()> {
    let mut missing = always(MISSING);
    if !policy.programs.is_empty() {
        // A memfd lies on no mount and under no Landlock rule, so a program copied into one would start.
        missing.push((libc::SYS_memfd_create, vec![]));
    }
    for (denials, errno) in [(missing, libc::ENOSYS), (forbidden(policy, walls), libc::EPERM)] {
        let program = compile(denials, errno).map_err(io::Error::other)?;
        seccompiler::apply_filter(&program).map_err(io::Error::other)?;
    }
    Ok(())
}

fn forbidden(policy: &Policy, walls: Walls) -> Vec<Denial> {
    let mut denials = always(FORBIDDEN);
    // The other namespaces need a capability, which only a new user namespace would give.
    let new_user = (0, MaskedEq(libc::CLONE_NEWUSER as u64), libc::CLONE_NEWUSER);
    denials.extend([libc::SYS_clone, libc::SYS_unshare].map(|call| (call, vec![new_user.clone()])));
    denials.extend([libc::TIOCSTI, libc::TIOCLINUX].map(|request| (libc::SYS_ioctl, vec![(1, Eq, request as c_int)])));
    if policy.caps.memory.is_some() || policy.caps.bytes.is_some() || policy.caps.inodes.is_some() {
        // It would hide the process's open files from the watchdog.
        denials.push((libc::SYS_prctl, vec![(0, Eq, libc::PR_SET_DUMPABLE), (1, Eq, 0)]));
    }
    let families_but = |allowed: &[c_int]| allowed.iter().map(|&family| (0, Ne, family)).collect();
    denials.push((libc::SYS_socketpair, families_but(&[libc::AF_UNIX])));
    match walls {
        Walls::Namespaces(_) => denials.extend([
            // Other families, vsock for one, are not confined by a network namespace.
            (libc::SYS_socket, families_but(&[libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK])),
            (libc::SYS_socket, vec![(0, Eq, libc::AF_NETLINK), (2, Ne, libc::NETLINK_ROUTE)]),
            // The init's limits: the same user may lower them, whatever the capabilities.
            (libc::SYS_prlimit64, vec![(0, Eq, 1)]),
        ]),
        Walls::LandlockOnly(landlock) => {
            denials.extend(always(HOST_IPC));
            denials.push((libc::SYS_prlimit64, vec![(0, Ne, 0)]));
            if landlock.covers_unix_sockets() {
                denials.push((libc::SYS_socket, families_but(&[libc::AF_UNIX])));
            } else {
                // Only a connected pair is safe then: a datagram socket can still be aimed at any path.
                denials.push((libc::SYS_socket, vec![]));
                let kinds = [libc::SOCK_DGRAM, libc::SOCK_RAW];
                denials.extend(kinds.map(|kind| (libc::SYS_socketpair, vec![(1, MaskedEq(SOCKET_TYPE_MASK), kind)])));
            }
        }
    }
    denials
}

fn always(calls: &[c_long]) -> Vec<Denial> {
    calls.iter().map(|&call| (call, vec![])).collect()
}

/// The compiled filter also kills a process that makes a call of another architecture.
fn compile(denials: Vec<Denial>, errno: c_int) -> Result<BpfProgram, BackendError> {
    let mut rules: BTreeMap<c_long, Vec<SeccompRule>> = BTreeMap::new();
    for (call, tests) in denials {
        let alternatives = rules.entry(call).or_default();
        if !tests.is_empty() {
            let condition =
                |(index, op, value)| SeccompCondition::new(index, SeccompCmpArgLen::Dword, op, value as u64);
            alternatives.push(SeccompRule::new(tests.into_iter().map(condition).collect::<Result<_, _>>()?)?);
        }
    }
    let deny = SeccompAction::Errno(errno as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, deny, std::env::consts::ARCH.try_into()?)?;
    let instruction = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut program = vec![
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, X32_BIT),
        instruction(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ];
    program.extend(BpfProgram::try_from(filter)?);
    Ok(program)
}
