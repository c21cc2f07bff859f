-- NVTX ranges and annotations
-- How long each range lasted on the host. Marks, and ranges that never ended, are left out.
-- Medians are exact up to eight million ranges, and estimated with a t-digest beyond.
-- needs: slice, gpu_op
-- plot: bars name total_ns
WITH ranges AS MATERIALIZED (
    SELECT name, dur FROM slice
    WHERE (category = 'nvtx' AND dur > 0) OR (category = 'user_annotation' AND dur >= 0)
)
SELECT name,
       count(*) AS count, sum(dur)::BIGINT AS total_ns, total_ns / nullif(sum(total_ns) OVER (), 0) AS share,
       avg(dur) AS mean_ns,
       coalesce(median(if(is_large, NULL, dur)), approx_quantile(if(is_large, dur, NULL), 0.5)) AS median_ns,
       min(dur) AS min_ns, max(dur) AS max_ns, coalesce(stddev_samp(dur), 0) AS stddev_ns
FROM ranges, (SELECT count(*) > 8000000 AS is_large FROM ranges)
GROUP BY name
ORDER BY total_ns DESC, name
