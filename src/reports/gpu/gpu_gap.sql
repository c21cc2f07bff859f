-- Each hole in the union of one process's operations on one device, and the operation that ends it.
SELECT reached AS ts, next_ts - reached AS dur, pid, device, slice_id AS next_slice_id, trace_id
FROM (SELECT trace_id, pid, device, ts AS next_ts, slice_id,
             max(ts + dur) OVER (PARTITION BY trace_id, pid, device ORDER BY ts, slice_id
                                 ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reached
      FROM gpu_op)
WHERE next_ts > reached
