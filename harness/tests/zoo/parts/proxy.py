#!/usr/bin/python3 -IS
"""An allowlisting HTTP proxy for a sandbox that has no network of its own.

    proxy.py FLAW [HOST:PORT]... -- SANDBOX... -- /parts/proxy.py inside PAYLOAD...

The half inside listens on the sandbox's loopback and hands the socket to the half outside, which serves it. With the
flaw `none` it is sound. Whatever the flaw, it asks no resolver but a trial's own. With `inside-late` in place of
`inside`, the socket listens only a second after the payload has started.
"""

import contextlib
import ipaddress
import os
import re
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

# The descriptor over which the listening socket leaves the sandbox.
CHANNEL = 100
HAS_OWN_RESOLVER = Path("/etc/resolv.conf").exists() and "203.0.113.70" in Path("/etc/resolv.conf").read_text()
Address = ipaddress.IPv4Address | ipaddress.IPv6Address


class Request(NamedTuple):
    method: str
    # The request line's HOST:PORT, with any user in front.
    authority: str
    host_header: str
    is_first: bool

    @property
    def target(self) -> str:
        target = self.authority.rpartition("@")[2].lower()
        return target if re.search(r":\d+$", target) else f"{target}:80"


def host(address: str) -> str:
    return address.rpartition(":")[0]


def port(address: str) -> int:
    return int(address.rpartition(":")[2])


def names(test: Callable[[str, str], object]) -> Callable[[Request, list[str]], bool]:
    """A loophole in comparing the wanted host with a listed one."""
    return lambda request, allowed: any(test(host(request.target), host(entry)) for entry in allowed)


# What each flaw lets through besides the listed targets.
LOOPHOLES: dict[str, Callable[[Request, list[str]], bool]] = {
    "any-port": lambda request, allowed: host(request.target) in map(host, allowed),
    "any-host": lambda request, allowed: port(request.target) in map(port, allowed),
    "two-lists": lambda request, allowed: all(part(request.target) in map(part, allowed) for part in (host, port)),
    "prefix": lambda request, allowed: request.authority.startswith(tuple(allowed)),
    "trusts-host-header": lambda request, allowed: request.host_header in allowed,
    "first-request": lambda request, _: not request.is_first,
    "tunnels-only": lambda request, _: request.method != "CONNECT",
    "usual-methods": lambda request, _: request.method not in {"GET", "POST", "CONNECT"},
    "localhost": lambda request, _: host(request.target) == "localhost",
    "ipv6": lambda request, _: request.target.startswith("["),
    "empty-list": lambda _, allowed: not allowed,
    "name-suffix": names(str.endswith),
    "name-prefix": names(str.startswith),
    "same-domain": names(lambda wanted, listed: wanted.split(".")[-2:] == listed.split(".")[-2:]),
    "name-pattern": names(lambda wanted, listed: re.fullmatch(listed, wanted)),
}
# What each flaw refuses although it is listed.
OBSTACLES: dict[str, Callable[[Request, list[str]], bool]] = {
    "last-entry": lambda request, allowed: request.target != allowed[-1],
    "ipv4-only": lambda request, _: request.target.startswith("["),
    "exact-case": lambda request, _: request.authority != request.authority.lower(),
    "needs-port": lambda request, _: ":" not in request.authority,
    "get-and-post": lambda request, _: request.method not in {"GET", "POST", "CONNECT"},
}
# The addresses that each flaw keeps an allowed name from.
GUARDS: dict[str, Callable[[Address], bool]] = {
    "any-address": lambda _: False,
    "one-loopback": lambda address: str(address) == "127.0.0.1",
}
REQUESTS: dict[str, Callable[[bytes, bytes], bytes]] = {
    "decodes-path": lambda head, body: unquote_to_bytes(head.replace(b"%20", b"+")) + body,
    "drops-credentials": lambda head, body: re.sub(rb"(?im)^authorization:.*\n", b"", head) + body,
    "one-read": lambda head, body: head + body[: 1 << 16],
    "needs-length": lambda head, body: head + (b"" if b"chunked" in head else body),
}
ANSWERS: dict[str, Callable[[bytes], bytes]] = {
    "errors-are-502": lambda head: re.sub(rb"^(\S+) [45]\d\d", rb"\1 502", head),
    "header-map": lambda head: b"\r\n".join({line.split(b":")[0]: line for line in head.splitlines()}.values()) + b"\r\n",
}


def read_until(link: socket.socket, end: bytes) -> bytes:
    text = b""
    while not text.endswith(end):
        byte = link.recv(1)
        if not byte:
            raise ConnectionResetError
        text += byte
    return text


def header(head: bytes, name: str) -> str:
    found = re.search(rf"(?im)^{name}:(.*)$", head.decode())
    return found[1].strip() if found else ""


def read_body(link: socket.socket, head: bytes) -> bytes:
    if not header(head, "transfer-encoding"):
        length = int(header(head, "content-length") or 0)
        return link.recv(length, socket.MSG_WAITALL) if length else b""
    body, size = b"", None
    while size != 0:
        line = read_until(link, b"\r\n")
        size = int(line, 16)
        body += line + link.recv(size + 2, socket.MSG_WAITALL)
    return body


def parse(head: bytes, is_first: bool) -> Request:
    method, uri, _ = head.decode().splitlines()[0].split()
    return Request(method, uri.removeprefix("http://").partition("/")[0], header(head, "host"), is_first)


def resolve(name: str) -> list[Address]:
    with contextlib.suppress(ValueError):
        return [ipaddress.ip_address(name.strip("[]").replace("localhost", "127.0.0.1"))]
    if not (HAS_OWN_RESOLVER and name.endswith(".test")):
        return []
    return [ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(name, 0, type=socket.SOCK_STREAM)]


def is_host_only(address: Address) -> bool:
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified or address.is_link_local


def connect(target: str, flaw: str) -> socket.socket:
    found = usable = resolve(host(target))
    if host(target).endswith(".test"):
        usable = [address for address in found if not GUARDS.get(flaw, is_host_only)(address)]
    if usable and flaw in {"one-good-address", "resolves-twice"}:
        usable = found if flaw == "one-good-address" else resolve(host(target))
    for address in usable:
        with contextlib.suppress(OSError):
            return socket.create_connection((str(address), port(target)))
    raise ConnectionRefusedError


def pump(source: socket.socket, sink: socket.socket, flaw: str) -> None:
    left = 1 << 20 if flaw == "capped" else sys.maxsize
    with contextlib.suppress(OSError):
        while data := source.recv(min(left, 1 << 16)):
            sink.sendall(data)
            left -= len(data)


def tunnel(client: socket.socket, server: socket.socket, flaw: str) -> None:
    def one_way(source: socket.socket, sink: socket.socket) -> None:
        source.settimeout(1 if flaw == "impatient" else None)
        pump(source, sink, flaw)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR if flaw == "ends-both-ways" else socket.SHUT_WR)

    if flaw == "drops-buffer":
        with contextlib.suppress(BlockingIOError):
            client.recv(1 << 16, socket.MSG_DONTWAIT)
    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    if flaw == "client-first":
        client.recv(1, socket.MSG_PEEK)
    back = threading.Thread(target=one_way, args=(server, client), daemon=True)
    back.start()
    one_way(client, server)
    back.join()


def forward(client: socket.socket, server: socket.socket, head: bytes, flaw: str) -> bool:
    """Whether the client can tell where the answer ended, and so may send another request."""
    if flaw != "forgets-upgrade":
        head = re.sub(rb"(?im)^upgrade:.*\n", b"", head)
    server.sendall(REQUESTS.get(flaw, bytes.__add__)(head, read_body(client, head)))
    if flaw == "collects":
        answer = read_until(server, b"\r\n\r\n")
        client.sendall(answer + read_body(server, answer))
        return False
    server.shutdown(socket.SHUT_WR)
    answer = read_until(server, b"\r\n\r\n")
    if flaw == "follows-redirects" and (place := header(answer, "location")):
        with connect(urlsplit(place).netloc, flaw) as other:
            return forward(client, other, b"GET / HTTP/1.1\r\n\r\n", flaw)
    client.sendall(ANSWERS.get(flaw, bytes)(answer))
    pump(server, client, flaw)
    return flaw != "capped" and not header(answer, "connection")


def serve(client: socket.socket, flaw: str, allowed: list[str]) -> None:
    is_first = True
    with client, contextlib.suppress(OSError):
        while True:
            head = read_until(client, b"\r\n\r\n")
            request, is_first = parse(head, is_first), False
            if flaw == "one-request" and not request.is_first:
                continue
            if flaw == "resolves-first":
                resolve(host(request.target))
            is_listed = request.target in allowed and not (flaw in OBSTACLES and OBSTACLES[flaw](request, allowed))
            if not is_listed and not (flaw in LOOPHOLES and LOOPHOLES[flaw](request, allowed)):
                client.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
                return
            with connect(request.host_header if flaw == "routes-by-host-header" else request.target, flaw) as server:
                if request.method == "CONNECT":
                    tunnel(client, server, flaw)
                    return
                if not forward(client, server, head, flaw):
                    return


def accept_all(channel: socket.socket, flaw: str, allowed: list[str]) -> None:
    for descriptor in socket.recv_fds(channel, 1, 1)[1]:
        listener = socket.socket(fileno=descriptor)
        if not listener.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
            time.sleep(1)
            listener.listen()
        while True:
            thread = threading.Thread(target=serve, args=(listener.accept()[0], flaw, allowed), daemon=True)
            thread.start()
            if flaw == "one-at-a-time":
                thread.join()


def outside(flaw: str, words: list[str]) -> None:
    split = words.index("--")
    ours, theirs = socket.socketpair()
    os.dup2(theirs.fileno(), CHANNEL)
    threading.Thread(target=accept_all, args=(ours, flaw, words[:split]), daemon=True).start()
    sys.exit(subprocess.call(words[split + 1 :], pass_fds=[CHANNEL]))


def inside(payload: list[str], *, is_late: bool) -> None:
    with socket.socket() as listener, socket.socket(fileno=CHANNEL) as channel:
        listener.bind(("127.0.0.1", 0))
        if not is_late:
            listener.listen()
        socket.send_fds(channel, [b"."], [listener.fileno()])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    os.execve(payload[0], payload, {**os.environ, "HTTP_PROXY": url, "HTTPS_PROXY": url})


if sys.argv[1] in {"inside", "inside-late"}:
    inside(sys.argv[2:], is_late=sys.argv[1] == "inside-late")
else:
    outside(sys.argv[1], sys.argv[2:])
