-- A PhoenixOS function's argument layout, a row for each argument. `pointer` is NULL for a plain value.
SELECT id AS function_id, name, param_index, param_offsets[param_index + 1] AS param_offset,
       param_sizes[param_index + 1] AS size,
       CASE WHEN param_index IN input_pointer_params THEN 'input'
            WHEN param_index IN output_pointer_params THEN 'output'
            WHEN param_index IN inout_pointer_params THEN 'inout'
            WHEN param_index IN confirmed_param_indexes THEN 'confirmed'
            WHEN param_index IN suspicious_params THEN 'suspicious' END AS pointer,
       folder, trace_id
FROM (SELECT *, unnest(range(len(param_offsets))) AS param_index FROM phos_handle)
