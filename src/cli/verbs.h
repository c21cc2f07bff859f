// Each is defined in the file of its name.
#pragma once

#include "cli/command.h"

extern const Verb INFO_VERB, DUMP_VERB, SQL_VERB, REPORT_VERB, CONVERT_VERB, MERGE_VERB, CUT_VERB,
    CHECK_VERB, DIFF_VERB, VIEW_VERB;
extern __attribute__((weak)) const Verb RECORD_VERB, EXTRACT_VERB;
