"""Fills a corpus for each fuzzer from the samples and from the files that the tests generate.

Usage: seed.py BUILD CORPUS [FOLDER...]. Folders, if given, stand in for running the tests.
"""

import gzip
import hashlib
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FILE_MARK = b"\n--weft-file "  # as in exercise.h
MAX_SIZE = 16384
MAX_PER_FOLDER = 4  # tests of damage leave hundreds of near copies


def content(path: Path) -> bytes:
    if path.is_dir():
        files = [file for file in sorted(path.iterdir()) if file.is_file()][:16]
        return b"".join(FILE_MARK + os.fsencode(f.name) + b"\n" + content(f) for f in files)
    with path.open("rb") as file:
        start = file.read(1 << 20)
    try:
        return gzip.decompress(start)[:MAX_SIZE]
    except Exception:
        return start[:MAX_SIZE]


def gather(weft: Path, folders: list[Path], corpus: Path) -> None:
    def run(*arguments: str | Path) -> bytes:
        return subprocess.run([weft, *arguments], capture_output=True).stdout

    def keep(format_name: str, data: bytes) -> None:
        (corpus / format_name).mkdir(parents=True, exist_ok=True)
        (corpus / format_name / hashlib.sha1(data).hexdigest()).write_bytes(data)

    taken: Counter[Path] = Counter()
    for path in (path for folder in folders for path in sorted(folder.rglob("*"))):
        taken[path.parent] += ROOT not in path.parents
        if taken[path.parent] > MAX_PER_FOLDER or path.is_symlink() or path.name == "metadata":
            continue
        if not (path.is_file() or path.is_dir()):
            continue
        found = run("sql", path, "-f", "csv", "-c", "SELECT format FROM trace").decode().split()
        if not found or not (data := content(path)):
            continue
        keep(found[1], data)
        if found[1] == "gem5":
            text = run("dump", path, "-f", "gem5")[:2000]
            for name in "gem5-dep-text", "gem5-packet-text":
                keep(name, text)


def main() -> None:
    build, corpus, *folders = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as generated:
        if not folders:
            tests = [sys.executable, "-m", "pytest", "-q", f"--basetemp={generated}"]
            subprocess.run(tests, cwd=ROOT, env={**os.environ, "WEFT_BUILD": str(build)})
        gather(build / "weft", [ROOT / "samples", *(folders or [Path(generated)])], corpus)


main()
