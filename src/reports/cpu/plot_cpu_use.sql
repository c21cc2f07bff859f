-- CPU use over time
-- How many CPUs ran something other than the idle task, on average, in each of 200 windows.
-- needs: sched
-- plot: lines time_ns busy_cpus
WITH span AS (
    SELECT min(ts) AS start, (max(ts + coalesce(dur, 0)) - min(ts)) // 200 + 1 AS width FROM sched
), pieces AS (
    SELECT ts - start AS from_ns, from_ns + dur AS to_ns, width,
           unnest(generate_series(from_ns // width, to_ns // width)) AS part
    FROM sched, span
    WHERE tid <> 0 AND dur > 0
), busy AS (
    SELECT part, sum(least(to_ns, (part + 1) * width) - greatest(from_ns, part * width)) AS busy_ns
    FROM pieces
    GROUP BY part
)
SELECT part * width AS time_ns, coalesce(busy_ns, 0) / width AS busy_cpus
FROM range(200) AS parts(part) LEFT JOIN busy USING (part) CROSS JOIN span
WHERE width IS NOT NULL
ORDER BY part
