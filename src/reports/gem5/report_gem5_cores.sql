-- Cores
-- Each core's instructions, and its cycles from the first of them to the last. The cycle's length
-- is guessed from the ticks unless gem5.ticks_per_cycle gives it.
-- needs: gem5_inst
SELECT source AS cpuid, sum(records)::BIGINT AS instructions,
       ((max(last_tick) - min(first_tick))::HUGEINT * 1000000000 // tick_freq)::BIGINT AS span_ns,
       ((max(last_tick) - min(first_tick)) // ticks_per_cycle)::HUGEINT + 1 AS cycles,
       instructions / cycles AS ipc,
       sum(read_bytes)::BIGINT AS read_bytes, sum(written_bytes)::BIGINT AS written_bytes, trace_id
FROM gem5_window JOIN gem5_header USING (trace_id)
WHERE kind = 'inst'
GROUP BY trace_id, source, tick_freq, ticks_per_cycle
ORDER BY trace_id, cpuid
