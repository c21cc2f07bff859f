-- Cache misses by instruction
-- The 1,000 instructions that miss most in one LRU write-back cache, which gem5.cache_size,
-- gem5.cache_ways and gem5.line_size describe: by default 32 KiB, 8 ways and 64 bytes.
-- needs: gem5_cache
WITH sums AS (
    SELECT trace_id, pc, function, sum(accesses)::BIGINT AS accesses, sum(misses)::BIGINT AS misses,
           sum(writebacks)::BIGINT AS writebacks
    FROM gem5_cache GROUP BY ALL
)
SELECT pc, function, accesses, misses, misses / accesses AS miss_share,
       misses / sum(misses) OVER (PARTITION BY trace_id) AS share, writebacks, trace_id
FROM sums
WHERE misses > 0
ORDER BY share DESC, pc, trace_id
LIMIT 1000
