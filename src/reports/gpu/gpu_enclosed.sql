-- For each name of a range or operator, the device work whose host calls began inside it, on its
-- thread. Work counts for every range around it.
-- A range holds the running total of its thread's work at its end less that at its start, so one
-- sort does what would otherwise be a join on intervals.
WITH ranges AS MATERIALIZED (
    SELECT category, name, utid, ts, dur, hash(category::VARCHAR, name::VARCHAR) AS key FROM slice
    WHERE category IN ('nvtx', 'user_annotation', 'cpu_op') AND dur IS DISTINCT FROM 0
), points AS (
    SELECT utid, if(side = -1, ts, coalesce(ts + dur, 9223372036854775807)) AS ts, side, key, NULL AS work
    FROM ranges, (VALUES (-1::TINYINT), (1::TINYINT)) AS sides(side)
    UNION ALL
    SELECT utid, ts - lead_ns, NULL, NULL, dur
    FROM gpu_step AS step
    JOIN (SELECT thread.trace_id, pid, tid, utid FROM thread LEFT JOIN process USING (upid)) AS caller
      ON caller.trace_id = step.trace_id AND caller.tid = call_tid AND caller.pid IS NOT DISTINCT FROM call_pid
    WHERE lead_ns IS NOT NULL
), totals AS (
    SELECT key, side, count(work) OVER earlier AS operations, sum(work) OVER earlier AS work
    FROM points
    WHERE utid IS NOT NULL
    WINDOW earlier AS (PARTITION BY utid ORDER BY ts, side NULLS LAST ROWS UNBOUNDED PRECEDING)
), sums AS (
    SELECT key, count(*) // 2 AS count, sum(side * operations)::BIGINT AS operations,
           sum(side * work)::BIGINT AS gpu_ns
    FROM totals
    WHERE side IS NOT NULL
    GROUP BY key
    HAVING sum(side * operations) > 0
)
SELECT DISTINCT category, name, count, operations, gpu_ns FROM ranges JOIN sums USING (key)
