"""A test runner: children, workers, signals, timers and a terminal."""

import getpass
import multiprocessing
import os
import platform
import pty
import resource
import secrets
import signal
import subprocess
import termios
import threading
import time
import tty
from multiprocessing import shared_memory

assert subprocess.run(["cat"], input=b"x", capture_output=True, timeout=5, check=True).stdout == b"x"
child = subprocess.Popen(["sleep", "5"], start_new_session=True, stdin=subprocess.DEVNULL)
assert os.getpgid(child.pid) == os.getsid(child.pid) == child.pid
os.killpg(child.pid, signal.SIGTERM)
os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
assert child.wait() == -signal.SIGTERM
assert os.waitpid(os.posix_spawnp("true", ["true"], os.environ, resetids=True), 0)[1] == 0
with multiprocessing.Pool(2) as pool:
    assert pool.map(abs, [-1, -2]) == [1, 2]
memory = shared_memory.SharedMemory(create=True, size=16)
memory.unlink()
thread = threading.Thread(target=time.sleep, args=[0.001])
thread.start()
thread.join()

caught = []
signal.signal(signal.SIGALRM, lambda *_: caught.append(1))
signal.raise_signal(signal.SIGALRM)
assert caught and signal.alarm(5) == 0 and signal.getitimer(signal.ITIMER_REAL)[0] > 0
signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
signal.pause()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
signal.sigpending()
signal.sigwait([signal.SIGALRM])
signal.alarm(0)

ours, theirs = pty.openpty()
tty.setraw(theirs)
termios.tcdrain(theirs)
assert os.ttyname(theirs) and os.get_terminal_size(ours) is not None
assert min(os.getpid(), os.getppid(), os.getuid(), os.geteuid(), os.getgid(), os.getegid(), os.getpgrp()) >= 0
assert threading.get_native_id() > 0 and getpass.getuser() and platform.uname().system and secrets.token_hex()
os.setgid(os.getgid()), os.setuid(os.getuid())
os.getgroups(), os.getresuid(), os.getresgid(), os.sched_getaffinity(0), os.sched_yield(), os.getloadavg(), os.nice(1)
assert os.times().elapsed > 0 and time.process_time() > 0 and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
time.get_clock_info("process_time")
resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE))
print("done")
