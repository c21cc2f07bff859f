-- Kernel launch latency
-- Queue time is a kernel's start less the end of the call that launched it. Kernels that started
-- before their call returned are left out of `queued` and of the queue figures. Latency runs from
-- the call's start to the later of the two ends.
-- Medians are exact up to eight million operations, and estimated with a t-digest beyond.
-- needs: gpu_op, gpu_call
WITH launches AS (
    -- Hashes stand in for the names, which would make the join spill many times as much.
    SELECT call.trace_id, call.pid, call.tid, op.device, call.name_hash AS call_hash,
           op.name_hash AS kernel_hash, op.dur, call.dur AS call_dur,
           if(op.ts >= call.ts + call.dur, op.ts - call.ts - call.dur, NULL) AS queue,
           greatest(op.ts + op.dur, call.ts + call.dur) - call.ts AS latency
    FROM (SELECT *, hash(name) AS name_hash FROM gpu_op WHERE kind = 'kernel') AS op
    JOIN flow ON flow.slice_in = op.slice_id
    JOIN (SELECT *, hash(name) AS name_hash FROM gpu_call) AS call ON call.slice_id = flow.slice_out
), groups AS (
    SELECT kernel_hash, call_hash, count(*) AS count, count(queue) AS queued,
           avg(queue) AS mean_queue_ns,
           coalesce(median(if(is_large, NULL, queue)), approx_quantile(if(is_large, queue, NULL), 0.5)) AS median_queue_ns,
           min(queue) AS min_queue_ns, max(queue) AS max_queue_ns,
           avg(call_dur) AS mean_call_ns, avg(dur) AS mean_kernel_ns,
           avg(latency) AS mean_latency_ns, sum(latency) AS weight, trace_id, pid, tid, device
    FROM launches, (SELECT count(*) > 8000000 AS is_large FROM gpu_op)
    GROUP BY ALL
)
SELECT kernel.name, call.name AS call_name, groups.* EXCLUDE (kernel_hash, call_hash, weight)
FROM groups
JOIN (SELECT DISTINCT name FROM gpu_op) AS kernel ON hash(kernel.name) = kernel_hash
JOIN (SELECT DISTINCT name FROM gpu_call) AS call ON hash(call.name) = call_hash
ORDER BY weight DESC, kernel.name, call_name, trace_id, pid, tid, device
