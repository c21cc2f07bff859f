-- GPU busy and idle time
-- busy_ns is the length of the union of a device's operations, and span_ns their last end less
-- their first start.
-- needs: gpu_op
SELECT trace_id, device, count(*) AS operations, max(ts + dur) - min(ts) AS span_ns,
       span_ns - sum(device_gap_ns)::BIGINT AS busy_ns, span_ns - busy_ns AS idle_ns,
       busy_ns / nullif(span_ns, 0) AS busy_share
FROM gpu_step
GROUP BY trace_id, device
ORDER BY trace_id, device
