-- PhoenixOS buffers never freed or never used
-- From a resource trace: no call deletes the buffer, or none reads or writes it.
-- needs: phos_handle, phos_call
WITH uses AS (
    SELECT trace_id, folder, handle_id AS id, bool_or(direction = 'delete') AS freed,
           count(*) FILTER (direction IN ('input', 'inout')) AS reads,
           count(*) FILTER (direction IN ('output', 'inout')) AS writes
    FROM phos_use
    WHERE handle_type = 'memory'
    GROUP BY ALL
)
SELECT id, size AS requested_bytes, state_size AS allocated_bytes,
       NOT coalesce(freed, false) AS never_freed, coalesce(reads + writes, 0) = 0 AS never_used,
       coalesce(reads, 0) AS reads, coalesce(writes, 0) AS writes, folder, trace_id
FROM phos_handle LEFT JOIN uses USING (trace_id, folder, id)
WHERE type = 'memory' AND traced AND (never_freed OR never_used)
ORDER BY state_size DESC, size DESC, trace_id, folder, id
