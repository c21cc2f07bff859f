-- Memory commands
-- Packets by command and requestor.
-- needs: gem5_packet
WITH counts AS (
    SELECT trace_id, cmd, cmd_name, if(has_names, pkt_id, NULL) AS id,
           count(*) AS count, sum(size)::BIGINT AS bytes
    FROM gem5_packet
    JOIN (SELECT trace_id, len(requestor_ids) > 0 AS has_names FROM gem5_header) USING (trace_id)
    GROUP BY ALL
)
SELECT coalesce(cmd_name::VARCHAR, cmd::VARCHAR) AS command,
       coalesce(requestor_names[list_position(requestor_ids, id)], id::VARCHAR) AS requestor,
       count, count / sum(count) OVER (PARTITION BY trace_id) AS share, bytes, trace_id
FROM counts JOIN gem5_header USING (trace_id)
ORDER BY trace_id, count DESC, command, requestor
