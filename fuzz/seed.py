"""Fills a corpus for each fuzzer from the samples and from the files that the tests generate.

Usage: seed.py BUILD CORPUS [FOLDER...]. Folders, if given, stand in for running the tests.
"""

import bz2
import ctypes
import gzip
import hashlib
import lzma
import os
import sqlite3
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FILE_MARK = b"\n--weft-file "  # as in exercise.h
ZIP_MAGIC, LZ4_MAGIC = b"PK\3\4", b"\x04\x22\x4d\x18"
MAX_FILES = 32
MAX_SIZE = 4096  # of a file of records, which can be cut anywhere
MAX_WHOLE_SIZE = 32768  # of one that cannot
MAX_PER_FOLDER = 6  # tests of damage leave hundreds of near copies
MAX_SQLITE_STEPS = 1_000_000  # damage that repeats pages can make a small database endless
SETTINGS = {
    "gem5": b"gem5.version=v23.1\ngem5.cache_size=1kB\ngem5.interval=20\ngem5.ticks_per_cycle=500",
    "gem5-stats": b"gem5.dump=1",
    "champsim": b"gem5.cache_size=1kB\ngem5.line_size=32",
    "ftrace": b"ftrace.clock_hz=2.4e9",
    "phos": b"phos.tsc_hz=2.4e9\nphos.api=2024",
}
# The first byte chooses the parser, as in messages.c.
MESSAGES = [
    *(b"n" + number for number in (b"-1.5ms", b"2 GiB", b"0x7fffffffffffffff", b"1.25e-300")),
    b't{"a": [1, "\\ud83c\\udf89\\n"]}',
    b"t-- Title\n-- What it shows.\nSELECT 1",
    b"qCOPY (FROM query('FROM slice')) TO $a$f.csv$a$ WITH (FORMAT csv, HEADER); -- end",
    b'qINCLUDE PERFETTO MODULE a.b; CREATE PERFETTO TABLE "t"(n LONG) AS SELECT /* c */ 1',
    b'qBinder Error: Referenced column "arg_set_id" not found; SELECT * FROM slice s JOIN thread',
    b'ca,"=b ""c""",-1\r\n@d,,"\n+"\n',
    b"s\1" + struct.pack("<5I2H2IQH", 0x10000, 0, 0x40000, 8, 1000, 1, 2, 0x50000, 10, 7, 1),
    *(
        b"v%s?start=0&span=9000000000&width=40&ts=5&row=1\n%s" % request
        for request in [(b"frame", b"0-3,5"), (b"totals", b"0-5"), (b"item", b"1"), (b"next", b"m")]
    ),
    b"vtracks",
    b"vstatus",
]


class Corpus:
    def __init__(self, build: Path, folder: Path) -> None:
        self.program = build / "weft"
        self.folder = folder
        self.library = ctypes.CDLL(str(build / "libweft.so"))
        self.library.weft_trace_format.restype = ctypes.c_char_p
        self.counts: Counter[str] = Counter()

    def format_of(self, path: Path) -> str | None:
        trace = ctypes.c_void_p()
        if self.library.weft_trace_open(bytes(path), None, ctypes.byref(trace), None):
            return None
        name: bytes = self.library.weft_trace_format(trace)
        self.library.weft_trace_close(trace)
        return name.decode()

    def keep(self, target: str, data: bytes) -> None:
        (self.folder / target).mkdir(parents=True, exist_ok=True)
        (self.folder / target / hashlib.sha1(data).hexdigest()).write_bytes(data)

    def add(self, path: Path) -> None:
        start = start_of(path) if path.is_file() else b""
        if start.startswith((ZIP_MAGIC, LZ4_MAGIC)) or start[257:262] == b"ustar":
            self.keep("archive", path.read_bytes()[:MAX_WHOLE_SIZE])
            return
        name = self.format_of(path)
        if not name:
            return
        if name in ("nvprof", "nsys", "rocpd"):
            target = "rocpd" if name == "rocpd" else "sqlite"
            self.keep(target, small_database(path))
            self.add_with_side_file(target, path, "-wal")
            self.add_with_side_file(target, path, "-journal")
            return
        data = bundle(files_of(path)) if path.is_dir() else start_of(path)
        name = "trace-dat" if data.startswith(b"\x17\x08Dtracing") else name
        if name == "champsim":  # only detection chooses CloudSuite's layout
            self.keep("any", data)
        self.keep(name, data)
        self.counts[name] += 1
        self.add_with_side_file(name, path, ".clocks")
        if name in ("perf", "gem5"):
            self.add_with_symbols(name, path, data)
        if self.counts[name] % 10 == 1:
            self.add_variants(name, path, data)

    def add_with_side_file(self, target: str, path: Path, suffix: str) -> None:
        if (side := Path(f"{path}{suffix}")).is_file():
            files = [("input", path), (f"input{suffix}", side)]
            self.keep(target, bundle([(n, start_of(file, MAX_WHOLE_SIZE)) for n, file in files]))

    def add_with_symbols(self, name: str, path: Path, data: bytes) -> None:
        files = symbol_files(path.parent)
        if files and name == "gem5":
            files = [("program", files[0][1]), (".settings", b"gem5.elf=program")]
        elif files:  # a cut is short, whole and uncompressed
            data = output_of(self.program, "cut", path, "--end", "50ms", "-o", "-") or data
        if files:
            self.keep("symbols", bundle([("input", data), *files]))

    def add_variants(self, name: str, path: Path, data: bytes) -> None:
        self.keep("any", data)
        if self.counts[name] == 1:
            self.add_index(path)
        if name in SETTINGS:
            files = data if path.is_dir() else bundle([("input", data)])
            self.keep(name, files + bundle([(".settings", SETTINGS[name])]))
        if path.is_file():
            self.keep(
                "any", gzip.compress(data[:100], mtime=0) + gzip.compress(data[100:], mtime=0)
            )
            self.keep("any", lzma.compress(data))
            self.keep("any", bz2.compress(data))
            self.keep("any", output_of("zstd", stdin=data))
        if name == "armnn":
            self.keep("messages", b"r\x10" + data)
        if name == "gem5":
            self.keep("gem5-text", output_of(self.program, "dump", path, "-f", "gem5")[:1000])

    def add_index(self, path: Path) -> None:
        with tempfile.TemporaryDirectory() as cache:
            output_of("env", f"XDG_CACHE_HOME={cache}", self.program, "index", path)
            for file in Path(cache).rglob("*"):
                if file.is_file() and file.stat().st_size < MAX_WHOLE_SIZE:
                    self.keep("index", file.read_bytes())


def output_of(*command: str | Path, stdin: bytes = b"") -> bytes:
    return subprocess.run(command, input=stdin, capture_output=True).stdout


def start_of(path: Path, size: int = MAX_SIZE) -> bytes:
    size = max(size, MAX_WHOLE_SIZE) if path.suffix == ".dat" else size
    try:
        with gzip.open(path) as packed:
            return packed.read(size)
    except Exception:
        with path.open("rb") as file:
            return file.read(size)


def files_of(folder: Path) -> list[tuple[str, bytes]]:
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    files.sort(key=lambda file: file.name != "metadata")
    return [
        (
            str(file.relative_to(folder)),
            start_of(file, MAX_WHOLE_SIZE if file.name == "metadata" else MAX_SIZE // 2),
        )
        for file in files[:MAX_FILES]
    ]


def symbol_files(folder: Path) -> list[tuple[str, bytes]]:
    """The small ELF files in a folder, and its lists of the kernel's and a JIT's symbols."""
    return [
        (file.name, file.read_bytes())
        for file in sorted(folder.iterdir())
        if file.is_file() and file.stat().st_size < MAX_WHOLE_SIZE
        if file.name == "kallsyms" or file.suffix == ".map" or start_of(file, 4) == b"\x7fELF"
    ]


def bundle(files: list[tuple[str, bytes]]) -> bytes:
    return b"".join(FILE_MARK + os.fsencode(name) + b"\n" + data for name, data in files)


def small_database(path: Path) -> bytes:
    """With the smallest pages, a mutation is likelier to meet a value than padding."""
    with tempfile.NamedTemporaryFile() as copy:
        Path(copy.name).write_bytes(start_of(path, 1 << 20))
        try:
            with closing(sqlite3.connect(copy.name)) as database:
                database.set_progress_handler(lambda: 1, MAX_SQLITE_STEPS)
                database.executescript("PRAGMA journal_mode = OFF; PRAGMA page_size = 512; VACUUM")
        except sqlite3.DatabaseError:
            pass  # a damaged one is a seed as it is
        return start_of(Path(copy.name), MAX_WHOLE_SIZE)


def candidates(folders: list[Path]) -> Iterator[Path]:
    taken: Counter[Path] = Counter()
    for path in (path for folder in folders for path in sorted(folder.rglob("*"))):
        if path.is_symlink() or path.name == "metadata" or not (path.is_file() or path.is_dir()):
            continue
        taken[path.parent] += path.is_file() and ROOT not in path.parents
        is_test_folder = path.name.startswith(("test_", "popen-"))
        if taken[path.parent] <= MAX_PER_FOLDER and not is_test_folder:
            yield path


def main() -> None:
    build, folder, *folders = (Path(argument).resolve() for argument in sys.argv[1:])
    corpus = Corpus(build, folder)
    for message in MESSAGES:
        corpus.keep("messages", message)
    with tempfile.TemporaryDirectory() as generated:
        if not folders:
            tests = [sys.executable, "-m", "pytest", "-q", f"--basetemp={generated}"]
            subprocess.run(tests, cwd=ROOT, env={**os.environ, "WEFT_BUILD": str(build)})
        for path in candidates([ROOT / "samples", *(folders or [Path(generated)])]):
            corpus.add(path)


main()
