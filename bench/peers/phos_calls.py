"""Sums a PhoenixOS trace's calls by API with Python protobuf.

Usage: phos_calls.py FOLDER_OF_phos_pb2 APICXT_FOLDER
"""

import importlib
import os
import sys
from collections import defaultdict


def main() -> None:
    sys.path.insert(0, sys.argv[1])
    messages = importlib.import_module("phos_pb2")
    totals: dict[int, list[int]] = defaultdict(lambda: [0, 0])
    for entry in os.scandir(sys.argv[2]):
        with open(entry.path, "rb") as file:
            call = messages.Call.FromString(file.read())
        total = totals[call.api_id]
        total[0] += 1
        total[1] += call.parser_e_tick - call.parser_s_tick
    for api_id, (count, ticks) in sorted(totals.items()):
        print(api_id, count, ticks, sep=",")


main()
