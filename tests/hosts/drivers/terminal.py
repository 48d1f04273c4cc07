"""A host's terminal interface, run in a tmux server of its own."""

import itertools
import json
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil

_TIMEOUT = 90
_numbers = itertools.count()


class Terminal:
    def __init__(self, socket, env):
        self._socket, self._env = socket, env

    def tmux(self, *words):
        command = ["tmux", "-u", "-S", self._socket, *map(str, words)]
        return subprocess.run(command, env=self._env, capture_output=True, text=True).stdout

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p")

    def until(self, condition):
        deadline = time.monotonic() + _TIMEOUT
        while not condition():
            assert time.monotonic() < deadline, self.screen
            time.sleep(0.2)

    def shows(self, text):
        """Wherever its lines wrap, and whatever frames them."""
        return _letters(text) in _letters(self.screen)

    def model_saw(self, text):
        return json.dumps(text)[1:-1] in json.dumps(self.requests)

    def wait_for(self, text):
        self.until(lambda: self.shows(text))

    def press(self, key):
        self.tmux("send-keys", key)

    def prompt(self, text):
        self.tmux("send-keys", "-l", text)
        self.wait_for(text)
        time.sleep(0.5)  # or Enter counts as part of a paste
        self.press("Enter")


@contextmanager
def running(command, *, cwd, home, env, requests=()):
    """`requests` is the list in which its model notes what it is asked."""
    terminal = Terminal(str(home / f"t{next(_numbers)}"), env | {"TERM": "xterm-256color"})
    terminal.requests = requests
    terminal.tmux("new-session", "-d", "-x", 150, "-y", 50, "-c", cwd, *command)
    server = psutil.Process(int(terminal.tmux("display", "-p", "#{pid}")))
    try:
        yield terminal
    finally:
        with suppress(psutil.NoSuchProcess):
            started = [*server.children(recursive=True), server]
            for process in started:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def _letters(text):
    return "".join(c for c in text if c.isascii() and c not in " \n`")
