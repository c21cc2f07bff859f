-- Hot instructions
-- The 1,000 instructions that took longest. Each is charged the ticks since the one before it on its core.
-- needs: gem5_pc
SELECT pc, function, coalesce(type_name, type::VARCHAR) AS op_class, sum(executions)::BIGINT AS count,
       count / sum(count) OVER run AS share,
       sum(ticks) / nullif(sum(sum(ticks)) OVER run, 0) AS time_share, trace_id
FROM gem5_pc
GROUP BY trace_id, pc, function, op_class
WINDOW run AS (PARTITION BY trace_id)
ORDER BY time_share DESC, count DESC, pc, op_class, trace_id
LIMIT 1000
