"""Plays a profiled program: the script in the first argument runs with these names in scope."""

import os
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
import armnn_packets as p  # noqa: E402

ADDRESS = b"\0gatord_namespace".ljust(108, b"\0")
SAMPLE = Path(__file__).parents[3] / "samples/armnn/made_2008_counters_le.armnn"
DIRECTORY = p.split(SAMPLE.read_bytes())[1]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def connect():
    tool = socket.socket(socket.AF_UNIX)
    until(lambda: tool.connect_ex(ADDRESS) == 0)
    tool.settimeout(60)
    return tool


def shake_hands(pid=77):
    """Returns the socket and the tool's selection, each command having come in one piece."""
    tool = connect()
    tool.sendall(p.metadata(pid, "driver"))
    assert tool.recv(4096) == p.packet(p.ACK)
    tool.sendall(DIRECTORY)
    command = tool.recv(4096)
    assert p.split(command) == [command] and p.kind_of(command) == p.SELECTION
    return tool, struct.unpack(f"<I{(len(command) - 12) // 2}H", command[8:])


def record(*options, **how):
    words = sys.argv[2], "record", "armnn", "-o", "run.armnn", "--wait", *options
    return subprocess.Popen(words, **how)


exec(sys.argv[1], {**globals(), "os": os, "signal": signal})
