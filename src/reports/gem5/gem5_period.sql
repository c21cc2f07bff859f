-- gem5_window merged into at most 200 periods.
WITH spans AS (
    SELECT trace_id, min(tick) AS first, max(tick::HUGEINT + ticks - 1) AS last, min(ts) AS first_ts
    FROM gem5_window GROUP BY ALL
), widths AS (
    SELECT spans.*, tick_freq, min(width) AS width
    FROM spans JOIN gem5_header USING (trace_id),
         (SELECT pow(10, range)::HUGEINT AS width FROM range(20))
    WHERE last // width - first // width < 200 AND width * 1000000000 >= tick_freq
    GROUP BY ALL
)
SELECT trace_id, source, source_name,
       first_ts + ((greatest(tick // width * width, first) * 1000000000) // tick_freq
                   - (first::HUGEINT * 1000000000) // tick_freq)::BIGINT AS ts,
       (least(tick // width * width + width, last + 1)
        - greatest(tick // width * width, first))::UBIGINT AS ticks,
       sum(records)::BIGINT AS records, sum(integer_ops)::BIGINT AS integer_ops,
       sum(float_ops)::BIGINT AS float_ops, sum(vector_ops)::BIGINT AS vector_ops,
       sum(loads)::BIGINT AS loads, sum(stores)::BIGINT AS stores, sum(other_ops)::BIGINT AS other_ops,
       sum(read_bytes)::BIGINT AS read_bytes, sum(written_bytes)::BIGINT AS written_bytes
FROM gem5_window JOIN widths USING (trace_id)
GROUP BY ALL
