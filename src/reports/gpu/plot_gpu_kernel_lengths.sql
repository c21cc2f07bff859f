-- Kernels by length
-- How many kernels ran for how long. A launch costs the host a few microseconds, so many kernels
-- shorter than that are worth fusing.
-- needs: gpu_op
-- plot: histogram length_ns count
SELECT 1::BIGINT << floor(log2(dur))::INTEGER AS length_ns, count(*) AS count
FROM gpu_op
WHERE kind = 'kernel' AND dur > 0
GROUP BY length_ns
ORDER BY length_ns
