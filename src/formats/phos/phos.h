// What the command line needs to know of a PhoenixOS input.
#pragma once

#include "table/trace.h"

// Whether it is a dump, a pre-dump or one handle's file, and so has content rather than timings.
bool phos_is_checkpoint(const Trace *trace);
