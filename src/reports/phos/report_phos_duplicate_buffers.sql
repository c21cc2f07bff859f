-- PhoenixOS buffers and modules with the same content
-- Those of one image whose length and 128-bit XXH3 hash agree. This reads every buffer.
-- needs: phos_buffer
SELECT type, count(*) AS copies, state_len AS each_bytes,
       (count(*) - 1) * state_len AS redundant_bytes, bool_and(zero_pages = pages) AS all_zero,
       string_agg(id::VARCHAR, ' ' ORDER BY id) AS ids, trace_id
FROM phos_buffer
GROUP BY trace_id, folder, type, state_len, hash
HAVING count(*) > 1
ORDER BY redundant_bytes DESC, trace_id, type, min(id)
