"""Joining a container to this process's standard streams, and to its terminal if it has one."""

from __future__ import annotations

import os
import shutil
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from docker.errors import APIError
from docker.utils.socket import STDERR, frames_iter

from envgen.engine.client import Engine


class Attachment:
    """Made before the container starts, so that none of its output is missed."""

    def __init__(self, engine: Engine, container: str, tty: bool) -> None:
        self._api = engine._api
        self._container = container
        self._tty = tty
        self._stream: Any = self._api.attach_socket(container, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})

    def wait(self) -> int:
        ended = threading.Event()
        threading.Thread(target=self._send_input, daemon=True).start()
        if self._tty:
            threading.Thread(target=self._follow_size, args=(ended,), daemon=True).start()
        try:
            with _raw_terminal(self._tty):
                for channel, data in frames_iter(self._stream, self._tty):
                    output = sys.stderr.buffer if channel == STDERR else sys.stdout.buffer
                    output.write(data)
                    output.flush()
            return int(self._api.wait(self._container)["StatusCode"])
        finally:
            ended.set()

    def _send_input(self) -> None:
        connection = getattr(self._stream, "_sock", self._stream)
        with suppress(OSError, ValueError):
            while data := os.read(sys.stdin.fileno(), 65536):
                connection.sendall(data)
        with suppress(OSError, AttributeError):
            connection.shutdown(socket.SHUT_WR)

    def _follow_size(self, ended: threading.Event) -> None:
        known = None
        while not ended.wait(0.25 if known else 0):
            if (size := shutil.get_terminal_size()) != known:
                with suppress(APIError, OSError):
                    self._api.resize(self._container, height=size.lines, width=size.columns)
                known = size


@contextmanager
def _raw_terminal(wanted: bool) -> Iterator[None]:
    """Send every key, Ctrl-C too, to the container's terminal."""
    if os.name != "posix" or not wanted:
        yield
        return
    import termios
    import tty

    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setraw(sys.stdin)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)
