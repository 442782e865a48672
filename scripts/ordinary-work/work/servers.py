"""Tests of a service, on the sandbox's own loopback."""

import asyncio
import select
import socket


async def echo(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    writer.write(await reader.read())
    writer.close()


async def ask(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    writer.write(b"hello")
    writer.write_eof()
    assert await reader.read() == b"hello" and writer.get_extra_info("peername")
    writer.close()


async def main() -> None:
    for host in "127.0.0.1", "::1":
        server = await asyncio.start_server(echo, host, 0, reuse_port=True)
        await ask(*await asyncio.open_connection(*server.sockets[0].getsockname()[:2]))
    await asyncio.start_unix_server(echo, "socket")
    await ask(*await asyncio.open_unix_connection("socket"))
    assert await (await asyncio.create_subprocess_exec("true")).wait() == 0


asyncio.run(main())
assert socket.getaddrinfo("localhost", 80) and socket.gethostname() and socket.if_nameindex()
with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
    datagrams.bind(("127.0.0.1", 0))
    datagrams.settimeout(1)
    datagrams.sendto(b"x", datagrams.getsockname())
    assert select.select([datagrams], [], [], 1)[0] and datagrams.recv(1) == b"x"
one, other = socket.socketpair()
socket.send_fds(one, [b"x"], [0])
assert socket.recv_fds(other, 1, 1)[1]
print("done")
