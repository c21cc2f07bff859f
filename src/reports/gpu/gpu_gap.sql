-- Each hole in the union of one process's operations on one device. next_slice_id is the operation
-- that ends it, and call_slice_id and call_ts are of that one's host call.
-- The cause is 'host wait' if that call began after the hole did, else 'kernel wait' if the hole
-- is under 30 microseconds, else 'other'.
WITH holes AS (
    SELECT trace_id, pid, device, ts AS end_ts, slice_id,
           max(ts + dur) OVER (PARTITION BY trace_id, pid, device ORDER BY ts, slice_id
                               ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reached
    FROM gpu_op
    QUALIFY ts > reached
)
SELECT reached AS ts, end_ts - reached AS dur,
       CASE WHEN call.ts > reached THEN 'host wait'
            WHEN end_ts - reached < 30000 THEN 'kernel wait' ELSE 'other' END AS cause,
       holes.pid, device, holes.slice_id AS next_slice_id, call.slice_id AS call_slice_id,
       call.ts AS call_ts, holes.trace_id
FROM holes
LEFT JOIN (flow JOIN gpu_call AS call ON call.slice_id = flow.slice_out) ON flow.slice_in = holes.slice_id
