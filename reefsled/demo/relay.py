"""A link between a sled and a shore on this computer, to be spoiled on purpose."""

from __future__ import annotations

import contextlib
import socket
import threading
import time


class Relay:
    """A link on loopback that counts its bytes, and can be slow, stall or break."""

    def __init__(self, to_port: int) -> None:
        self.carried = {"up": 0, "down": 0}
        self.stall_after = float("inf")  # bytes in all, either way
        self.cut_every = float("inf")  # bytes of a connection, either way
        self.bytes_per_s = float("inf")  # each way
        self.connections = 0
        self._to = "127.0.0.1", to_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def stalled(self) -> bool:
        return sum(self.carried.values()) >= self.stall_after

    def close(self) -> None:
        self.stall_after = float("inf")
        with contextlib.suppress(OSError):  # Linux needs it to end `accept`; others refuse it
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                sled = self._listener.accept()[0]
                self.connections += 1
                threading.Thread(target=self._join, args=[sled], daemon=True).start()

    def _join(self, sled: socket.socket) -> None:
        with contextlib.suppress(OSError), sled, socket.create_connection(self._to) as shore:
            left = [self.cut_every]
            down = threading.Thread(
                target=self._carry, args=(shore, sled, "down", left), daemon=True
            )
            down.start()
            self._carry(sled, shore, "up", left)
            down.join()

    def _carry(self, source: socket.socket, to: socket.socket, way: str, left: list[float]) -> None:
        with contextlib.suppress(OSError):
            to.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while left[0] > 0 and (data := source.recv(int(min(4096, self.bytes_per_s / 4)))):
                while self.stalled:
                    time.sleep(0.05)
                time.sleep(len(data) / self.bytes_per_s)
                to.sendall(data)
                self.carried[way] += len(data)
                left[0] -= len(data)
        for end in (source, to):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
