-- Longest GPU idle gaps
-- The 100 longest holes in the union of a process's operations on a device, with their cause as
-- the view gpu_gap defines it. host_call is the API call that covers most of the gap, if one
-- covers a tenth of it.
-- needs: gpu_op
WITH longest AS MATERIALIZED (
    SELECT * FROM gpu_gap ORDER BY dur DESC, ts, next_slice_id LIMIT 100
), meanwhile AS (
    SELECT next_slice_id,
           max((least(gap.ts + gap.dur, call.ts + call.dur) - greatest(gap.ts, call.ts), call.name)) AS best
    FROM (FROM gpu_call WHERE dur >= (SELECT min(dur) // 10 FROM longest)) AS call
    JOIN longest AS gap
      ON gap.trace_id = call.trace_id AND coalesce(gap.pid = call.pid, true)
     AND least(gap.ts + gap.dur, call.ts + call.dur) - greatest(gap.ts, call.ts) > gap.dur // 10
    GROUP BY next_slice_id
)
SELECT gap.dur AS gap_ns, cause, best[2] AS host_call, op.name AS next_operation,
       gap.ts, gap.trace_id, gap.pid, gap.device
FROM gpu_op AS op
JOIN longest AS gap ON op.slice_id = gap.next_slice_id
LEFT JOIN meanwhile USING (next_slice_id)
ORDER BY gap_ns DESC, gap.ts, next_slice_id
