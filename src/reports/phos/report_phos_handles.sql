-- PhoenixOS bytes by handle type
-- Requested is what the program asked for; allocated is state_size; stored is what the files hold.
-- needs: phos_handle
-- plot: bars type allocated_bytes
SELECT type, count(*) AS handles, sum(size) FILTER (type = 'memory') AS requested_bytes,
       sum(state_size) AS allocated_bytes, sum(state_len) AS stored_bytes,
       sum(state_size) / nullif(sum(sum(state_size)) OVER (PARTITION BY trace_id), 0) AS share, trace_id
FROM phos_handle
GROUP BY trace_id, type
ORDER BY allocated_bytes DESC, handles DESC, type, trace_id
