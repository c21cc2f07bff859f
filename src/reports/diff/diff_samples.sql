-- What `weft diff` measures: how long each slice lasted, and each counter sample's value.
SELECT trace_id, 'time' AS measure, coalesce(category::VARCHAR, 'slice') AS kind,
       coalesce(name::VARCHAR, '') AS name, dur::DOUBLE AS value
FROM slice WHERE dur > 0
UNION ALL
SELECT trace_id, 'counter', 'counter', coalesce(name::VARCHAR, ''), value
FROM counter WHERE abs(value) < 1e100
