"""Runs the commands on a page of the manual, as docs/building.md describes.

`python3 tests/cli/manual.py PAGE...` rewrites the output that a page shows where it is out of date.
"""

import doctest
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, ROOT

FENCE = re.compile(r"^```(.*)\n((?:.*\n)*?)```$", re.M)
NEEDS = re.compile(r"(^|\s)# needs \S")
RUN = {"console", "sh", "python", "pycon"}
SHOWN_ONLY = {"text", "c", "cpp", "cmake", "sql", "json"}

needs_plain_build = pytest.mark.skipif(
    "WEFT_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text(),
    reason="a plain program cannot link a sanitized library",
)


@dataclass
class Step:
    language: str
    source: str
    shown: str | None  # None where the page shows no output
    end: int  # of the shown output, in the page
    is_marked: bool


def is_whole(command):
    if command.endswith("\\\n"):
        return False
    parsed = subprocess.run(["bash", "-n"], input=command, text=True, capture_output=True)
    return not parsed.returncode and not parsed.stderr


def shell_steps(language, body, offset, is_marked):
    lines = body.splitlines(keepends=True)
    has_output = language == "console"
    while lines:
        command = lines.pop(0)
        assert command.startswith(("$ ", "#") if has_output else ""), f"no prompt: {command}"
        offset += len(command)
        command = command.removeprefix("$ ")
        while not is_whole(command):
            assert lines, f"not a whole command: {command}"
            offset += len(lines[0])
            command += lines.pop(0)
        shown = "" if has_output else None
        while has_output and lines and not lines[0].startswith("$ "):
            offset += len(lines[0])
            shown += lines.pop(0)
        if not command.startswith("#"):
            yield Step(language, command, shown, offset, is_marked or bool(NEEDS.search(command)))


def steps_of(text):
    prose = FENCE.sub("fence", text)
    assert not re.search(r"\n\n    |^ +```", prose, re.M), "a code block is indented"
    for block in FENCE.finditer(text):
        language, body = block.groups()
        assert language in RUN | SHOWN_ONLY, f"a code block's language is '{language}'"
        is_marked = bool(NEEDS.match(body))
        if language in ("console", "sh"):
            yield from shell_steps(language, body, block.start(2), is_marked)
        elif language in RUN:
            yield Step(language, body, None, block.end(2), is_marked)


def fits(shown, printed):
    """A line `...` stands for any lines, and `...` within a line for any text."""
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, printed) is not None


def install(prefix):
    """Returns the environment of a user who has weft there."""
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", prefix], check=True, capture_output=True
    )
    lib = next(prefix.rglob("libweft.a")).parent
    return {
        **os.environ,
        "PATH": f"{prefix}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{lib}/pkgconfig",
        "LD_LIBRARY_PATH": str(lib),
        "CMAKE_PREFIX_PATH": str(prefix),
    }


def run_command(step, environment):
    """Returns what it printed, without the spaces that end its lines."""
    done = subprocess.run(
        ["bash", "-c", step.source],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, f"$ {step.source}{done.stdout}exit status {done.returncode}"
    return "".join(line.rstrip() + "\n" for line in done.stdout.splitlines())


def run_python(step, names, page):
    if step.language == "python":
        exec(compile(step.source, str(page), "exec"), names)
        return
    session = doctest.DocTestParser().get_doctest(step.source, {}, str(page), None, 0)
    session.globs = names
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(session, clear_globs=False).failed


def outdated_steps(page, folder, environment):
    """Runs the page in `folder`, and yields each step whose output differs, with that output."""
    for name in ("samples", "examples"):
        (folder / name).symlink_to(ROOT / name)
    os.chdir(folder)
    names = {"__name__": "__page__"}
    for step in steps_of(page.read_text()):
        if step.is_marked:
            continue
        if step.language.startswith("py"):
            run_python(step, names, page)
            continue
        printed = run_command(step, environment)
        if step.shown is not None and not fits(step.shown, printed):
            yield step, printed


def update(page, environment):
    text = page.read_text()
    with tempfile.TemporaryDirectory() as folder:
        for step, printed in reversed(list(outdated_steps(page, Path(folder), environment))):
            text = text[: step.end - len(step.shown)] + printed + text[step.end :]
    page.write_text(text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as prefix:
        installed = install(Path(prefix))
        for page in [Path(name).resolve() for name in sys.argv[1:]]:
            update(page, installed)
