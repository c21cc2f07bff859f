#include "reports/comparison.h"

#include "base/number.h"

#define MAX_EXACT_SAMPLES 2000000 // exact quartiles hold every value, whatever the memory limit

// What has no duration is compared by count. A simulator is deterministic, so its counts are exact.
static const struct {
    const char *table, *name, *kind;
    bool is_exact;
} COUNTED[] = {
    {"gem5_inst", "type_name", "op class", true},
    {"gem5_packet", "cmd_name", "command", true},
    {"gem5_dep", "type", "record type", true},
    {"event", "name", "event", false},
};

static bool has_table(const Catalog *catalog, const char *name) {
    for (size_t i = 0; i < catalog->traces.count; i++)
        if (trace_table(catalog->traces.items[i], name))
            return true;
    return false;
}

static void add_counts(Buffer *sql, size_t index, size_t old_inputs) {
    buffer_printf(
        sql,
        "UNION ALL BY NAME SELECT 'count' AS measure, '%s' AS kind, coalesce(%s::VARCHAR, '') AS name,\n"
        "  nullif(count(*) FILTER (trace_id < %zu), 0) AS old_count,\n"
        "  nullif(count(*) FILTER (trace_id >= %zu), 0) AS new_count,\n"
        "  old_count AS old_total, new_count AS new_total, new_count / old_count - 1 AS change,\n"
        "  %s AS noise, greatest(old_count / sum(old_count) OVER (), new_count / sum(new_count) OVER ()) AS weight,\n"
        "  %s AS is_judged\n"
        "FROM %s GROUP BY %s\n",
        COUNTED[index].kind, COUNTED[index].name, old_inputs, old_inputs,
        // Three standard deviations, if events came at random.
        COUNTED[index].is_exact ? "0" : "3 * sqrt(old_count + new_count) / old_count",
        COUNTED[index].is_exact ? "true" : "false", COUNTED[index].table, COUNTED[index].name);
}

// The same instructions may take longer, which no count shows.
static bool add_simulated_time(Buffer *sql, const Catalog *catalog, size_t old_inputs,
                               weft_error *error) {
    uint64_t spans[2] = {0};
    for (size_t i = 0; i < catalog->traces.count; i++) {
        Trace *trace = catalog->traces.items[i];
        if (!trace_table(trace, "gem5_header"))
            return true;
        if (!trace_survey(trace, error))
            return false;
        uint64_t *longest = &spans[i >= old_inputs];
        *longest = MAX(*longest, (uint64_t)trace->last_ts - (uint64_t)trace->first_ts);
    }
    if (spans[0] && spans[1])
        buffer_printf(
            sql,
            "UNION ALL BY NAME SELECT 'time' AS measure, 'run' AS kind, 'simulated time' AS name,\n"
            "  1 AS old_count, 1 AS new_count, %" PRIu64 " AS old_total, %" PRIu64
            " AS new_total,\n"
            "  old_total AS old_median, new_total AS new_median, new_total / old_total - 1 AS change,\n"
            "  0 AS noise, 1 AS weight, true AS is_judged\n",
            spans[0], spans[1]);
    return true;
}

static bool read_count(void *count, Result *result, weft_error *error) {
    const Batch *batch;
    bool ok = result_next(result, &batch, error);
    if (ok && batch)
        *(int64_t *)count = batch_int(batch, 0, 0);
    return ok;
}

// Formats call their categories differently, so runs are paired by category only for a name that
// has several. In steps, since all their hash tables at once would not fit the memory limit.
static bool pair_runs(Engine *engine, size_t old_inputs, weft_error *error) {
    int64_t samples = 0;
    Buffer sql = {0};
    bool ok = engine_run(engine, "SELECT count(*) FROM diff_samples", read_count, &samples, error);
    buffer_printf(
        &sql,
        "CREATE TABLE diff_runs AS SELECT trace_id >= %zu AS is_new, measure, name, kind,\n"
        "  count(*) AS count, sum(value) AS total, var_samp(value) AS variance,\n"
        "  %s(value, [0.25, 0.5, 0.75]) AS quartiles FROM diff_samples GROUP BY 1, 2, 3, 4;\n"
        "CREATE TABLE diff_split AS SELECT DISTINCT measure, name, true AS is_split\n"
        "FROM diff_runs GROUP BY is_new, measure, name HAVING count(*) > 1;\n"
        "CREATE VIEW diff_parts AS SELECT *, if(is_split, kind, '') AS part\n"
        "FROM diff_runs LEFT JOIN diff_split USING (measure, name);\n"
        "CREATE TABLE diff_pairs AS SELECT measure, name, coalesce(n.kind, o.kind) AS kind,\n"
        "  o.count AS old_count, n.count AS new_count, o.total AS old_total, n.total AS new_total,\n"
        "  o.variance AS old_variance, n.variance AS new_variance,\n"
        "  o.quartiles[2] AS old_median, o.quartiles[3] - o.quartiles[1] AS old_iqr,\n"
        "  n.quartiles[2] AS new_median, n.quartiles[3] - n.quartiles[1] AS new_iqr\n"
        "FROM (FROM diff_parts WHERE NOT is_new) AS o\n"
        "FULL JOIN (FROM diff_parts WHERE is_new) AS n USING (measure, name, part);\n"
        "DROP VIEW diff_parts; DROP TABLE diff_runs; DROP TABLE diff_split",
        old_inputs, samples > MAX_EXACT_SAMPLES ? "approx_quantile" : "quantile_cont");
    ok = ok && (!sql.failed || fail_memory(error)) &&
         engine_run(engine, buffer_string(&sql), NULL, NULL, error);
    buffer_free(&sql);
    return ok;
}

bool comparison_build(Engine *engine, const Catalog *catalog, size_t old_inputs, double threshold,
                      weft_error *error) {
    if (!pair_runs(engine, old_inputs, error))
        return false;
    Buffer sql = {0};
    buffer_add_string(
        &sql,
        "CREATE TABLE comparison AS SELECT *,\n"
        "  CASE WHEN old_count IS NULL THEN 'new' WHEN new_count IS NULL THEN 'gone'\n"
        "    WHEN change = 0 OR (change IS NULL AND old_median = new_median) THEN 'same'\n"
        "    WHEN abs(change) <= noise THEN 'within noise'\n"
        "    ELSE if(coalesce(change, new_median) > 0, if(measure IN ('time', 'sum'), 'slower', 'higher'), if(measure IN ('time', 'sum'), 'faster', 'lower'))\n"
        "      || if(noise IS NULL, ', noise unknown', '') END AS verdict,\n"
        "  coalesce(is_judged AND weight >= 0.01 AND change > coalesce(noise, 0) AND change > ");
    print_double(&sql, threshold);
    // Whether a counter should rise or fall is not known, so it is shown but not judged.
    buffer_add_string(
        &sql,
        ", false) AS regressed\nFROM (SELECT *, measure != 'counter' AS is_judged FROM diff_measures\n");
    for (size_t i = 0; i < COUNT_OF(COUNTED); i++)
        if (has_table(catalog, COUNTED[i].table))
            add_counts(&sql, i, old_inputs);
    bool ok = add_simulated_time(&sql, catalog, old_inputs, error);
    buffer_add_char(&sql, ')');
    ok = ok && (!sql.failed || fail_memory(error)) &&
         engine_run(engine, buffer_string(&sql), NULL, NULL, error);
    buffer_free(&sql);
    return ok;
}

#define IMPORTANT_FIRST                                                                            \
    "ORDER BY regressed DESC, verdict IN ('same', 'within noise'), abs(coalesce(new_total, 0) - coalesce(old_total, 0)) DESC, name, kind"

#define ORIGIN "-- The table `comparison` has the rows that `weft diff OLD NEW -f csv` prints.\n"

const Report COMPARISON_SECTIONS[] = {
    {
        .name = "times",
        .title = "Times",
        .description =
            "Slices, kernels and layers by name. The change is that of the median, the mean or the total, whichever is clearest.",
        .sql =
            "-- plot: pairs name old_total_ns new_total_ns\n" ORIGIN
            "SELECT name, kind, old_count, new_count, old_total AS old_total_ns, new_total AS new_total_ns,\n"
            "       old_median AS old_median_ns, new_median AS new_median_ns,\n"
            "       change AS change_share, noise AS noise_share, verdict\n"
            "FROM comparison WHERE measure IN ('time', 'sum')\n" IMPORTANT_FIRST,
    },
    {
        .name = "counts",
        .title = "Counts",
        .description = "Op classes, commands and events by name.",
        .sql =
            "-- plot: pairs name old_count new_count\n" ORIGIN
            "SELECT name, kind, old_count, new_count, change AS change_share, noise AS noise_share, verdict\n"
            "FROM comparison WHERE measure = 'count'\n" IMPORTANT_FIRST,
    },
    {
        .name = "counters",
        .title = "Counters",
        .description = "Counter samples by name.",
        .sql = ORIGIN
        "SELECT name, old_count, new_count, old_total, new_total, old_median, new_median,\n"
        "       change AS change_share, noise AS noise_share, verdict\n"
        "FROM comparison WHERE measure = 'counter'\n"
        "ORDER BY verdict IN ('same', 'within noise'), abs(change) DESC, name",
    },
    {0},
};

const Report COMPARISON_FINDINGS = {
    .name = "findings",
    .title = "Findings",
    .description = "",
    .sql =
        "FROM (SELECT format('{} ({}) is {:.1f}% {}.', left(name, 100), kind, 100 * abs(change), verdict)\n"
        "  FROM comparison WHERE is_judged AND weight >= 0.01 AND abs(change) > greatest(noise, 0.01)\n"
        "  ORDER BY regressed DESC, abs(change) * weight DESC LIMIT 5)\n"
        "UNION ALL SELECT format('Regressions: {} of {} names that both runs have.', count(*) FILTER (regressed), count(change))\n"
        "FROM comparison WHERE is_judged",
    .is_findings = true,
};

const char COMPARISON_ROWS[] =
    "SELECT measure, kind, name, old_count, new_count, old_total, new_total, old_median, new_median, basis, change, noise, verdict, regressed FROM comparison " IMPORTANT_FIRST;

const char COMPARISON_VERDICT[] =
    "SELECT count(*) FILTER (regressed), arg_max(name, change) FILTER (regressed), max(change::DOUBLE) FILTER (regressed),\n"
    "  (SELECT min(least(coalesce(old_share, 0), coalesce(new_share, 0)))::DOUBLE FROM (\n"
    "     SELECT sum(old_total) FILTER (new_count > 0) / sum(old_total) AS old_share,\n"
    "            sum(new_total) FILTER (old_count > 0) / sum(new_total) AS new_share\n"
    "     FROM comparison WHERE is_judged AND measure != 'sum' GROUP BY measure))\n"
    "FROM comparison";
