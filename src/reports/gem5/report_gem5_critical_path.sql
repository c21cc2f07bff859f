-- Critical path
-- The 1,000 instructions that add most to the longest chain of dependent records. A record takes
-- its comp_delay, and a load gem5.load_ticks more. Time before the trace began is left out.
-- needs: gem5_critical_path
SELECT pc, function, type_name, count(*) AS count,
       TRY_CAST(sum(ticks) * 1000000000 // tick_freq AS BIGINT) AS total_ns,
       sum(ticks) / nullif(sum(sum(ticks)) OVER (PARTITION BY trace_id), 0) AS share, trace_id
FROM gem5_critical_path JOIN gem5_header USING (trace_id)
GROUP BY trace_id, pc, function, type_name, tick_freq
ORDER BY share DESC, count DESC, pc, type_name, trace_id
LIMIT 1000
