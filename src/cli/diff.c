#include "base/number.h"
#include "cli/diff_phos.h"
#include "cli/inputs.h"
#include "cli/page_output.h"
#include "cli/verbs.h"
#include "cli/watch.h"
#include "formats/phos/phos.h"
#include "reports/comparison.h"

#define DEFAULT_THRESHOLD 0.05
#define DEFAULT_ROWS 25
#define LEAST_IN_COMMON 0.5

static bool parse_threshold(const char *text, double *threshold, weft_error *error) {
    char number[32] = {0};
    size_t size = strlen(text);
    if (text_ends_with(text_of(text), "%") && size < sizeof number)
        memcpy(number, text, size - 1);
    if (!number[0] || !parse_double(number, threshold) || !(*threshold >= 0 && *threshold < 1e9))
        return fail_usage(error, "--fail-over takes a percentage such as 5%%, not '%s'", text);
    *threshold /= 100;
    return true;
}

// A Parquet export of several traces opens as that many inputs, which make up one run.
static size_t count_old_inputs(const Command *command) {
    const Catalog *catalog = &command->catalog;
    size_t count = 1;
    while (count < catalog->traces.count &&
           strcmp(catalog->traces.items[count]->path, catalog->traces.items[0]->path) == 0)
        count++;
    return count < catalog->traces.count ? count : count / 2; // the same one, named twice
}

// Checkpoints have no times, so only their content can be compared.
static bool compares_content(const Command *command, bool *by_content, weft_error *error) {
    bool are_images = true, are_checkpoints = true;
    for (size_t i = 0; i < command->catalog.traces.count; i++) {
        are_images &= strcmp(command->catalog.traces.items[i]->format_name, "phos") == 0;
        are_checkpoints &= phos_is_checkpoint(command->catalog.traces.items[i]);
    }
    *by_content = option_value(command, "content") || are_checkpoints;
    if (*by_content && !are_images)
        return fail_usage(error, "--content compares two PhoenixOS images");
    return !*by_content ||
           !(option_value(command, "fail-over") || option_value(command, "output")) ||
           fail_usage(error,
                      "--fail-over and -o are for times, and checkpoints are compared by content");
}

static bool write_comparison_page(Command *command, weft_error *error) {
    Reports sections = {0};
    bool ok = vec_push(&sections, COMPARISON_FINDINGS);
    for (const Report *section = COMPARISON_SECTIONS; ok && section->name; section++)
        ok = vec_push(&sections, *section);
    ok = (ok || fail_memory(error)) &&
         write_page(command, &sections, count_old_inputs(command), error);
    vec_free(&sections);
    return ok;
}

static bool print_comparison(Command *command, RowPrinter *printer, weft_error *error) {
    if (option_value(command, "output"))
        return write_comparison_page(command, error);
    if (printer->style != ROWS_TABLE && printer->style != ROWS_MARKDOWN)
        return engine_run(command->engine, COMPARISON_ROWS, print_rows, printer, error);
    Buffer heading = {0};
    bool ok = true, printed = false;
    printer->shows_units = true;
    for (const Report *section = COMPARISON_SECTIONS; ok && section->name; section++) {
        heading.size = 0;
        buffer_printf(&heading, "%s%s%s\n\n", printed ? "\n" : "",
                      printer->style == ROWS_MARKDOWN ? "### " : "", section->title);
        printer->heading = buffer_text(&heading);
        ok = engine_run(command->engine, section->sql, print_rows, printer, error);
        printed |= printer->rows > 0;
    }
    if (ok && !printed)
        say("neither run has slices, counters, op classes or events to compare");
    buffer_free(&heading);
    return ok;
}

static bool judge(void *context, Result *result, weft_error *error) {
    Command *command = context;
    const Batch *batch;
    if (!result_next(result, &batch, error) || !batch)
        return false;
    const char *limit = option_value(command, "fail-over");
    int64_t regressions = batch_int(batch, 0, 0);
    double in_common = batch->columns[3].values[0].f;
    int status_so_far = command->exit_status;
    command->exit_status = EXIT_FAILURE;
    if (regressions) {
        weft_text worst = batch_text(batch, 1, 0);
        say("%" PRId64 " regression%s over %s; the worst is %+.1f%% in %.*s", regressions,
            regressions > 1 ? "s" : "", limit, 100 * batch->columns[2].values[0].f,
            (int)MIN(worst.size, 200), worst.data);
    } else if (!batch->columns[3].valid[0]) {
        say("the runs have no times or op classes to judge, so --fail-over cannot pass");
    } else if (in_common < LEAST_IN_COMMON) {
        say("the runs have too little in common to compare: the names that they share make up %.0f%% of one",
            100 * in_common);
    } else {
        say("no regression over %s", limit);
        command->exit_status = status_so_far;
    }
    return true;
}

static bool run(Command *command, weft_error *error) {
    const char *limit = option_value(command, "fail-over");
    double threshold = DEFAULT_THRESHOLD;
    RowPrinter printer;
    bool by_content;
    if (command->operands.count != 2)
        return fail_usage(error, "name the old trace and the new one");
    if ((limit && !parse_threshold(limit, &threshold, error)) ||
        !row_printer_open(&printer, command, error) || !open_inputs(command, 2, error) ||
        !compares_content(command, &by_content, error))
        return false;
    if (by_content)
        return diff_phos(command, &printer, error);
    return limit_rows(&printer, command, DEFAULT_ROWS, error) && command_engine(command, error) &&
           comparison_build(command->engine, &command->catalog, count_old_inputs(command),
                            threshold, error) &&
           print_comparison(command, &printer, error) &&
           (!limit || engine_run(command->engine, COMPARISON_VERDICT, judge, command, error));
}

const Verb DIFF_VERB = {
    .name = "diff",
    .summary = "compare two runs, or two PhoenixOS checkpoints",
    .usage = "OLD NEW [--fail-over 5%]",
    .details =
        "Compares slices, kernels, layers, op classes, events and counters by name, and says whether\n"
        "each change exceeds the runs' own noise. Checkpoints are compared by their handles and bytes.",
    .examples =
        "weft diff before.json.gz after.json.gz\nweft diff main.pftrace branch.pftrace -f markdown --fail-over 5%\nweft diff checkpoint-1 checkpoint-2",
    .options =
        (const Option[]){
            {"fail-over", 0, "PERCENT",
             "exit 1 on a regression above this, or if the runs share too little"},
            {"content", 0, NULL, "compare PhoenixOS handles and bytes even if there are API calls"},
            {"rows", 'n', "COUNT", "rows to show in each table; by default 25, and 0 means all"},
            ROW_STYLE_OPTION,
            PAGE_OPTION,
            {0},
        },
    .run = run,
};
