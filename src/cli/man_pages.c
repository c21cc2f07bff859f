// The help texts as roff.
#include <limits.h>

#include "cli/help.h"
#include "cli/verbs.h"

static const char REFERENCE[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nDone. Damage that weft read past is a warning.\n"
    ".TP\n1\nFailed, or \\fBcheck\\fR or \\fB\\-\\-strict\\fR found damage, or \\fBdiff\\fR a\n"
    "regression.\n"
    ".TP\n2\nWrong usage.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B TMPDIR\nWhere what does not fit in memory goes; by default /tmp.\n"
    ".SH FILES\n"
    ".TP\n.I \\(ti/.weft_history\nThe history of the SQL shell.\n"
    ".TP\n.I share/doc/weft\nUnder the same prefix as the program: the manual, with guides and a\n"
    "page for each format, and the sample traces.\n";

// roff would typeset these in forms that a shell does not take back.
static const char *const ESCAPES[UCHAR_MAX + 1] = {
    ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
    ['"'] = "\\(dq", ['~'] = "\\(ti", ['^'] = "\\(ha",
};

// What the help puts between backquotes becomes bold.
static void add_text(Buffer *page, const char *text) {
    bool is_bold = false;
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n'))
            buffer_add_string(page, "\\&");
        is_bold ^= *at == '`';
        if (*at == '`')
            buffer_add_string(page, is_bold ? "\\fB" : "\\fR");
        else if (ESCAPES[(uint8_t)*at])
            buffer_add_string(page, ESCAPES[(uint8_t)*at]);
        else
            buffer_add_char(page, *at);
    }
}

static void add_between(Buffer *page, const char *before, const char *text, const char *after) {
    buffer_add_string(page, before);
    add_text(page, text);
    buffer_add_string(page, after);
}

// `verb` is NULL for weft's own page.
static void add_opening(Buffer *page, const Verb *verb) {
    const char *dash = verb ? "\\-" : "", *name = verb ? verb->name : "";
    buffer_printf(page, ".TH weft%s%s 1 \"\" \"weft %s\"\n.nh\n.ad l\n", dash, name,
                  weft_version());
    buffer_printf(page, ".SH NAME\nweft%s%s", dash, name);
    add_between(page, " \\- ", verb ? verb->summary : PURPOSE, "\n");
    buffer_printf(page, ".SH SYNOPSIS\n.B weft%s%s\n", verb ? " " : "", name);
    add_between(page, "", verb ? verb->usage : GENERAL_USAGE, "\n");
    add_between(page, ".SH DESCRIPTION\n", verb ? verb->details : WHAT_A_TRACE_IS, "\n");
}

static void add_option(Buffer *page, const Option *option) {
    buffer_add_string(page, ".TP\n");
    if (option->letter)
        buffer_printf(page, "\\fB\\-%c\\fR, ", option->letter);
    add_between(page, "\\fB\\-\\-", option->name, "\\fR");
    if (option->argument)
        add_between(page, " \\fI", option->argument, "\\fR");
    add_between(page, "\n", option->help, "\n");
}

static void add_verb_page(Buffer *page, const Verb *verb) {
    buffer_add_string(page, ".SH OPTIONS\n");
    for (size_t i = 0; verb_option_at(verb, i); i++)
        add_option(page, verb_option_at(verb, i));
    add_between(page, ".SH EXAMPLES\n.EX\n", verb->examples, "\n.EE\n");
    buffer_add_string(page, ".SH SEE ALSO\n.BR weft (1)\n");
}

static void add_formats(Buffer *page, const char *label, const char *(*name_at)(size_t)) {
    buffer_printf(page, ".TP\n.B %s\n", label);
    for (size_t i = 0; name_at(i); i++)
        add_between(page, "", name_at(i), name_at(i + 1) ? ",\n" : "\n");
}

static void add_overview_page(Buffer *page) {
    buffer_add_string(page, ".SH VERBS\n");
    for (size_t i = 0; verb_at(i); i++) {
        add_between(page, ".TP\n.BR weft\\-", verb_at(i)->name, " (1)\n");
        add_between(page, "", verb_at(i)->summary, "\n");
    }
    buffer_add_string(page, ".SH FORMATS\n");
    add_formats(page, "Reads", readable_format_at);
    add_formats(page, "Writes", writable_format_at);
    buffer_add_string(page, ".SH OPTIONS\nEvery verb takes these, after its name.\n");
    for (const Option *option = COMMON_OPTIONS; option->name; option++)
        add_option(page, option);
    buffer_add_string(page, REFERENCE);
}

static bool write_page(const char *folder, const Verb *verb, weft_error *error) {
    Buffer path = {0};
    Sink sink = {0};
    buffer_printf(&path, "%s/weft%s%s.1", folder, verb ? "-" : "", verb ? verb->name : "");
    bool ok = (!path.failed || fail_memory(error)) && sink_open(&sink, buffer_string(&path), error);
    if (ok) {
        add_opening(&sink.buffer, verb);
        if (verb)
            add_verb_page(&sink.buffer, verb);
        else
            add_overview_page(&sink.buffer);
        ok = sink_finish(&sink, error);
    }
    sink_close(&sink);
    buffer_free(&path);
    return ok;
}

bool write_man_pages(const char *folder, weft_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && verb_at(i); i++)
        ok = write_page(folder, verb_at(i), error);
    return ok && write_page(folder, NULL, error);
}
