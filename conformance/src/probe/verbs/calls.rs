//! Verbs that make one system call each, with harmless arguments, so that a failure names the call that was denied.

use super::{Family, verb};
use crate::probe::os;

pub(super) const FAMILY: Family = Family {
    title: "Single system calls, on Linux",
    sets_up: false,
    verbs: &[
        verb(
            "use getpid|getppid|gettid|getuid|geteuid|getgid|getegid|getgroups|getresuid|getresgid|setresuid|setresgid|\
             setuid|setgid|getpgid|getpgrp|getsid|getpriority|ioprio_set|sched_getaffinity|sched_setaffinity|\
             sched_yield|times|sysinfo|clock_gettime|clock_getres|clock_nanosleep|umask|waitid|exit_group|mremap|munmap|\
             madvise",
            "calls $1 on its own process",
            |_, step| os::use_process(step.word(0)),
        ),
        verb(
            "use-signal alarm|getitimer|timer_create|pause|rt_sigsuspend|rt_sigpending|rt_sigtimedwait|tgkill|signalfd4",
            "calls $1 while it catches SIGALRM",
            |_, step| os::use_signal(step.word(0)),
        ),
        verb(
            "use-file PATH by stat|newfstatat|fstat|statx|fstatfs|access|faccessat2|listxattr|llistxattr|flistxattr|\
             lgetxattr|fgetxattr|lseek|pread64|readv|preadv2|pwritev2|fadvise64|dup|dup2|dup3|F_DUPFD|F_DUPFD_CLOEXEC|\
             F_SETFD|F_SETFL|F_GETLK|F_SETLKW|FIOCLEX|FIONCLEX|FIONBIO|FIONREAD",
            "calls $3 on the file $1",
            |_, step| os::use_file(step.word(0), step.word(2)),
        ),
        verb("use-names PATH PATH by link|symlinkat|renameat", "gives $1 the name $2 with $4", |_, step| {
            os::use_names(step.word(0), step.word(1), step.word(3))
        }),
        verb("use-link PATH by readlink|readlinkat", "reads the link $1 with $3", |_, step| {
            os::use_link(step.word(0), step.word(2))
        }),
        verb(
            "use-socket getpeername|sendto|recvfrom|shutdown|ppoll|epoll_pwait|syncfs|SO_TYPE|SO_ERROR|SO_REUSEADDR|\
             SO_REUSEPORT|SO_KEEPALIVE|TCP_NODELAY|IPV6_V6ONLY|AF_NETLINK|AF_VSOCK",
            "uses $1 on a socket of its own, which leads nowhere else",
            |_, step| os::use_socket(step.word(0)),
        ),
        verb(
            "use-terminal TIOCGWINSZ|TIOCSWINSZ|TIOCGPTN|TCSADRAIN|TCSBRK|TIOCSCTTY",
            "uses $1 on a pseudo-terminal of its own",
            |_, step| os::use_terminal(step.word(0)),
        ),
    ],
};
