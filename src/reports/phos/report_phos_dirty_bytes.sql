-- PhoenixOS bytes dirtied per window
-- A resource trace in 20 equal windows, with the buffers that calls received in each may write.
-- A view has no length, so a buffer counts whole. Dirty bytes are the requested sizes; the allocated
-- ones are the most that a checkpoint would recopy.
-- needs: phos_handle, phos_call
-- plot: stack window_index dirty_bytes folder
WITH span AS (
    SELECT trace_id, folder, min(ts) AS first, (max(ts) - min(ts)) // 20 + 1 AS width
    FROM phos_call
    WHERE kind = 'traced' AND ts IS NOT NULL
    GROUP BY ALL
), written AS (
    SELECT trace_id, folder, (ts - first) // width AS window_index, handle_id AS id, count(*) AS writes
    FROM phos_use JOIN span USING (trace_id, folder)
    WHERE handle_type = 'memory' AND direction IN ('output', 'inout')
    GROUP BY ALL
), dirtied AS (
    SELECT trace_id, folder, window_index, count(*) AS buffers, sum(writes) AS writes,
           sum(size) AS requested, sum(state_size) AS allocated
    FROM written JOIN (FROM phos_handle WHERE type = 'memory') USING (trace_id, folder, id)
    GROUP BY ALL
)
SELECT window_index, first + window_index::HUGEINT * width AS ts, coalesce(buffers, 0) AS buffers,
       coalesce(writes, 0) AS writes, coalesce(requested, 0) AS dirty_bytes,
       coalesce(allocated, 0) AS allocated_bytes, folder, trace_id
FROM (FROM span, range(20) AS windows(window_index)) LEFT JOIN dirtied USING (trace_id, folder, window_index)
ORDER BY trace_id, folder, window_index
