"""Following a page of the manual as its reader would.

- Each line of an `sh` block is a command. So is each line of a `console` block that starts with `$ `.
- The lines below such a command must be in its output, in that order. `...` stands for any text, or any lines.
- A command exits 0, unless it ends with a comment such as `# exits 1`.
- Any other block whose first line is a comment with a file's name is saved as that file.
"""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt


@dataclass
class Step:
    command: str
    shown: list[str]
    exit_code: int
    output: str

    def check(self):
        """Fail unless the command did what the page says."""
        stated = re.search(r"# exits (\d+)", self.command)
        said = f"$ {self.command}\n{self.output}"
        assert self.exit_code == (int(stated[1]) if stated else 0), said
        printed = (" ".join(line.split()) for line in self.output.splitlines())
        for line in self.shown:
            pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
            assert any(re.fullmatch(pattern, one) for one in printed), f"not printed: {line}\n{said}"


def workspace(directory, gpu_dump_directory):
    """`directory`, where gpu-dump means the image that the tests built, even if its lock had to follow Debian."""
    for lock in gpu_dump_directory.glob("gpu-dump.lock"):
        shutil.copy(lock, directory)
    return directory


def blocks(page):
    """The language and the text of each fenced block."""
    return [(token.info, token.content) for token in MarkdownIt().parse(page) if token.type == "fence"]


def commands(language, text):
    """Each command of a block, and the lines that it is shown to print."""
    if language == "sh":
        return [(line, []) for line in text.splitlines()]
    sessions = [part.splitlines() for part in re.split(r"^\$ ", text, flags=re.M)[1:]]
    return [(command, [line for line in shown if line != "..."]) for command, *shown in sessions]


def follow(page, directory, leave_out=()):
    """Save the page's files and run its commands in `directory`, but for those that start with one of `leave_out`."""
    steps = []
    for language, text in blocks(page):
        if language in ("sh", "console"):
            wanted = [(line, shown) for line, shown in commands(language, text) if not line.startswith(leave_out)]
            steps += [_run(line, shown, directory) for line, shown in wanted]
        elif name := re.match(r"# (\S+\.\w+)\n", text):
            (directory / name[1]).write_text(text, encoding="utf-8")
    return steps


def _run(command, shown, directory):
    done = subprocess.run(
        command,
        shell=True,
        cwd=directory,
        env={**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    return Step(command, shown, done.returncode, done.stdout)
