-- Reuse distance
-- Uses of a line by the exact number of other lines used since its last one, in ranges that double.
-- The row without a range counts first uses.
-- needs: gem5_reuse
WITH ranges AS (
    SELECT trace_id, if(distance = 0, 0, length(bin(distance))) AS bits, sum(count)::BIGINT AS count
    FROM gem5_reuse GROUP BY ALL
)
SELECT (1::BIGINT << bits) // 2 AS from_lines, (1::BIGINT << bits) - 1 AS to_lines, count,
       count / sum(count) OVER (PARTITION BY trace_id) AS share, trace_id
FROM ranges
ORDER BY trace_id, bits
