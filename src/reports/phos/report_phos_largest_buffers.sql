-- Largest PhoenixOS buffers
-- GPU memory handles by allocated size, which is the requested size rounded up by the driver.
-- needs: phos_handle
SELECT id, printf('0x%x', client_addr) AS address, size AS requested_bytes,
       state_size AS allocated_bytes,
       state_size / nullif(sum(state_size) OVER (PARTITION BY trace_id), 0) AS share, folder, trace_id
FROM phos_handle
WHERE type = 'memory'
ORDER BY state_size DESC, size DESC, trace_id, folder, id
