-- The old run against the new, from the table diff_pairs that src/reports/comparison.c fills.
-- The median, the mean and the total are each tested against their noise: three standard errors of
-- the difference. `change` is that of the one that is worst beyond its noise, or else best.
WITH kinds AS (
    SELECT kind, sum(old_count) AS old_count, sum(new_count) AS new_count,
           sum(old_total) AS old_total, sum(new_total) AS new_total,
           sum(old_count * old_variance) / sum(old_count) AS old_variance,
           sum(new_count * new_variance) / sum(new_count) AS new_variance,
           count(*) AS names, greatest(sum(old_total), sum(new_total)) AS kind_total
    FROM diff_pairs WHERE measure = 'time' GROUP BY kind
), pairs AS (
    FROM diff_pairs
    UNION ALL BY NAME -- many small changes add up
    SELECT 'sum' AS measure, 'all of ' || kind AS name, * EXCLUDE (names, kind_total) FROM kinds WHERE names > 1
), tests AS (
    SELECT p.*,
           -- Its share of its kind, unless the whole kind is small beside the largest.
           greatest(p.old_total, p.new_total) / greatest(kind_total, (SELECT max(kind_total) / 10 FROM kinds)) AS weight,
           p.old_total / p.old_count AS old_mean, p.new_total / p.new_count AS new_mean,
           -- The spread is the cheaper run's, or a few very slow calls would hide in their own noise.
           if(least(p.old_count, p.new_count) >= 3, 3 * sqrt(1 / p.old_count + 1 / p.new_count), NULL) AS errors,
           -- A median's standard error is 1.253 sigma / sqrt(n), and sigma is 0.741 of the IQR.
           errors * 0.929 * if(old_median <= new_median, old_iqr, new_iqr) / nullif(abs(old_median), 0) AS median_noise,
           errors * sqrt(if(old_mean <= new_mean, p.old_variance, p.new_variance)) / nullif(abs(old_mean), 0) AS mean_noise,
           -- A count that differs is taken to vary as random arrivals do.
           if(p.old_count = p.new_count, 0, 3 * sqrt(p.old_count + p.new_count) / p.old_count) AS count_noise,
           sqrt(pow(mean_noise, 2) + pow(count_noise, 2)) AS total_noise,
           (new_median - old_median) / nullif(abs(old_median), 0) AS median_change,
           if(measure != 'sum', (new_mean - old_mean) / nullif(abs(old_mean), 0), NULL) AS mean_change,
           if(measure != 'counter', p.new_total / p.old_total - 1, NULL) AS total_change,
           if(abs(median_change) > coalesce(median_noise, 0), median_change, NULL) AS by_median,
           if(abs(mean_change) > coalesce(mean_noise, 0), mean_change, NULL) AS by_mean,
           if(abs(total_change) > coalesce(total_noise, 0), total_change, NULL) AS by_total,
           if(greatest(by_median, by_mean, by_total) > 0, greatest(by_median, by_mean, by_total),
              least(by_median, by_mean, by_total)) AS clearest,
           CASE WHEN abs(clearest - by_median) < 0.001 THEN 'median'
                WHEN abs(clearest - by_mean) < 0.001 OR measure = 'counter' THEN 'mean'
                ELSE 'total' END AS basis
    FROM pairs AS p LEFT JOIN kinds USING (kind)
)
SELECT measure, kind, name, old_count, new_count, old_total, new_total, old_median, new_median,
       if(old_count > 0 AND new_count > 0, basis, NULL) AS basis,
       CASE basis WHEN 'median' THEN median_change WHEN 'mean' THEN mean_change ELSE total_change END AS change,
       CASE basis WHEN 'median' THEN median_noise WHEN 'mean' THEN mean_noise ELSE total_noise END AS noise,
       weight
FROM tests
