-- Miss-ratio curve
-- The exact misses of a fully associative LRU cache of each size from 1 KiB, doubling until only
-- first uses miss. The table gem5_reuse has every size.
-- needs: gem5_reuse
-- plot: log-lines cache_bytes miss_share trace_id
WITH ranges AS MATERIALIZED (
    SELECT trace_id, line_bytes, length(bin(cache_bytes - 1)) AS bits, sum(count)::BIGINT AS count
    FROM gem5_reuse GROUP BY ALL
), sizes AS (
    SELECT trace_id, unnest(generate_series(greatest(10, length(bin(line_bytes - 1))),
                                            greatest(10, length(bin(line_bytes - 1)), max(bits)))) AS size_bits
    FROM ranges GROUP BY trace_id, line_bytes
)
SELECT 1::BIGINT << size_bits AS cache_bytes,
       (sum(count) FILTER (bits IS NULL OR bits > size_bits))::BIGINT AS misses,
       misses / sum(count) AS miss_share, trace_id
FROM sizes JOIN ranges USING (trace_id)
GROUP BY trace_id, size_bits
ORDER BY trace_id, cache_bytes
