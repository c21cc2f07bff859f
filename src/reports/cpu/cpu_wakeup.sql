-- Each wait for a CPU: from the first event that woke a sleeping thread, or made a new one, to the
-- start of its next run. sched_waking comes a little before sched_wakeup, so it counts where a trace
-- has both. Perfetto and perf call the thread that is woken pid, and LTTng calls it tid.
-- A thread may have run unseen on a CPU whose runs had yet to begin, or after a run that has no
-- end, so no wait starts there.
WITH signals AS (
    SELECT trace_id, ts, try_cast(coalesce(fields ->> 'tid', fields ->> 'pid') AS BIGINT) AS tid,
           try_cast(fields ->> 'target_cpu' AS INTEGER) AS cpu
    FROM event
    WHERE name::VARCHAR IN ('sched_waking', 'sched_wakeup', 'sched_wakeup_new', 'task_newtask',
                            'sched:sched_waking', 'sched:sched_wakeup', 'sched:sched_wakeup_new',
                            'task:task_newtask')
), wakes AS (
    SELECT trace_id, ts, tid
    FROM signals
    LEFT JOIN (SELECT trace_id, cpu, min(ts) AS first_ts FROM sched GROUP BY ALL) USING (trace_id, cpu)
    WHERE first_ts IS NULL OR ts >= first_ts
), runs AS (
    SELECT trace_id, tid, utid, ts, cpu,
           lag(ts + dur, 1, -9223372036854775807) OVER earlier AS slept_at,
           lag(end_state ^@ 'R') OVER earlier AS was_runnable
    FROM sched
    WHERE tid <> 0
    WINDOW earlier AS (PARTITION BY trace_id, tid ORDER BY ts)
)
SELECT wakes.ts, runs.ts - wakes.ts AS dur, cpu, utid, runs.tid, runs.trace_id
FROM runs
ASOF JOIN wakes ON runs.trace_id = wakes.trace_id AND runs.tid = wakes.tid AND slept_at <= wakes.ts
WHERE wakes.ts <= runs.ts AND slept_at IS NOT NULL AND NOT coalesce(was_runnable, false)
