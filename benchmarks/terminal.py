"""The real UI in a pseudo-terminal, with an emulator to read its screen."""

import os
import pty
import select
import subprocess
import termios
import time

import pyte

from benchmarks.processes import AITKENWATCH


class Terminal:
    def __init__(self, *arguments, size=(80, 24)):
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, size[::-1])
        self.bytes_received = 0
        self.started = time.perf_counter()
        environment = os.environ | {"TERM": "xterm-256color", "LANG": "C.UTF-8"}
        self.process = subprocess.Popen(
            [*AITKENWATCH, *map(str, arguments)], stdin=slave, stdout=slave, stderr=slave, env=environment
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # Asked politely, it would wait to restore a terminal that is no longer being read.
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def receive(self, seconds):
        """Take one piece of output, and return when it came, or None if none did."""
        if not select.select([self._master], [], [], max(seconds, 0))[0]:
            return None
        data, when = os.read(self._master, 1 << 20), time.perf_counter()
        self.bytes_received += len(data)
        self._stream.feed(data)
        return when

    def watch(self, seconds):
        deadline = time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            self.receive(deadline - time.perf_counter())

    def until(self, shown, seconds=60):
        """When the screen's text first satisfied `shown`."""
        when = time.perf_counter()
        deadline = when + seconds
        while not shown(self.text):
            if (when := self.receive(deadline - when)) is None:
                raise TimeoutError(self.text)
        return when

    def type(self, keys):
        os.write(self._master, keys.encode())

    def press(self, key):
        """Seconds from a key to the first change on the screen."""
        self.watch(0.3)
        before, pressed = [dict(self.screen.buffer[row]) for row in range(self.screen.lines)], time.perf_counter()
        self.type(key)
        return self.until(lambda _: any(self.screen.buffer[at] != row for at, row in enumerate(before))) - pressed
