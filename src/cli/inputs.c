#include "cli/inputs.h"

#include <unistd.h>

#include "cli/watch.h"
#include "io/folder.h"
#include "model/tables.h"
#include "query/open_input.h"
#include "trace/output_path.h"
#include "trace/problem_text.h"

#define MAX_WARNINGS 20 // for each input

static bool open_paths(Command *command, const char *const *paths, size_t count,
                       weft_error *error) {
    VEC(const char *) settings = {0};
    bool ok = true;
    size_t place = 0;
    for (const char *setting; ok && (setting = option_next(command, "set", &place));)
        ok = vec_push(&settings, setting) || fail_memory(error);
    weft_options options = {
        .format = option_value(command, "input-format"),
        .settings = settings.items,
        .setting_count = settings.count,
        .threads = command->limits.threads,
    };
    size_t first = command->catalog.traces.count;
    Opening opening = {
        .open = command->open_trace, .options = &options, .progress = &command->progress};
    ok = ok && catalog_open_inputs(&command->catalog, paths, count, opening, error);
    for (size_t i = first; ok && i < command->catalog.traces.count; i++)
        ok = settings_note_uses(&command->setting_uses, command->catalog.traces.items[i], error);
    vec_free(&settings);
    return ok;
}

bool open_input(Command *command, const char *path, weft_error *error) {
    return open_paths(command, &path, 1, error);
}

bool open_inputs(Command *command, size_t most, weft_error *error) {
    size_t count = command->operands.count, from_stdin = 0;
    if (!count)
        return fail_usage(error, "name a trace");
    if (count > most)
        return fail_usage(error, "%s takes at most %zu trace%s", command->verb->name, most,
                          most > 1 ? "s" : "");
    for (size_t i = 0; i < count; i++)
        from_stdin += strcmp(command->operands.items[i], "-") == 0;
    if (from_stdin > 1)
        return fail_usage(error, "standard input can be named only once");
    return open_paths(command, command->operands.items, count, error) &&
           settings_check_uses(&command->setting_uses, error);
}

bool is_in_named_folder(const Command *command, const Trace *trace) {
    for (size_t i = 0; i < command->operands.count; i++)
        if (strcmp(command->operands.items[i], trace->path) == 0)
            return false;
    // An archive that holds one trace stands for that trace.
    const Catalog *inputs = &command->catalog;
    bool is_alone = strcmp(inputs->traces.items[0]->path, vec_last(&inputs->traces)->path) == 0;
    return !is_alone || is_folder(command->operands.items[0]);
}

void close_inputs(Command *command) {
    watch_lock();
    Engine *engine = command->engine;
    command->engine = NULL;
    watch_unlock();
    engine_close(engine);
    traces_close(&command->catalog.traces);
    catalog_free(&command->catalog);
}

static bool may_write(void *command, const char *path, weft_error *error) {
    return command_may_write(command, path, error);
}

static bool obey_strict(void *command, const char *path, weft_error *error) {
    bool is_damaged = false;
    if (option_value(command, "strict") && !inputs_have_errors(command, &is_damaged, error))
        return false;
    return !is_damaged ||
           fail(error, WEFT_ERROR_FORMAT,
                "%s was not written, since the trace is damaged and --strict is set", path);
}

Engine *command_engine(Command *command, weft_error *error) {
    watch_lock();
    if (!command->engine &&
        (command->engine = engine_open_limited(&command->catalog, command->limits, error)))
        engine_set_copy_rules(command->engine, (CopyRules){.raw = option_value(command, "raw"),
                                                           .may_write = may_write,
                                                           .may_finish = obey_strict,
                                                           .context = command});
    watch_unlock();
    return command->engine;
}

Sink *command_out(Command *command, weft_error *error) {
    return command->out.name || sink_open(&command->out, "-", error) ? &command->out : NULL;
}

void before_results(const Sink *sink) {
    if (isatty(sink->fd))
        watch_hide_bar(true);
}

bool command_may_write(const Command *command, const char *path, weft_error *error) {
    VEC(const char *) sql_files = {0};
    bool ok = true;
    size_t place = 0;
    for (const char *file; ok && (file = option_next(command, "input", &place));)
        ok = vec_push(&sql_files, file) || fail_memory(error);
    OutputRules rules = {
        .inputs = &command->catalog,
        .other_files = sql_files.items,
        .other_file_count = sql_files.count,
        .force = option_value(command, "force"),
    };
    ok = ok && check_output_path(path, &rules, error);
    vec_free(&sql_files);
    return ok;
}

bool begin_output(Command *command, weft_error *error) {
    const char *path = option_value(command, "output");
    if (!path || !*path)
        return fail_usage(error, "name the output with -o");
    command->conversion.catalog = &command->catalog;
    command->conversion.output.path = path;
    return command_may_write(command, path, error);
}

bool finish_output(Command *command, weft_error *error) {
    Conversion *conversion = &command->conversion;
    if (!obey_strict(command, conversion->output.path, error))
        return false;
    watch_lock();
    bool ok = (!conversion->notes.failed || fail_memory(error)) &&
              output_finish(&conversion->output, error);
    watch_unlock();
    for (weft_text rest = buffer_text(&conversion->notes); ok && rest.size;) {
        weft_text note = text_split(&rest, '\n');
        say("note: %.*s", (int)note.size, note.data);
    }
    return ok;
}

void print_problem(Buffer *out, const Problem *problem) {
    buffer_printf(out, "%s: ", severity_name(problem->kind->severity));
    print_problem_place(out, problem);
}

bool inputs_have_errors(Command *command, bool *found, weft_error *error) {
    Problems problems = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < command->catalog.traces.count; i++) {
        Trace *trace = command->catalog.traces.items[i];
        ok = survey_with_launches(trace, error) && trace_problems(trace, &problems, error);
        for (; problems.count; problems.count--)
            *found |= vec_last(&problems).kind->severity == SEVERITY_ERROR;
    }
    vec_free(&problems);
    return ok;
}

static void warn_once(Command *command, Buffer *line) {
    bool is_new = true;
    map_put(&command->warned, buffer_text(line), 0, &is_new);
    if (is_new)
        say("warning: %s", buffer_string(line));
    line->size = 0;
}

// The worst come first, so that none of them is among those left out.
static void warn_of(Command *command, const Problems *problems) {
    Buffer line = {0};
    size_t shown = 0;
    for (Severity severity = SEVERITY_ERROR; severity <= SEVERITY_WARNING; severity++) {
        for (size_t i = 0; i < problems->count && shown < MAX_WARNINGS; i++) {
            if (problems->items[i].kind->severity != severity)
                continue;
            print_problem_place(&line, &problems->items[i]);
            warn_once(command, &line);
            shown++;
        }
    }
    if (shown < problems->count) {
        buffer_printf(&line, "and %zu more; `weft check` lists every problem",
                      problems->count - shown);
        warn_once(command, &line);
    }
    buffer_free(&line);
}

void warn_of_problems(Command *command) {
    for (size_t i = 0; i < command->catalog.traces.count; i++) {
        Problems problems = {0};
        weft_error error;
        if (trace_problems(command->catalog.traces.items[i], &problems, &error))
            warn_of(command, &problems);
        else
            say("warning: the list of problems is lost: %s", error.message);
        vec_free(&problems);
    }
}

void command_close(Command *command) {
    close_inputs(command);
    output_close(&command->conversion.output);
    buffer_free(&command->conversion.notes);
    sink_close(&command->out);
    settings_free_uses(&command->setting_uses);
    if (command->private_file)
        unlink(command->private_file);
    free(command->private_file);
    command->private_file = NULL;
    map_free(&command->warned);
    vec_free(&command->options);
    vec_free(&command->operands);
}
