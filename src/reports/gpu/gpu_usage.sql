-- For one process on one device, the lengths of unions of its operations. Kernels are communication
-- or compute by their names, as in Holistic Trace Analysis.
-- An operation adds to a union what it has beyond the furthest end so far, and two unions overlap
-- by their lengths less the length of both together.
WITH classed AS (
    SELECT trace_id, pid, device, ts, ts + dur AS end_ts, kind = 'kernel' AS is_kernel,
           kind = 'memcpy' AS is_copy,
           is_kernel AND coalesce(name ^@ 'nccl' OR name ^@ 'rccl' OR name ^@ 'hccl' OR name ^@ 'hip'
                                  OR contains(name, 'ncclKernel'), false) AS is_communication,
           is_kernel AND NOT is_communication
               AND NOT coalesce(name ^@ 'Memcpy' OR name ^@ 'Memset' OR name ^@ 'dma', false) AS is_compute
    FROM gpu_op
), added AS (
    SELECT *,
           end_ts - greatest(ts, max(end_ts) OVER earlier) AS to_all,
           end_ts - greatest(ts, max(if(is_compute, end_ts, NULL)) OVER earlier) AS to_compute,
           end_ts - greatest(ts, max(if(is_communication, end_ts, NULL)) OVER earlier) AS to_communication,
           end_ts - greatest(ts, max(if(is_compute OR is_communication, end_ts, NULL)) OVER earlier) AS to_either,
           end_ts - greatest(ts, max(if(is_kernel, end_ts, NULL)) OVER earlier) AS to_kernels,
           end_ts - greatest(ts, max(if(is_copy, end_ts, NULL)) OVER earlier) AS to_copies,
           end_ts - greatest(ts, max(if(is_kernel OR is_copy, end_ts, NULL)) OVER earlier) AS to_both
    FROM classed
    WINDOW earlier AS (PARTITION BY trace_id, pid, device ORDER BY ts
                       ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT trace_id, pid, device, max(end_ts) - min(ts) AS span_ns, sum(greatest(to_all, 0))::BIGINT AS busy_ns,
       sum(greatest(to_compute, 0) * is_compute::INTEGER)::BIGINT AS compute_ns,
       sum(greatest(to_communication, 0) * is_communication::INTEGER)::BIGINT AS communication_ns,
       compute_ns + communication_ns
           - sum(greatest(to_either, 0) * (is_compute OR is_communication)::INTEGER)::BIGINT AS communication_overlap_ns,
       sum(greatest(to_copies, 0) * is_copy::INTEGER)::BIGINT AS copy_ns,
       copy_ns + sum(greatest(to_kernels, 0) * is_kernel::INTEGER)::BIGINT
           - sum(greatest(to_both, 0) * (is_kernel OR is_copy)::INTEGER)::BIGINT AS copy_overlap_ns
FROM added
GROUP BY trace_id, pid, device
