// The table `slice_total`: the slices of each name added up, with the time of those directly inside
// them. In SQL that is a join on intervals, which is slow and outgrows the memory limit.
#pragma once

#include "timeline/tables.h"

// False when memory runs out.
bool slice_totals_add_table(Trace *trace);
