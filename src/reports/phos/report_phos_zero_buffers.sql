-- PhoenixOS buffers that are zero, wholly or in part
-- Zero bytes are those in 4 KiB pages that hold nothing else. This reads every buffer.
-- needs: phos_buffer
SELECT id, zero_pages = pages AS all_zero, state_len AS stored_bytes,
       least(zero_pages * 4096, state_len) AS zero_bytes, zero_pages / pages AS zero_share, trace_id
FROM phos_buffer
WHERE type = 'memory' AND zero_pages > 0
ORDER BY all_zero DESC, zero_bytes DESC, trace_id, id
