-- Input 0 against input 1, a row for each name of a slice or counter.
-- `change` compares medians, or means where those have clearly moved further. `noise` is
-- three standard errors of that difference, as a share of the old value; it needs three samples
-- in each run. `weight` is the name's share of its kind's time, in the run where that is larger.
-- Quartiles are exact up to two million samples, and estimated with a t-digest beyond.
WITH samples AS NOT MATERIALIZED (
    SELECT trace_id, 'time' AS measure, category::VARCHAR AS kind, name::VARCHAR AS name, dur::DOUBLE AS value
    FROM slice WHERE dur > 0
    UNION ALL
    SELECT trace_id, 'counter', 'counter', name::VARCHAR, value FROM counter WHERE abs(value) < 1e100
), runs AS MATERIALIZED (
    SELECT trace_id, measure, coalesce(name, '') AS name, coalesce(min(kind), 'slice') AS kind,
           count(*) AS count, sum(value) AS total, var_samp(value) AS variance,
           coalesce(quantile_cont(value, [0.25, 0.5, 0.75]) FILTER (NOT is_large),
                    approx_quantile(value, [0.25, 0.5, 0.75]) FILTER (is_large)) AS quartiles
    FROM samples, (SELECT count(*) > 2000000 AS is_large FROM samples)
    GROUP BY 1, 2, 3
), sides AS MATERIALIZED (
    SELECT *, quartiles[2] AS median, total / count AS mean,
           total / sum(total) OVER (PARTITION BY trace_id, measure, kind) AS weight,
           -- A median's standard error is 1.253 sigma / sqrt(n), and sigma is 0.741 of the IQR.
           pow(0.929 * (quartiles[3] - quartiles[1]), 2) / count AS median_variance,
           variance / count AS mean_variance
    FROM runs
), pairs AS (
    SELECT measure, coalesce(n.kind, o.kind) AS kind, name,
           o.count AS old_count, n.count AS new_count, o.total AS old_total, n.total AS new_total,
           o.median AS old_median, n.median AS new_median, greatest(o.weight, n.weight) AS weight,
           least(o.count, n.count) >= 3 AS has_noise,
           (n.median - o.median) / nullif(abs(o.median), 0) AS median_change,
           3 * sqrt(o.median_variance + n.median_variance) / nullif(abs(o.median), 0) AS median_noise,
           (n.mean - o.mean) / nullif(abs(o.mean), 0) AS mean_change,
           3 * sqrt(o.mean_variance + n.mean_variance) / nullif(abs(o.mean), 0) AS mean_noise,
           has_noise AND abs(mean_change) > mean_noise
               AND (median_change IS NULL OR abs(mean_change) - mean_noise > abs(median_change)) AS by_mean
    FROM (FROM sides WHERE trace_id = 0) AS o
    FULL JOIN (FROM sides WHERE trace_id = 1) AS n USING (measure, name)
)
SELECT measure, kind, name, old_count, new_count, old_total, new_total, old_median, new_median,
       if(by_mean, mean_change, median_change) AS change,
       if(has_noise, if(by_mean, mean_noise, median_noise), NULL) AS noise,
       weight
FROM pairs
