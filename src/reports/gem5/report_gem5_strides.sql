-- Strides
-- Accesses by their step in bytes from the same instruction's last one, for the 1,000 commonest.
-- A step counts when it comes twice in a row; all other accesses are in the row without a stride.
-- needs: gem5_stride
SELECT stride, sum(count)::BIGINT AS accesses,
       accesses / sum(accesses) OVER (PARTITION BY trace_id) AS share,
       first(pc ORDER BY count DESC, pc) AS top_pc,
       first(function ORDER BY count DESC, pc) AS function, trace_id
FROM gem5_stride
GROUP BY trace_id, stride
ORDER BY share DESC, stride, trace_id
LIMIT 1000
