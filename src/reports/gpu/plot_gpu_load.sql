-- GPU load over time
-- The time that operations ran in each of 200 windows, as a share of the window, for the first 32
-- devices. Concurrent operations add up, so it can pass 100%.
-- needs: gpu_op
-- plot: lines time_ns load_share gpu
WITH span AS MATERIALIZED (
    SELECT min(ts) AS origin, (max(ts + dur) - min(ts)) // 200 + 1 AS width,
           min(trace_id) < max(trace_id) AS has_several
    FROM gpu_op
), pieces AS (
    SELECT trace_id, device, ts - origin AS first, first + dur AS last, width,
           unnest(range(first // width, last // width + 1)) AS number
    FROM gpu_op, span
), loads AS MATERIALIZED (
    SELECT trace_id, device, number,
           sum(least(last, (number + 1) * width) - greatest(first, number * width)) AS busy
    FROM pieces
    GROUP BY ALL
)
SELECT n * width AS time_ns, coalesce(busy, 0) / width AS load_share,
       concat('GPU', ' ' || gpus.device, if(has_several, ' of input ' || gpus.trace_id, '')) AS gpu
FROM (SELECT DISTINCT trace_id, device FROM loads ORDER BY ALL LIMIT 32) AS gpus
CROSS JOIN range(200) AS windows(n)
CROSS JOIN span
LEFT JOIN loads ON (loads.trace_id, loads.device, number) IS NOT DISTINCT FROM (gpus.trace_id, gpus.device, n)
ORDER BY gpus.trace_id, gpus.device, n
