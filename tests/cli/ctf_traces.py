"""Builds small CTF traces, laid out as LTTng lays out its own."""

import json
import shutil
import struct
import subprocess

import pytest
from harness import SAMPLES

NVIDIA = SAMPLES / "ctf/local-nvidia-all-events"
UST = SAMPLES / "ctf/local-ust-overwrite"
MAGIC = struct.pack("<I", 0xC1FC1FC1)
HEAD_SIZE = 64

PRELUDE = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 16; } := u16;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
typealias integer { size = 32; signed = true; } := i32;
"""
PLAIN = PRELUDE + "trace { major = 1; minor = 8; byte_order = le; };\n"
LTTNG = """
trace {
    major = 1; minor = 8; byte_order = le; uuid = "00000000-0000-0000-0000-000000000001";
    packet.header := struct { u32 magic; u64 stream_instance_id; };
};
clock { name = monotonic; freq = 1000000000; offset_s = %d; };
typealias integer { size = 27; map = clock.monotonic.value; } := t27;
typealias integer { size = 64; map = clock.monotonic.value; } := t64;
stream {
    packet.context := struct {
        t64 timestamp_begin, timestamp_end;
        u64 content_size, packet_size, packet_seq_num, events_discarded;
        u32 cpu_id;
    };
    event.header := struct {
        enum : integer { size = 5; } { compact = 0 ... 30, extended } id;
        variant <id> {
            struct { t27 timestamp; } compact;
            struct { u32 id; t64 timestamp; } extended;
        } v;
    } align(8);
};
"""


def lttng_metadata(events, env="", offset_s=0):
    """`events` maps each name to its fields; ids count from 0."""
    classes = "".join(
        f'event {{ id = {number}; name = "{name}"; fields := struct {{ {fields} }}; }};\n'
        for number, (name, fields) in enumerate(events.items())
    )
    return PRELUDE + LTTNG % offset_s + f'env {{ tracer_name = "lttng"; {env} }};\n' + classes


def fields(*values):
    """Strings, 32-bit integers and ready bytes."""
    packers = {str: lambda text: text.encode() + b"\0", int: struct.Struct("<i").pack, bytes: bytes}
    return b"".join(packers[type(value)](value) for value in values)


def packet(events, cpu=0, sequence=0, discarded=0, padding=0, end=None, begin=None):
    """Each event is (time, id, payload)."""
    begin = events[0][0] if begin is None else begin
    body, now = bytearray(), begin
    for time, number, payload in events:
        if 0 <= time - now < 1 << 27 and number < 31:
            body += struct.pack("<I", number | time % (1 << 27) << 5) + payload
        else:
            body += struct.pack("<BIQ", 31, number, time) + payload
        now = time
    size = (HEAD_SIZE + len(body)) * 8
    end = now if end is None else end
    context = begin, end, size, size + padding * 8, sequence, discarded, cpu
    return MAGIC + struct.pack("<Q6QI", cpu, *context) + body + bytes(padding)


def write_trace(weft, metadata, *streams, name="trace"):
    weft.write(f"{name}/metadata", metadata)
    for number, stream in enumerate(streams):
        weft.write(f"{name}/stream_{number}", stream)
    return weft.folder / name


def nvidia_trace(weft, *events, name="trace"):
    """Each event is (id, time, payload)."""
    stream = b"".join(struct.pack("<HQ", number, time) + rest for number, time, rest in events)
    return write_trace(
        weft, (NVIDIA / "metadata").read_text(), MAGIC + bytes(4) + stream, name=name
    )


def marker(time, name="mark"):
    return 20, time, struct.pack("<Q", time) + fields(name)


def ctf2_metadata(members, *fragments):
    payload = structure(members)
    parts = [
        {"type": "preamble", "version": 2},
        *(fragments or [{"type": "data-stream-class"}]),
        {"type": "event-record-class", "name": "ev", "payload-field-class": payload},
    ]
    return "".join(f"\x1e{json.dumps(part, indent=1)}\n" for part in parts)


def structure(members):
    listed = [{"name": name, "field-class": kind} for name, kind in members.items()]
    return {"type": "structure", "member-classes": listed}


def fixed(kind, length, **more):
    return {"type": f"fixed-length-{kind}", "length": length, "byte-order": "little-endian", **more}


def babeltrace(trace):
    if not shutil.which("babeltrace2"):
        pytest.skip("babeltrace2 is not installed")
    command = "babeltrace2", "--clock-seconds", "--no-delta", trace
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout
