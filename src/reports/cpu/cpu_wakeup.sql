-- Each wait for a CPU: from the first event that woke a sleeping thread to the start of its next
-- run. sched_waking comes a little before sched_wakeup, so it counts where a trace has both.
-- Perfetto and perf call the thread that is woken pid, and LTTng calls it tid.
WITH wakes AS (
    SELECT trace_id, ts, try_cast(coalesce(fields ->> 'tid', fields ->> 'pid') AS BIGINT) AS tid
    FROM event
    WHERE name::VARCHAR IN ('sched_waking', 'sched_wakeup', 'sched:sched_waking', 'sched:sched_wakeup')
), runs AS (
    SELECT trace_id, tid, utid, ts, cpu,
           lag(ts + dur) OVER earlier AS slept_at, lag(end_state ^@ 'R') OVER earlier AS was_runnable
    FROM sched
    WHERE tid <> 0
    WINDOW earlier AS (PARTITION BY trace_id, tid ORDER BY ts)
)
SELECT wakes.ts, runs.ts - wakes.ts AS dur, cpu, utid, runs.tid, runs.trace_id
FROM runs
ASOF JOIN wakes ON runs.trace_id = wakes.trace_id AND runs.tid = wakes.tid
               AND coalesce(slept_at, -9223372036854775807) <= wakes.ts
WHERE wakes.ts <= runs.ts AND NOT coalesce(was_runnable, false)
