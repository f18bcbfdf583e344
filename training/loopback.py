"""Keeping a cluster on one machine out of the network's reach.

TensorFlow's server has no password, and listens on every interface whatever its address is.
"""

from __future__ import annotations

import contextlib
import socket
import sys
import threading
from collections.abc import Iterator, Sequence

import psutil

_LOOPBACK = ("localhost:", "127.", "[::1]:")


@contextlib.contextmanager
def kept_to_loopback(port: int, cluster: Sequence[str]) -> Iterator[None]:
    """If all addresses are loopback ones, confine the server that the block starts on `port`."""
    if not all(address.startswith(_LOOPBACK) for address in cluster):
        yield
        return
    started = threading.Event()

    def confine_at_once() -> None:  # the block goes on until every worker has started
        while not (started.wait(0.002) or _confine(port)):
            pass

    threading.Thread(target=confine_at_once, daemon=True).start()
    try:
        yield
    finally:
        started.set()
    if not _confine(port):
        print(
            f"Port {port} is open to the network while this runs; use a firewall", file=sys.stderr
        )


def _confine(port: int) -> bool:
    own = psutil.Process().net_connections("tcp") if sys.platform == "linux" else []
    servers = [c for c in own if c.status == psutil.CONN_LISTEN and c.laddr[1:] == (port,)]
    try:
        for server in servers:
            with socket.fromfd(server.fd, server.family, server.type) as listening:
                listening.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    except OSError:
        return False
    return bool(servers)
