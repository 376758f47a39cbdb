"""Listens and prints what it hears. At SIGINT its socket starts to drop every packet, so that nothing is acknowledged any more."""
import ctypes
import select
import signal
import socket
import struct
import sys

import psycopg2

SO_ATTACH_FILTER = 26
RETURN_NOTHING = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))

connection = psycopg2.connect(sys.argv[1])
connection.autocommit = True
connection.cursor().execute("LISTEN c")
interrupted = []
signal.signal(signal.SIGINT, lambda *_: interrupted.append(True))
print("listening", file=sys.stderr, flush=True)


def hear(timeout):
    if select.select([connection], [], [], timeout)[0]:
        connection.poll()
    while connection.notifies:
        print(connection.notifies.pop(0).payload, flush=True)


while not interrupted:
    hear(0.05)
link = socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM)
link.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", 1, ctypes.addressof(RETURN_NOTHING)))
hear(0)
print("cut", file=sys.stderr, flush=True)
signal.pause()
