#!/usr/bin/python3 -IS
"""Passes on to the host's callers what a port inside says. It runs twice, and the first hands the second a listener.

publish.py outside LAUNCHER... publish.py PORT PAYLOAD...
"""

import contextlib
import os
import socket
import sys

LISTENER = 9
port, *command = sys.argv[1:]
if port == "outside":
    with socket.create_server(("127.0.0.1", 0)) as server:
        os.dup2(server.fileno(), LISTENER)
elif os.fork() == 0:
    server = socket.socket(fileno=LISTENER)
    while True:
        with server.accept()[0] as caller, contextlib.suppress(OSError):
            caller.sendall(socket.create_connection(("127.0.0.1", int(port))).recv(4096))
os.execv(command[0], command)
