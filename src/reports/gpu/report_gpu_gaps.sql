-- Longest GPU idle gaps
-- The 100 longest holes in the union of a process's operations on a device. The cause is host wait
-- if the next operation's launch began after the gap did, else kernel wait if the gap is under 30
-- microseconds, else other. host_call is the API call that covers most of the gap, if one covers
-- over a tenth of it.
-- needs: gpu_op
WITH longest AS MATERIALIZED (
    SELECT * FROM gpu_gap ORDER BY dur DESC, ts, next_slice_id LIMIT 100
), launches AS (
    SELECT slice_in AS next_slice_id, min(ts) AS launch_ts
    FROM gpu_call
    JOIN (FROM flow WHERE slice_in IN (SELECT next_slice_id FROM longest)) ON slice_out = slice_id
    GROUP BY slice_in
), meanwhile AS (
    SELECT next_slice_id,
           max((least(gap.ts + gap.dur, call.ts + call.dur) - greatest(gap.ts, call.ts), call.name)) AS best
    FROM (FROM gpu_call WHERE dur >= (SELECT min(dur) // 10 FROM longest)) AS call
    JOIN longest AS gap
      ON gap.trace_id = call.trace_id AND coalesce(gap.pid = call.pid, true)
     AND least(gap.ts + gap.dur, call.ts + call.dur) - greatest(gap.ts, call.ts) > gap.dur // 10
    GROUP BY next_slice_id
)
SELECT gap.dur AS gap_ns,
       CASE WHEN launch_ts > gap.ts THEN 'host wait' WHEN gap.dur < 30000 THEN 'kernel wait' ELSE 'other' END AS cause,
       best[2] AS host_call, op.name AS next_operation, gap.ts, gap.trace_id, gap.pid, gap.device
FROM gpu_op AS op
JOIN longest AS gap ON op.slice_id = gap.next_slice_id
LEFT JOIN launches USING (next_slice_id)
LEFT JOIN meanwhile USING (next_slice_id)
ORDER BY gap_ns DESC, gap.ts, next_slice_id
