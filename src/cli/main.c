// Finds the verb, runs it, and turns its outcome into messages and an exit status.
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "cli/inputs.h"
#include "cli/verbs.h"
#include "cli/watch.h"
#include "trace/registry.h"

static const Verb *const VERBS[] = {
    &INFO_VERB,  &DUMP_VERB, &SQL_VERB,  &REPORT_VERB, &CHECK_VERB,  &CONVERT_VERB,
    &MERGE_VERB, &CUT_VERB,  &DIFF_VERB, &VIEW_VERB,   &RECORD_VERB, &EXTRACT_VERB,
};

static void print_overview(FILE *to) {
    fputs("weft reads the traces of CPUs, GPUs, NPUs and simulators as tables.\n\n"
          "Usage: weft VERB [OPTION...] TRACE...\n\nVerbs:\n",
          to);
    for (size_t i = 0; i < COUNT_OF(VERBS); i++)
        fprintf(to, "  %-9s%s\n", VERBS[i]->name, VERBS[i]->summary);
    fputs("\nReads: ", to);
    for (size_t i = 0; format_at(i); i++)
        fprintf(to, " %s", format_at(i)->name);
    fputs(" parquet\nWrites:", to);
    for (size_t i = 0; writer_at(i); i++)
        fprintf(to, " %s", writer_at(i)->name);
    fputs(
        " parquet\n\nA trace is a file, a folder, or - for standard input; gzip and zstd are undone.\n"
        "`weft VERB --help` gives a verb's options and examples, and `weft --version` the release.\n",
        to);
}

static void print_options(const Option *options) {
    for (const Option *option = options; option && option->name; option++) {
        char letter[] = {'-', option->letter, ',', '\0'};
        int width = printf("  %3s --%s %s", option->letter ? letter : "", option->name,
                           option->argument ? option->argument : "");
        printf("%*s%s\n", MAX(28 - width, 1), "", option->help);
    }
}

static void print_help(const Verb *verb) {
    printf("Usage: weft %s %s\n\n%s\n\nOptions:\n", verb->name, verb->usage, verb->details);
    print_options(verb->options);
    print_options(verb->aligns ? ALIGN_OPTIONS : NULL);
    print_options(COMMON_OPTIONS);
    puts("\nExamples:");
    for (weft_text rest = text_of(verb->examples); rest.size;) {
        weft_text line = text_split(&rest, '\n');
        printf("  %.*s\n", (int)line.size, line.data);
    }
}

static const Verb *find_verb(const char *name) {
    for (size_t i = 0; i < COUNT_OF(VERBS); i++)
        if (strcmp(VERBS[i]->name, name) == 0)
            return VERBS[i];
    return NULL;
}

static void prepare_process(void) {
    // A closed pipe or a file size limit must come back as an error, so that cleaning up follows.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    setlocale(LC_CTYPE, "C.UTF-8"); // for the widths of characters
    struct rlimit files;            // each input keeps one open
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static bool run_verb(Command *command, weft_error *error) {
    if (!command->verb->handles_signals) {
        prepare_process();
        watch_start(command);
    }
    engines_set_limits(command->limits);
    bool ok = command->verb->run(command, error), is_damaged = false;
    if (command->out.name) { // even what came before a failure
        weft_error later;
        before_results(&command->out);
        ok = sink_flush(&command->out, ok ? error : &later) && ok;
    }
    ok =
        ok && (!option_value(command, "strict") || inputs_have_errors(command, &is_damaged, error));
    if (is_damaged)
        command->exit_status = EXIT_FAILURE;
    watch_stop();
    if (!command->shows_problems)
        warn_of_problems(command);
    return ok;
}

static int run_command(const Verb *verb, int count, char **arguments) {
    Command command = {.verb = verb};
    weft_error error;
    bool ok = command_parse(&command, count, arguments, &error);
    if (ok && option_value(&command, "help"))
        print_help(verb);
    else
        ok = ok && run_verb(&command, &error);
    command_close(&command);
    if (ok || error.status == WEFT_ERROR_CANCELLED)
        return command.exit_status;
    say("%s", error.message);
    if (error.status != WEFT_ERROR_ARGUMENT)
        return EXIT_FAILURE;
    fprintf(stderr, "Usage: weft %s %s\nMore: weft %s --help\n", verb->name, verb->usage,
            verb->name);
    return EXIT_USAGE;
}

int main(int count, char **arguments) {
    if (count < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    weft_text word = text_of(arguments[1]);
    if (text_is(word, "--version")) {
        printf("weft %s\n", weft_version());
    } else if (text_is(word, "--help") || text_is(word, "-h") || text_is(word, "help")) {
        if (count > 2 && find_verb(arguments[2]))
            print_help(find_verb(arguments[2]));
        else
            print_overview(stdout);
    } else if (find_verb(word.data)) {
        return run_command(find_verb(word.data), count - 1, arguments + 1);
    } else {
        say("unknown verb '%s'; `weft --help` lists them", word.data);
        return EXIT_USAGE;
    }
    return EXIT_SUCCESS;
}
