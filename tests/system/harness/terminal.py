"""A shell in a real terminal: a tmux server of the test's own, which ends with its workspace."""
import re
import subprocess

from .processes import TIMEOUT_S, wait_for
from .workspace import become

PROMPT = "ready>"


class Terminal:
    def __init__(self, space, width=80, height=24, env=None):
        self._space = space
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", f"{space.environment['TMPDIR']}/tmux"]
        # dash has no line editor, which would set the terminal's modes right by itself.
        space.run(*self._tmux, "new-session", "-d", "-x", width, "-y", height,
                  "env", f"PS1={PROMPT} ", "dash", "-i", env={"SHELL": "/bin/sh", **(env or {})})
        self.wait_for(PROMPT)

    def _ask(self, *words):
        return subprocess.run([*become(self._space.user), *self._tmux, *map(str, words)],
                              env=self._space.environment, check=True, capture_output=True,
                              text=True, timeout=TIMEOUT_S).stdout

    def press(self, *keys):
        """Keys have tmux's names, such as Enter, NPage and C-c."""
        self._ask("send-keys", *keys)

    def type(self, text):
        self._ask("send-keys", "-l", text)

    def run(self, line):
        self.type(line + "\n")

    def resize(self, width, height):
        self._ask("resize-window", "-x", width, "-y", height)

    def screen(self, styled=False):
        return self._ask("capture-pane", "-p", *["-e"] * styled)

    def wait_for(self, *patterns):
        """Returns the screen once all these regular expressions match it."""
        def matching():
            screen = self.screen()
            return all(re.search(pattern, screen, re.M) for pattern in patterns) and screen

        return wait_for(matching, lambda: f"{patterns} on\n{self.screen()}")

    def state(self):
        """What a program must leave as it found it."""
        device, *flags = self._ask("display-message", "-p", "#{pane_tty} #{alternate_on} "
                                   "#{cursor_flag} #{keypad_cursor_flag} #{keypad_flag}").split()
        return flags, subprocess.check_output(["stty", "-g", "-F", device])

    def close(self):
        """As when the connection is lost."""
        self._ask("kill-server")
