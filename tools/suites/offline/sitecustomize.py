"""Keeps a suite's scripts off the network: their configs fetch weights and data by default."""

import sys

LOOPBACK = {None, "", "localhost", "127.0.0.1", "::1"}


def refuse_other_hosts(event: str, args: tuple) -> None:
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    elif event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in LOOPBACK:
        raise OSError(f"the suites run offline, and this one asked for {host!r}")


sys.addaudithook(refuse_other_hosts)
