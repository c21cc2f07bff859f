import json

import pytest
from made_traces import FOUNDING, chrome, repeated, span


def measures(weft, old, new):
    return {row["name"]: row for row in json.loads(weft.text("diff", old, new, "-f", "json"))}


def test_figures_and_verdicts(weft):
    old = chrome(
        weft,
        "old.json",
        repeated("gemm", 99, 500),
        repeated("noisy", 9, 100, 200, tid=2),
        span("gone", 0, 5, tid=3),
    )
    new = chrome(
        weft,
        "new.json",
        repeated("gemm", 99, 600),
        repeated("noisy", 9, 101, 200, tid=2),
        span("fresh", 0, 5, tid=3),
    )
    rows = measures(weft, old, new)
    gemm = rows["gemm"]
    assert (gemm["old_count"], gemm["old_total"], gemm["new_median"]) == (99, 99 * 501000, 601000)
    assert gemm["change"] == pytest.approx(100 / 501)
    assert {name: row["verdict"] for name, row in rows.items()} == {
        "all of slice": "slower",
        "gemm": "slower",
        "noisy": "within noise",
        "gone": "gone",
        "fresh": "new",
    }
    markdown = weft.text("diff", old, new, "-f", "markdown")
    assert "| gemm " in markdown and "+20.0%" in markdown


@pytest.mark.parametrize(
    "events, status, message",
    [
        (repeated("gemm", 100, 510), 0, "no regression"),
        (repeated("gemm", 100, 400), 0, "no regression"),
        (repeated("gemm", 100, 550), 1, "in gemm"),
        # The median stands still, but a fifth of the calls take nearly twice as long.
        (repeated("gemm", 80, 500) + repeated("gemm", 20, 950, start_us=10**6), 1, "in gemm"),
        (
            repeated("gemm", 97, 500) + repeated("gemm", 3, 10**5, period_us=10**6, start_us=10**6),
            1,
            "in gemm",
        ),
        (repeated("gemm", 1000, 500), 1, "in gemm"),
        (repeated("other", 100, 500), 1, "too little in common"),
    ],
)
def test_the_gate(weft, events, status, message):
    old, new = (
        chrome(weft, "old.json", repeated("gemm", 100, 500)),
        chrome(weft, "new.json", events),
    )
    assert message in weft("diff", old, new, "--fail-over", "5%", status=status).stderr.decode()


def test_a_name_of_no_weight_does_not_fail_the_gate(weft):
    old, new = (
        chrome(weft, f"{dur}.json", repeated("gemm", 100, 500), repeated("tiny", 10, dur, 0, tid=2))
        for dur in (1, 2)
    )
    assert measures(weft, old, new)["tiny"]["verdict"] == "slower"
    weft("diff", old, new, "--fail-over", "5%")


def test_a_simulation_is_judged_by_its_op_classes_and_time(weft):
    old = FOUNDING["gem5"]
    slower = "gem5_inst=SELECT * REPLACE (tick * 2 AS tick) FROM gem5_inst"
    weft("convert", old, "--to", "gem5", "-o", "slow", "--rewrite", slower)
    rows = measures(weft, old, "slow")
    assert rows["IntAlu"]["verdict"] == "same"
    assert rows["simulated time"]["change"] == pytest.approx(1, abs=0.001)
    weft("diff", old, old, "--fail-over", "0%")
    weft("diff", old, "slow", "--fail-over", "50%", status=1)


def test_many_small_regressions_add_up(weft):
    old, new = (
        chrome(weft, f"{dur}.json", *(repeated(f"op {n}", 5, dur, tid=n) for n in range(200)))
        for dur in (100, 300)
    )
    assert b"in all of slice" in weft("diff", old, new, "--fail-over", "5%", status=1).stderr


def test_a_category_of_no_weight_does_not_fail_the_gate(weft):
    old, new = (
        chrome(
            weft,
            f"{dur}.json",
            repeated("gemm", 100, 500),
            span("mark", 0, dur, tid=2, cat="marks"),
        )
        for dur in (1, 2)
    )
    weft("diff", old, new, "--fail-over", "5%")


def test_an_export_of_several_traces_is_one_run(weft):
    ranks = [chrome(weft, f"{n}.json", repeated("gemm", 10, 100 * n, 0)) for n in (1, 2, 3)]
    weft("convert", *ranks[:2], "--to", "parquet", "-o", "both")
    for old, new, figures in [
        ("both", ranks[2], (20, 3_000_000, 10, 3_000_000)),
        (ranks[0], "both", (10, 1_000_000, 20, 3_000_000)),
        ("both", "both", (20, 3_000_000, 20, 3_000_000)),
    ]:
        gemm = measures(weft, old, new)["gemm"]
        keys = "old_count", "old_total", "new_count", "new_total"
        assert tuple(gemm[key] for key in keys) == figures


def test_a_name_in_two_categories_is_compared_in_each(weft):
    def run(file_name, device_us, category):
        host = [one | {"cat": "host"} for one in repeated("step", 50, 10)]
        device = [one | {"cat": "device"} for one in repeated("step", 50, device_us, tid=2)]
        return chrome(weft, file_name, host, device, span("load", 0, 9, tid=3, cat=category))

    old, new = run("old.json", 500, "io"), run("new.json", 600, "disk")
    rows = json.loads(weft.text("diff", old, new, "-f", "json"))
    assert {(row["name"], row["kind"], row["old_count"], row["verdict"]) for row in rows} == {
        ("step", "host", 50, "same"),
        ("step", "device", 50, "slower"),
        ("load", "disk", 1, "same"),
    }
    weft("diff", old, new, "--fail-over", "5%", status=1)
