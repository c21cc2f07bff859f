// Two runs side by side: the first `old_inputs` inputs are the old one, and the rest the new.
#pragma once

#include "query/engine.h"
#include "reports/reports.h"

// Fills the table `comparison`, whose `regressed` marks what grew by more than `threshold`.
bool comparison_build(Engine *engine, const Catalog *catalog, size_t old_inputs, double threshold,
                      weft_error *error);

// Its rows in sections for people, ending with a NULL name, and all in one for programs.
extern const Report COMPARISON_SECTIONS[];
extern const char COMPARISON_ROWS[];
extern const Report COMPARISON_FINDINGS;
// One row: the regressions' count, the worst one's name and change, and the lesser of the shares
// of each run that the other has too, which is NULL if nothing could be judged.
extern const char COMPARISON_VERDICT[];
