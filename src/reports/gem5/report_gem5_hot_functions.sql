-- Hot functions
-- The instructions and time of each function of gem5.elf, without those of the functions that it calls.
-- needs: gem5_pc, gem5_symbol
-- plot: bars function self_ns
SELECT coalesce(function, '[unknown]') AS function, sum(executions)::BIGINT AS instructions,
       instructions / sum(instructions) OVER run AS share,
       TRY_CAST(sum(ticks) * 1000000000 // tick_freq AS BIGINT) AS self_ns,
       sum(ticks) / nullif(sum(sum(ticks)) OVER run, 0) AS time_share,
       instructions::DOUBLE * ticks_per_cycle / nullif(sum(ticks), 0) AS ipc, trace_id
FROM gem5_pc JOIN gem5_header USING (trace_id)
GROUP BY trace_id, gem5_pc.function, tick_freq, ticks_per_cycle
WINDOW run AS (PARTITION BY trace_id)
ORDER BY time_share DESC, instructions DESC, function, trace_id
