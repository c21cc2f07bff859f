-- One row for each parent of each PhoenixOS handle.
SELECT type, id,
       coalesce(['context', 'module', 'function', 'var', 'device', 'memory', 'stream', 'event',
                 'cublas'][least(parent_type_id, 10)::BIGINT], 'unknown') AS parent_type,
       parent_id, folder, trace_id
FROM (SELECT type, id, unnest(parent_type_ids) AS parent_type_id, unnest(parent_ids) AS parent_id,
             folder, trace_id
      FROM phos_handle)
