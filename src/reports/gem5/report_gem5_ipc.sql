-- IPC and instruction mix over time
-- For each core, in at most 200 equal periods; one in which it ran nothing has no row.
-- needs: gem5_inst
SELECT ts - min(ts) OVER (PARTITION BY trace_id) AS start_ns, source AS cpuid, records AS instructions,
       records::DOUBLE * ticks_per_cycle / ticks AS ipc,
       integer_ops / records AS integer_share, float_ops / records AS float_share,
       vector_ops / records AS vector_share, loads / records AS load_share,
       stores / records AS store_share, trace_id
FROM gem5_period JOIN gem5_header USING (trace_id)
WHERE kind = 'inst'
ORDER BY trace_id, start_ns, cpuid
