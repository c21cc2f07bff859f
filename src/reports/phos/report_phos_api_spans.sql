-- PhoenixOS time per API
-- The five spans of each API's calls, in host time: nanoseconds if phos.tsc_hz is set, and
-- otherwise ticks. Percentiles are exact. A call that lacks a span is not counted in it.
-- needs: phos_call
WITH calls AS (
    SELECT coalesce(name, 'API ' || api_id) AS api, if(tsc_hz IS NULL, 'ticks', 'ns') AS unit,
           parser_wait, parser_dur AS parse, worker_wait, worker_dur AS execute, dur AS total
    FROM phos_call JOIN phos_header USING (trace_id, folder)
), spans AS (
    SELECT api, span, unit, count(*) AS count, sum(time) AS sum, min(time) AS min, max(time) AS max,
           quantile_disc(time, [0.1, 0.5, 0.99]) AS percentiles
    FROM calls UNPIVOT (time FOR span IN (parser_wait, parse, worker_wait, execute, total))
    GROUP BY ALL
)
SELECT api, span, count, unit, min, percentiles[1] AS p10, percentiles[2] AS p50,
       percentiles[3] AS p99, max, (sum // count)::BIGINT AS mean, sum
FROM spans
ORDER BY sum(sum) OVER (PARTITION BY api) DESC, api, unit,
         list_position(['parser_wait', 'parse', 'worker_wait', 'execute', 'total'], span)
