-- Slices by name
-- The slices that ended. Self time is a slice's own, less that of the slices directly inside it on
-- its track, and the share is of all self time. A slice inside another of its name counts toward
-- the total twice.
-- needs: slice
-- plot: bars name self_ns
WITH totals AS (
    SELECT name, hash(name) AS name_hash, count(*) AS count, sum(dur) AS total_ns, max(dur) AS max_ns
    FROM slice
    WHERE dur IS NOT NULL
    GROUP BY name
), nested AS (
    SELECT parent.name_hash, sum(child.dur) AS nested_ns
    FROM (SELECT track_id, depth - 1 AS depth, ts, dur FROM slice WHERE depth > 0 AND dur > 0) AS child
    ASOF JOIN (SELECT track_id, depth, ts, dur, hash(name) AS name_hash
               FROM slice WHERE dur IS DISTINCT FROM 0) AS parent
        ON child.track_id = parent.track_id AND child.depth = parent.depth AND child.ts >= parent.ts
    WHERE child.ts - parent.ts <= parent.dur - child.dur
    GROUP BY ALL
)
SELECT name, count, total_ns, greatest(total_ns - coalesce(nested_ns, 0), 0) AS self_ns,
       self_ns / nullif(sum(self_ns) OVER (), 0) AS self_share, total_ns / count AS mean_ns, max_ns
FROM totals LEFT JOIN nested USING (name_hash)
ORDER BY self_ns DESC, total_ns DESC, name
