-- Bandwidth over time
-- The bytes that all cores or requestors read and wrote, in at most 200 equal periods.
-- needs: gem5_window
SELECT ts - min(ts) OVER (PARTITION BY trace_id) AS start_ns,
       sum(read_bytes)::BIGINT AS read_bytes, sum(written_bytes)::BIGINT AS written_bytes,
       sum(read_bytes) / ticks * tick_freq / 1e9 AS read_gb_per_second,
       sum(written_bytes) / ticks * tick_freq / 1e9 AS written_gb_per_second, trace_id
FROM gem5_period JOIN gem5_header USING (trace_id)
GROUP BY trace_id, ts, ticks, tick_freq
ORDER BY trace_id, start_ns
