"""Builds PhoenixOS files field by field. Run it with a folder to make the samples again."""

import random
import struct
import sys
from pathlib import Path

from protobuf_wire import varint

CONTEXT, MODULE, FUNCTION, VAR, DEVICE, MEMORY, STREAM, EVENT, CUBLAS = range(1, 10)
INPUT, OUTPUT, CREATE, DELETE, INOUT = range(4, 9)
LAUNCH, FREE, MALLOC, COPY_IN, GET_DEVICE = 239, 253, 265, 320, 120
ADDRESS, PAGE = 0x7FACD0000000, 4096
TRACE = "77-5000"


def nested(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def field(number, value):
    """As proto3 writes it: nothing for a zero, and a list packed."""
    if not value:
        return b""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, list):
        value = b"".join(map(varint, value))
    return nested(number, value.encode() if isinstance(value, str) else value)


def fields(*values, first=1):
    return b"".join(field(number, value) for number, value in enumerate(values, first))


def client(pid=77, name="train", next_call=20):
    return fields(5, pid, name, next_call)


def handle(kind, number=0, parents=(), address=0, size=16, state=b"", extra=b"", **changes):
    base = {
        "id": number,
        "type": kind,
        "client_addr": address,
        "server_addr": address,
        "size": size,
        "parent_types": [parent[0] for parent in parents],
        "parent_ids": [parent[1] for parent in parents],
        "state_size": len(state),
        "state_type": int(kind == MODULE),
        "state": state,
    }
    return nested(1, fields(*(base | changes).values())) + extra


def memory(number, state, size=None, **changes):
    changes = {"parents": [(CONTEXT, 0)], "address": ADDRESS + number * 16 * PAGE} | changes
    return handle(MEMORY, number, size=size or len(state), state=state, **changes)


def function(name="_Z5scalePKfPf4Spanf", count=4, offsets=(0, 8, 16, 32), outputs=(1,)):
    extra = fields(name, "scale(float const*, float*, Span, float)", count, list(offsets), first=2)
    extra += fields([8, 8, 16, 4], [0], [], list(outputs), [2], 1, first=6)
    extra += nested(12, fields(2, 8)) + field(13, 36)
    return handle(FUNCTION, 0, [(MODULE, 0)], 0x401A20, extra=extra)


def call(number, api, views=(), at=0, params=(), ran=True, old=False):
    """Received at tick `at`, parsed from +10 to +30, run from +60 to +100, and back at +110.

    A view is (direction, type, id, param_index, offset), and a param bytes or (size, bytes).
    """
    at = at or 1000 * (number + 1)
    data = fields(number, api, ran and not old)
    for view in sorted(views, key=lambda view: view[0]):
        data += nested(view[0] - old, fields(*view[1:]))
    ticks = [at, ran * (at + 110), at + 10, at + 30, ran * (at + 60), ran * (at + 100)]
    data += fields(*ticks, first=9 - old)
    for param in params:
        data += nested(
            15 - old, fields(*param if isinstance(param, tuple) else (len(param), param))
        )
    return data + field(16, 4 * (api == GET_DEVICE))


def launch(number, source, target, with_params=False, **options):
    views = [(INPUT, FUNCTION, 0), (INPUT, STREAM, 0), (INPUT, MEMORY, source)]
    views.append((OUTPUT, MEMORY, target, 1, 64))
    pointers = ADDRESS + source * 16 * PAGE, ADDRESS + target * 16 * PAGE + 64
    params = [
        struct.pack("<Q", 0x401A20),
        struct.pack("<3I", 4, 2, 1),
        struct.pack("<3I", 256, 1, 1),
        struct.pack("<4Qf", *pointers, 7, 0, 0.5),
        struct.pack("<Q", 512),
        bytes(8),
    ]
    return call(number, LAUNCH, views, params=params if with_params else (), **options)


def noise(seed, size):
    return random.Random(seed).randbytes(size)


def common_handles(with_state):
    module = {"state": b"not a real fatbin"} if with_state else {"state_size": 17}
    return {
        "h-1-0.bin": handle(CONTEXT, 0, [(DEVICE, 0)]),
        "h-2-0.bin": handle(MODULE, 0, [(CONTEXT, 0)], 0x555500000000, **module),
        "h-3-0.bin": function(),
        "h-4-0.bin": handle(VAR, 0, [(MODULE, 0)], 0x604120, extra=field(2, "rate")),
        "h-5-0.bin": handle(DEVICE),
        "h-7-0.bin": handle(STREAM, 0, [(CONTEXT, 0)]),
        "h-8-0.bin": handle(EVENT, 0, [(CONTEXT, 0)], 0x555500000010, extra=field(2, -2)),
        "h-9-0.bin": handle(CUBLAS, 0, [(STREAM, 0)], 0x555500000020),
    }


def dump():
    """Buffers 0 and 2 are alike, 1 is all zeros, and 3 half so."""
    copy = [(OUTPUT, MEMORY, 0)]
    files = common_handles(with_state=True) | {
        "c.bin": client(),
        "h-6-0.bin": memory(0, noise(0, 3 * PAGE)),
        "h-6-1.bin": memory(1, bytes(2 * PAGE), size=100),
        "h-6-2.bin": memory(2, noise(0, 3 * PAGE)),
        "h-6-3.bin": memory(3, noise(3, PAGE) + bytes(PAGE)),
        "ra-11.bin": call(11, COPY_IN, copy, params=[struct.pack("<Q", ADDRESS), noise(9, 300)]),
        "ua-12.bin": launch(12, 0, 3, with_params=True, ran=False),
    }
    return {f"phos/{name}": data for name, data in files.items()}


def trace(folder=TRACE):
    """Buffer 0 is freed, 1 never is, and 2 is never used."""
    calls = [call(n, MALLOC, [(INPUT, CONTEXT, 0), (CREATE, MEMORY, n)]) for n in range(3)]
    calls += [
        call(3, FREE, [(DELETE, MEMORY, 2)]),
        call(4, COPY_IN, [(OUTPUT, MEMORY, 0)]),
        launch(5, 0, 1),
        launch(6, 1, 0, at=6005),
        call(7, GET_DEVICE),
        launch(8, 0, 1),
        call(9, FREE, [(DELETE, MEMORY, 0)]),
    ]
    handles = common_handles(with_state=False)
    for n in range(3):
        handles[f"h-6-{n}.bin"] = memory(n, b"", size=1000 * (n + 1), state_size=PAGE)
    files = {f"{folder}/apicxt/ua-{n}.bin": data for n, data in enumerate(calls)}
    return files | {f"{folder}/resource/{name}": data for name, data in handles.items()}


def save(folder, files):
    """A file whose content is None is left out."""
    for name, data in files.items():
        if data is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
    return folder


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


if __name__ == "__main__":
    save(Path(sys.argv[1]) / "dump", dump())
    save(Path(sys.argv[1]) / "trace", trace())
