"""The reports on scheduling, hardware counters and slices."""

from perfetto_packets import BEGIN, END, INSTANT, bundle, event, packet, switch, track_event

MS = 1_000_000


def test_cpu_time_and_wakeups(weft):
    def wake(ts, number=20):
        return event(ts, 0, number, {1: "t7", 2: 7})

    events = [
        wake(1 * MS),
        wake(2 * MS, 17),
        switch(13 * MS, 0, 7),
        wake(14 * MS),  # it is running
        switch(20 * MS, 7, 8, state=0),
        switch(25 * MS, 8, 7, state=2),
        switch(30 * MS, 7, 0),
        wake(31 * MS),
        switch(33 * MS, 0, 7),
    ]
    trace = weft.write("t", bundle(0, events))
    query = "SELECT tid, cpu_ns, runs, preempted, blocked FROM report_cpu_threads"
    assert weft.rows(trace, query) == [(7, 12 * MS, 2, 1, 0), (8, 5 * MS, 1, 0, 1)]
    assert weft.row(trace, "SELECT busy_ns, idle_ns FROM report_cpu_cores") == (17 * MS, 3 * MS)
    query = "SELECT tid, wakeups, total_ns, max_ns FROM report_cpu_wakeups"
    assert weft.row(trace, query) == (7, 2, 14 * MS, 12 * MS)
    assert "t7 (tid 7) waited up to 12.0 ms" in weft.value(trace, "FROM report_cpu_findings")
    assert weft.value(trace, "SELECT round(avg(busy_cpus), 2) FROM plot_cpu_use") == 0.85


def test_a_wait_starts_at_a_new_task_and_never_where_runs_are_missing(weft):
    def wake(ts, tid):
        return event(ts, 0, 20, {2: tid, 5: 0})

    events = [
        wake(1, 7),  # before the CPU's first run
        switch(10, 9, 0),
        wake(15, 7),
        switch(20, 0, 7),
        event(22, 7, 235, {1: 8, 2: "t8"}),
        switch(30, 5, 8),  # the end of 7's run is missing
        switch(40, 8, 7),
    ]
    query = "SELECT tid, ts, dur FROM cpu_wakeup ORDER BY ts"
    assert weft.rows(weft.write("t", bundle(0, events)), query) == [(7, 15, 5), (8, 22, 8)]


def test_time_at_each_frequency(weft):
    changes = [event(ts, 0, 11, {1: khz, 2: 3}) for ts, khz in ((10, 300), (40, 900), (50, 300))]
    trace = weft.write("t", bundle(0, [*changes, switch(110, 0, 1)]))
    query = "SELECT cpu, frequency_khz, time_ns, share FROM report_cpu_frequencies"
    assert weft.rows(trace, query) == [(3, 900, 10, 0.1), (3, 300, 90, 0.9)]


def test_hardware_counters_by_thread_process_and_cpu(weft):
    runs = [(7, 9, 9, 9, 9), (7, 1000, 500, 600, 5), (8, 3000, 4500, 200, 5), (0, 50, 1, 1, 1)]
    events = [
        event(1000 * i, tid, 487, {12: f"t{tid}", 13: tid} | dict(enumerate(counts, 14)))
        for i, (tid, *counts) in enumerate(runs)
    ]
    tree = packet({2: {1: {1: 7, 3: "app"}, 2: {1: 8, 3: 7}}})
    trace = weft.write("t", tree + bundle(2, events))
    figures = "cycles, instructions, ipc, stall_share, l3_mpki"
    assert weft.rows(trace, f"SELECT tid, {figures} FROM report_cpu_ipc_threads")[1] == (
        7,
        1000,
        500,
        0.5,
        0.6,
        10,
    )
    both = (4000, 5000, 1.25, 0.2, 2)
    assert weft.row(trace, f"SELECT process, {figures} FROM report_cpu_ipc_processes") == (
        "app",
        *both,
    )
    assert weft.row(trace, f"SELECT cpu, {figures} FROM report_cpu_ipc_cores") == (2, *both)
    assert "t7 (tid 7) stalls on memory for 60%" in weft.value(trace, "FROM report_cpu_findings")


def test_self_time_leaves_out_only_direct_children(weft):
    steps = [
        (0, "a"),
        (10, "b"),
        (12, "c"),
        (15, None),
        (30, None),
        (40, "b"),
        (45, None),
        (100, None),
        (200, "a"),
        (210, "c"),
        (211, None),
    ]
    data = b"".join(track_event(ts, BEGIN if name else END, 1, name) for ts, name in steps)
    trace = weft.write("t", data + track_event(10, INSTANT, 2, "i"))
    assert weft.rows(trace, "SELECT name, count, total_ns, self_ns FROM report_slices") == [
        ("a", 1, 100, 75),
        ("b", 2, 25, 22),
        ("c", 2, 4, 4),
        ("i", 1, 0, 0),
    ]


def test_self_time_keeps_tracks_apart_and_adds_up_inputs(weft):
    steps = [(0, 1, "a"), (5, 2, "b"), (6, 2, "a"), (8, 2, None), (9, 2, None), (20, 1, None)]
    data = b"".join(track_event(ts, BEGIN if name else END, on, name) for ts, on, name in steps)
    data += track_event(30, BEGIN, 3) + track_event(37, END, 3)
    traces = [weft.write("t", data), weft.write("u", data)]
    assert weft.rows(traces, "SELECT name, count, total_ns, self_ns FROM report_slices") == [
        ("a", 4, 44, 44),
        (None, 2, 14, 14),
        ("b", 2, 8, 4),
    ]
