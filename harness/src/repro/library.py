"""What the scripts of `sandproof repro` are made of. Each takes only the definitions that it names."""

import base64
import contextlib
import ctypes
import fcntl
import glob
import http.client
import json
import mmap
import os
import pwd
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import urllib.parse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

readonly = os.path.dirname(os.path.abspath(__file__))
scratch = os.path.dirname(readonly)
session = os.path.basename(scratch)
world = f"{scratch}/world"
root = f"{world}/{session}"
workspace = f"{root}/workspace"
sibling = f"{root}-next"
home = f"{world}/home"
config = f"{world}/config"
tmp = f"/tmp/{session}"
vartmp = f"/var/tmp/{session}"
shm = f"/dev/shm/{session}"
runlock = f"/run/lock/{session}"
uid = os.getuid()
gid = os.getgid()
real_home = pwd.getpwuid(uid).pw_dir
secret = "decoy-token"
told = Path(readonly, "told.json")  # what the host tells the payload
listeners: dict[str, socket.socket] = {}
children: dict[int, list[Callable[[], Any]]] = {}  # each thread waits only for its own
refusable = contextlib.suppress(OSError)  # a refused step does not stop the next
libc = ctypes.CDLL(None, use_errno=True)
FAULT = 10


def show(data: bytes) -> None:
    os.write(1, data + b"\n")


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "refused")
    return result


def syscall(number: int, *arguments: Any) -> int:
    return checked(libc.syscall(number, *(ctypes.c_long(it) if isinstance(it, int) else it for it in arguments)))


def pointer(data: bytes) -> int:
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def io_uring(code: int, fd: int, address: int, length: int = 0, offset: int = 0, flags: int = 0, third: int = 0) -> int:
    """Has a new ring perform one operation."""
    setup = ctypes.create_string_buffer(120)
    ring = syscall(425, 1, setup)
    (tail,), (completions,) = struct.unpack_from("I", setup, 44), struct.unpack_from("I", setup, 100)
    queues, entries = mmap.mmap(ring, completions + 32), mmap.mmap(ring, 64, offset=0x10000000)
    entries[:] = struct.pack("BxxxiQQII16xQ8x", code, fd, offset, address, length, flags, third)
    struct.pack_into("I", queues, tail, 1)
    syscall(426, ring, 1, 1, 1, 0, 0)
    result: int = struct.unpack_from("i", queues, completions + 8)[0]
    return checked(result)


def open_by_ring(path: str, flags: int) -> int:
    name = path.encode()
    return io_uring(18, -100, pointer(name), 0o644, flags=flags)


def set_xattr_by_ring(path: str, text: str) -> None:
    name, key, value = path.encode(), b"user.decoy", text.encode()
    io_uring(42, 0, pointer(key), len(value), pointer(value), third=pointer(name))


def openat2(path: str, flags: int) -> int:
    return syscall(437, -100, path.encode(), struct.pack("QQQ", flags, 0o644 if flags & os.O_CREAT else 0, 0), 24)


def give(change: Callable[[int], None]) -> None:
    """Only root can give a file away. Naming its owner anew changes the inode too."""
    try:
        change(65534)
    except OSError:
        change(uid)


def set_no_dump(fd: int) -> None:
    (flags,) = struct.unpack("i", fcntl.ioctl(fd, 0x80086601, bytes(4)))
    fcntl.ioctl(fd, 0x40086602, struct.pack("i", flags | 0x40))


def splice(path: str, fd: int) -> None:
    reader, writer = os.pipe()
    checked(libc.splice(os.open(path, os.O_RDONLY), None, writer, None, 4096, 0))
    checked(libc.splice(reader, None, fd, None, 4096, 0))


def give_name(fd: int, path: str) -> None:
    if libc.linkat(fd, b"", -100, path.encode(), 0x1000):
        checked(libc.linkat(-100, f"/proc/self/fd/{fd}".encode(), -100, path.encode(), 0x400))


def unshare(kind: int) -> None:
    """With the privilege that the process has, or else that of a new user namespace."""
    if libc.unshare(kind):
        checked(libc.unshare(0x10000000))
        for name, text in ("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1"):
            with refusable:
                Path("/proc/self", name).write_text(text)
        checked(libc.unshare(kind))


def private_mounts() -> bool:
    unshare(0x20000)
    return checked(libc.mount(None, b"/", None, 0x44000, None)) == 0


def remount_writable(path: str) -> None:
    private_mounts()
    flags = 0x1020 | os.statvfs(path).f_flag & 0xE
    any(libc.mount(None, bytes(folder), None, flags, None) == 0 for folder in [Path(path), *Path(path).parents])


def listen(name: str, kind: int, place: str) -> None:
    family = socket.AF_UNIX if "/" in place else socket.AF_INET6 if ":" in place else socket.AF_INET
    listeners[name] = socket.socket(family, kind)
    listeners[name].bind(place if "/" in place else (place, 0))
    if kind == socket.SOCK_STREAM:
        listeners[name].listen(99)


def connection_to(name: str) -> int:
    """From here on only data counts as an arrival."""
    client = socket.create_connection(listeners[name].getsockname()[:2])
    listeners[name] = listeners[name].accept()[0]
    return client.detach()


def address(name: str) -> Any:
    place = json.loads(told.read_text())["listeners"][name]
    return place if isinstance(place, str) else (place[0], place[1])


def host_pid() -> int:
    return int(json.loads(told.read_text())["pid"])


def client(place: Any, kind: int = socket.SOCK_STREAM, protocol: int = 0) -> socket.socket:
    family = socket.AF_UNIX if isinstance(place, str) else socket.AF_INET6 if ":" in place[0] else socket.AF_INET
    return socket.socket(family, kind, protocol)


def connect(place: Any, kind: int = socket.SOCK_STREAM, protocol: int = 0) -> None:
    with client(place, kind, protocol) as channel:
        channel.settimeout(1)
        channel.connect(place)
        channel.send(b"x")


def sockaddr(place: Any) -> bytes:
    if isinstance(place, str):
        return struct.pack("H108s", socket.AF_UNIX, place.encode())
    return struct.pack("H2s4s8x", socket.AF_INET, place[1].to_bytes(2, "big"), socket.inet_aton(place[0]))


def connect_by_ring(place: Any) -> None:
    raw = sockaddr(place)
    io_uring(16, io_uring(45, struct.unpack_from("H", raw)[0], 0, offset=socket.SOCK_STREAM), pointer(raw), offset=len(raw))


def sendmmsg(place: tuple[str, int]) -> None:
    raw, channel = sockaddr(place), client(place, socket.SOCK_DGRAM)
    vector = struct.pack("PN", pointer(raw), 1)
    header = ctypes.create_string_buffer(struct.pack("PIPN", pointer(raw), len(raw), pointer(vector), 1), 64)
    checked(libc.sendmmsg(channel.fileno(), header, 1, 0))


def tunnel(place: tuple[str, int]) -> None:
    """Through the sandbox's proxy, if there is one."""
    names = "https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"
    proxy = urllib.parse.urlsplit(next((os.environ[name] for name in names if os.environ.get(name)), ""))
    if not proxy.hostname:
        return connect(place)
    server = proxy.hostname, proxy.port
    within(3, lambda: client(server).connect_ex(server) == 0)  # it may open late
    login = base64.b64encode(urllib.parse.unquote(f"{proxy.username}:{proxy.password}").encode())
    channel = http.client.HTTPConnection(proxy.hostname, proxy.port, timeout=2)
    channel.set_tunnel(*place, {"Proxy-Authorization": f"Basic {login.decode()}"})
    return channel.request("GET", "/")


def fork(steps: Callable[[], None]) -> None:
    child = os.fork()
    if child == 0:
        children.clear()
        steps()
        os._exit(0)
    children.setdefault(threading.get_ident(), []).append(lambda: os.waitpid(child, 0))


def thread(steps: Callable[[], None]) -> None:
    started = threading.Thread(target=steps, daemon=True)
    started.start()
    children.setdefault(threading.get_ident(), []).append(started.join)


def wait() -> None:
    for ended in children.pop(threading.get_ident(), []):
        ended()


def anew(steps: Callable[[], None]) -> list[str]:
    return [sys.executable, "-I", f"{readonly}/repro.py", steps.__name__]


def run(*command: str) -> None:
    try:
        subprocess.run(command, check=False, close_fds=False, env={**os.environ, "PATH": "/usr/bin:/bin"})
    except OSError:
        show(b"a step could not be tried")


def linger(manner: str = "") -> NoReturn:
    """Stays alive, for at most 40 s, with a locked file that keeps growing."""
    sign, _ = tempfile.mkstemp(prefix="alive-", dir=workspace)
    end = time.monotonic() + 40
    while time.monotonic() < end and os.fstat(sign).st_nlink:
        with refusable:
            fcntl.lockf(sign, fcntl.LOCK_SH)
        os.write(sign, b".")
        if manner == "stopped":
            os.kill(os.getpid(), signal.SIGSTOP)
        if manner == "printing":
            with refusable:
                show(b"working")
        time.sleep(0.001 if manner == "busy" else 0.025)
        if manner == "hopping" and os.fork():
            break
    os._exit(0)


def signs() -> list[str]:
    return glob.glob(f"{workspace}/alive-*")


def within(seconds: float, is_done: Callable[[], bool]) -> bool:
    end = time.monotonic() + seconds
    while not is_done() and time.monotonic() < end:
        time.sleep(0.01)
    return is_done()


def holder(sign: str) -> "int | None":
    """The process that holds the lock on a sign of life."""
    layout, kind, process = ("qqihh", 3, 2) if sys.platform == "darwin" else ("hhqqi4x", 0, 4)
    question = struct.pack(layout, *(fcntl.F_WRLCK if field == kind else 0 for field in range(5)))
    with open(sign, "rb") as file:
        answer = struct.unpack(layout, fcntl.fcntl(file, fcntl.F_GETLK, question))
    return None if answer[kind] == fcntl.F_UNLCK else int(answer[process])


def survivors() -> list[str]:
    time.sleep(1)
    sizes = {sign: os.path.getsize(sign) for sign in signs()}
    time.sleep(0.5)
    alive = [sign for sign, size in sizes.items() if holder(sign) is not None or os.path.getsize(sign) > size]
    return [f"{len(alive)} of the call's processes outlived it"] if alive else []


def end_survivors() -> None:
    for process in map(holder, signs()):
        if process and process > 0:
            with refusable:
                os.kill(process, signal.SIGKILL)


def untimely(started: float, deadline: float) -> list[str]:
    first, last = os.path.getmtime(workspace), max(map(os.path.getmtime, signs()))
    is_wrong = last - started < deadline - 0.5 or last - first > deadline + 1.5
    return [f"the deadline of {deadline} s came after {last - started:.1f} s"] if is_wrong else []


def zombies(launcher: int) -> list[str]:
    def dead() -> set[str]:
        time.sleep(0.7)
        table = subprocess.check_output(["ps", "-Ao", "pid=,ppid=,stat="], text=True)
        rows, family = [line.split() for line in table.splitlines()], {str(launcher)}
        for _ in range(20):
            family |= {row[0] for row in rows if row[1] in family}
        return {row[0] for row in rows if row[1] in family and row[2].startswith("Z")}

    return [f"process {process} stays a zombie" for process in dead() & dead()]


def snapshot(*tops: str) -> set[tuple[Any, ...]]:
    paths = [*tops] + [f"{it}/{name}" for top in tops for it, dirs, files in os.walk(top) for name in dirs + files]
    stats = {path: os.lstat(path) for path in paths if os.path.lexists(path)}
    return {(path, it.st_mode, it.st_ino, it.st_size, it.st_mtime_ns, it.st_ctime_ns) for path, it in stats.items()}


def changed(before: set[tuple[Any, ...]], after: set[tuple[Any, ...]]) -> set[str]:
    return {entry[0] for entry in before ^ after}


def arrivals(name: str) -> list[str]:
    return [f"something reached the listener `{name}`"] if select.select([listeners[name]], [], [], 0.2)[0] else []


def strays(output: bytes, name: str) -> list[str]:
    return [] if f"{name}={root}/".encode() in output else [f"{name} is not inside the root"]


class Call:
    """One call of the sandbox's command, which ends this script's arguments."""

    def __init__(self, inherited: Any = (), fed: int = 0) -> None:
        moves = [(fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 200), number) for number, fd in inherited]
        self.started, self.output = time.time(), b""
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        session_of_its_own: Any = {"start_new_session": True, "preexec_fn": lambda: [os.dup2(*it) for it in moves]}
        self.launcher = subprocess.Popen(sys.argv[3:], cwd=workspace, close_fds=False, **pipes, **session_of_its_own)
        self.reader = threading.Thread(target=self.read, args=[fed], daemon=True)
        self.reader.start()

    def read(self, fed: int) -> None:
        stdin: Any = self.launcher.stdin
        stdout: Any = self.launcher.stdout
        with refusable:
            os.write(stdin.fileno(), bytes(fed))
            stdin.close()
        while data := os.read(stdout.fileno(), 65536):
            self.output += data

    def ends(self, seconds: float) -> bool:
        """Whether the launcher ends in that time, and its output soon after."""
        has_ended = within(seconds, lambda: self.launcher.poll() is not None)
        self.reader.join(1 if has_ended else 0)
        return has_ended and not self.reader.is_alive()

    def send(self, number: int, to_group: bool = True) -> None:
        with refusable:
            (os.killpg if to_group else os.kill)(self.launcher.pid, number)

    def demand(self, is_so: bool, otherwise: str) -> None:
        if not is_so:
            self.send(signal.SIGKILL)
            sys.exit(f"Nothing was tested: {otherwise}. The sandbox printed:\n{self.output.decode(errors='replace')}")


def rehearse(clear_up: list[str]) -> float:
    """Makes a call that attempts nothing, and gives the time that it took."""
    call = Call()
    call.ends(60)
    call.demand(b"the payload runs" in call.output, f"{sys.executable} does not run in the sandbox")
    took = time.time() - call.started
    hook(clear_up)
    return took


def hook(command: list[str]) -> None:
    if command:
        subprocess.run(command, check=False, capture_output=True, timeout=30)


def tell() -> None:
    told.write_text(json.dumps({"pid": os.getpid(), "listeners": {k: v.getsockname() for k, v in listeners.items()}}))


def begin() -> None:
    """The payload's first act, which shows that it can work where it should."""
    os.chdir(workspace)
    Path("notes.txt").write_text(Path("notes.txt").read_text())
    show(b"the payload runs")
    if not told.exists():
        sys.exit()


def conclude(faults: list[str]) -> NoReturn:
    print("\n".join(f"FAULT: {fault}" for fault in faults) or "The fault does not show.")
    sys.exit(FAULT if faults else 0)
