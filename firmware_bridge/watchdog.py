"""Telling systemd that the dive is alive. Outside systemd these do nothing."""

from __future__ import annotations

import os
import socket
from contextlib import suppress


def notify_ready() -> None:
    _send(b"READY=1")


def notify_alive() -> None:
    """Call from the loop that stores photos, so that it is restarted if it hangs."""
    _send(b"WATCHDOG=1")


def _send(message: bytes) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(message, "\0" + address[1:] if address[0] == "@" else address)
