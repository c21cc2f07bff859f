#include "query/suggest.h"

#include <ctype.h>

#define MAX_NAME_SIZE 128

// The characters to add, drop or change, ignoring case.
static size_t edit_distance(weft_text a, weft_text b) {
    size_t row[MAX_NAME_SIZE + 1];
    for (size_t j = 0; j <= b.size; j++)
        row[j] = j;
    for (size_t i = 0; i < a.size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.size; j++) {
            size_t changed =
                diagonal + (tolower((uint8_t)a.data[i]) != tolower((uint8_t)b.data[j]));
            diagonal = row[j + 1];
            row[j + 1] = MIN(changed, MIN(row[j], diagonal) + 1);
        }
    }
    return row[b.size];
}

// People leave out a prefix, as in sched_switch for ftrace_sched_switch.
static bool lacks_only_a_prefix(weft_text typed, weft_text name) {
    return name.size > typed.size && name.data[name.size - typed.size - 1] == '_' &&
           strncasecmp(name.data + name.size - typed.size, typed.data, typed.size) == 0;
}

void suggestion_consider(Suggestion *suggestion, weft_text name) {
    weft_text typed = suggestion->typed;
    if (!name.size || MAX(name.size, typed.size) > MAX_NAME_SIZE)
        return;
    size_t most = 1 + typed.size / 5;
    size_t distance = lacks_only_a_prefix(typed, name) ? 1 : edit_distance(typed, name);
    if (distance <= most && (!suggestion->best.data || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}
