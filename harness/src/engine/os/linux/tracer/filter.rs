//! The seccomp filter that hands the calls of the table to the tracer, and lets all others run at full speed.

use std::io;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, sock_filter};
use nix::errno::Errno;

use super::calls::{self, ARCHITECTURE, WRITING, When, X32};
use crate::engine::os::trace::Rules;

/// Offsets in struct seccomp_data. An argument's low half comes first on both architectures.
const NUMBER: u32 = 0;
const ARCH: u32 = 4;
const ARGUMENTS: u32 = 16;

const TRACE: sock_filter = instruction(BPF_RET, libc::SECCOMP_RET_TRACE, 0, 0);
const ALLOW: sock_filter = instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0);

const fn instruction(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}

fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0)
}

fn skip_unless(test: u32, value: u32, count: u8) -> sock_filter {
    instruction(BPF_JMP | test, value, 0, count)
}

fn program(rules: &Rules) -> Vec<sock_filter> {
    let native = instruction(BPF_JMP | BPF_JEQ, ARCHITECTURE, 1, 0);
    let mut program = vec![load(ARCH), native, TRACE, load(NUMBER), skip_unless(BPF_JSET, X32, 1), TRACE];
    for call in calls::all() {
        let condition = match call.when {
            When::Egress if rules.egress.is_empty() => continue,
            When::Launcher if !rules.of_launcher => continue,
            When::Writing(flags) if rules.reads_except.is_none() && !rules.of_launcher => {
                Some((flags, BPF_JSET, WRITING as u32))
            }
            When::HasBit(argument, bit) => Some((argument, BPF_JSET, bit)),
            When::Equals(argument, value) => Some((argument, BPF_JEQ, value)),
            When::Always | When::Egress | When::Launcher | When::Writing(_) => None,
        };
        let body = condition.map_or(vec![TRACE], |(argument, test, value)| {
            vec![load(ARGUMENTS + 8 * argument), skip_unless(test, value, 1), TRACE, load(NUMBER)]
        });
        program.push(skip_unless(BPF_JEQ, call.number as u32, body.len() as u8));
        program.extend(body);
    }
    program.push(ALLOW);
    program
}

/// With no tracer attached, every call of the table fails from here on.
pub(super) fn install(rules: &Rules) -> io::Result<()> {
    let mut program = program(rules);
    let filter = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    // This filter is no sandbox, so it asks for none of the slow mitigations that older kernels tie to one.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the kernel only reads the program, which outlives the call.
    let install =
        || unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const filter) };
    // Root may have a filter without giving up setuid programs.
    if install() != 0 {
        nix::sys::prctl::set_no_new_privs()?;
        Errno::result(install())?;
    }
    Ok(())
}
