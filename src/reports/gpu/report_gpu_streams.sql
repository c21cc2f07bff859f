-- Why GPU streams were idle
-- The gaps between one operation of a stream and the next. A gap is host wait if the next launch
-- began after the gap did, else kernel wait if it is under 30 microseconds, else other, such as
-- waiting for another stream.
-- needs: gpu_op
WITH steps AS (
    SELECT trace_id, pid, device, stream, ts, dur, slice_id,
           max(ts + dur) OVER (PARTITION BY trace_id, pid, device, stream ORDER BY ts, slice_id
                               ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reached
    FROM gpu_op
), gaps AS (
    SELECT steps.*, greatest(steps.ts - reached, 0) AS gap, coalesce(call.ts > reached, false) AS is_late
    FROM steps
    LEFT JOIN (flow JOIN gpu_call AS call ON call.slice_id = flow.slice_out) ON flow.slice_in = steps.slice_id
)
SELECT trace_id, pid, device, stream, count(*) AS operations, sum(dur)::BIGINT AS total_ns,
       sum(gap)::BIGINT AS idle_ns, sum(if(is_late, gap, 0))::BIGINT AS host_wait_ns,
       sum(if(NOT is_late AND gap < 30000, gap, 0))::BIGINT AS kernel_wait_ns,
       idle_ns - host_wait_ns - kernel_wait_ns AS other_ns
FROM gaps
GROUP BY trace_id, pid, device, stream
ORDER BY total_ns DESC, trace_id, pid, device, stream
