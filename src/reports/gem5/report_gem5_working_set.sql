-- Working set over time
-- The distinct lines and 4 KiB pages touched in each of at most 200 equal periods, the lines among
-- them that were never touched before, and the running total of those.
-- needs: gem5_working_set
SELECT ts - min(ts) OVER (PARTITION BY trace_id) AS start_ns, first_access, accesses, bytes, pages, new_bytes,
       (sum(new_bytes) OVER (PARTITION BY trace_id ORDER BY first_access))::BIGINT AS total_bytes, trace_id
FROM gem5_working_set
ORDER BY trace_id, first_access
