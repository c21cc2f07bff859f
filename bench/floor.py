"""What merely reading a trace costs."""

from pathlib import Path

from bench.harness import Bench, Command, Measure


def measure_beside_cat(
    bench: Bench, what: str, trace: Path, command: Command, keep_output: bool = True
) -> Measure:
    """Also shows the ratio to cat, and the peak memory."""
    cat: Command = ["find", trace, "-type", "f", "-exec", "cat", "{}", "+"]
    # One run more, to bring the trace into memory: LTTng evicts what it writes.
    floor = bench.measure(cat, bench.runs + 1, keep_output=False)
    ours = bench.measure(command, keep_output=keep_output)
    bench.show(f"{what}, against cat", f"{ours.seconds / floor.seconds:.1f}x the time")
    bench.memory(what, ours)
    return ours
