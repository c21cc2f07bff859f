// Each is defined in the file of its name, and merge with convert.
#pragma once

#include "cli/command.h"

extern const Verb INFO_VERB, DUMP_VERB, SQL_VERB, REPORT_VERB, CONVERT_VERB, MERGE_VERB, CUT_VERB,
    CHECK_VERB, DIFF_VERB, VIEW_VERB, RECORD_VERB, EXTRACT_VERB;
