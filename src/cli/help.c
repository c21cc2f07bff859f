#include "cli/help.h"

#include "cli/verbs.h"

void print_overview(FILE *to) {
    fputs("weft " PURPOSE ".\n\nUsage: weft " GENERAL_USAGE "\n\nVerbs:\n", to);
    for (size_t i = 0; verb_at(i); i++)
        fprintf(to, "  %-9s%s\n", verb_at(i)->name, verb_at(i)->summary);
    fputs("\nReads: ", to);
    for (size_t i = 0; readable_format_at(i); i++)
        fprintf(to, " %s", readable_format_at(i));
    fputs("\nWrites:", to);
    for (size_t i = 0; writable_format_at(i); i++)
        fprintf(to, " %s", writable_format_at(i));
    fputs("\n\n" WHAT_A_TRACE_IS "\n`weft VERB --help` gives a verb's options and examples, and "
          "`weft --version` the release.\n",
          to);
}

static void print_option(const Option *option) {
    char letter[] = {'-', option->letter, ',', '\0'};
    int width = printf("  %3s --%s %s", option->letter ? letter : "", option->name,
                       option->argument ? option->argument : "");
    printf("%*s%s\n", MAX(28 - width, 1), "", option->help);
}

void print_help(const Verb *verb) {
    printf("Usage: weft %s %s\n\n%s\n\nOptions:\n", verb->name, verb->usage, verb->details);
    for (size_t i = 0; verb_option_at(verb, i); i++)
        print_option(verb_option_at(verb, i));
    puts("\nExamples:");
    for (weft_text rest = text_of(verb->examples); rest.size;) {
        weft_text line = text_split(&rest, '\n');
        printf("  %.*s\n", (int)line.size, line.data);
    }
}
