-- IPC over time
-- For the first ten cores, in at most 200 equal periods.
-- needs: gem5_inst
-- plot: lines time_ns ipc core
WITH rates AS MATERIALIZED (
    SELECT trace_id, cpuid, start_ns, ipc FROM report_gem5_ipc WHERE ipc IS NOT NULL
)
SELECT start_ns AS time_ns, coalesce(ipc, 0) AS ipc,
       concat('core', ' ' || cores.cpuid,
              if((SELECT count(DISTINCT trace_id) FROM rates) > 1, ' of input ' || cores.trace_id, '')) AS core
FROM (SELECT DISTINCT trace_id, cpuid FROM rates ORDER BY ALL LIMIT 10) AS cores
JOIN (SELECT DISTINCT trace_id, start_ns FROM rates) AS periods USING (trace_id)
LEFT JOIN (SELECT trace_id AS run, cpuid AS source, start_ns AS time, ipc FROM rates)
    ON (run, source, time) IS NOT DISTINCT FROM (cores.trace_id, cores.cpuid, start_ns)
ORDER BY cores.trace_id, cores.cpuid, start_ns
