#include "query/open_input.h"

#include "query/parquet.h"
#include "trace/open.h"

bool catalog_open_input(Catalog *catalog, const char *path, const weft_options *options,
                        Progress *progress, weft_error *error) {
    for (size_t source = 0, sources = 1; source < sources; source++) {
        Trace *trace = trace_open(path, options, &PARQUET_FORMAT, progress, error);
        if (!trace)
            return false;
        trace->id = (int)catalog->traces.count;
        if (trace->id == MAX_INPUTS || !vec_push(&catalog->traces, trace)) {
            bool is_full = trace->id == MAX_INPUTS;
            weft_trace_close(trace);
            return is_full ? fail(error, WEFT_ERROR_ARGUMENT, "there are more than %d inputs",
                                  MAX_INPUTS)
                           : fail_memory(error);
        }
        if (trace->format == &PARQUET_FORMAT &&
            !parquet_choose_source(trace, source, &sources, error))
            return false;
    }
    return true;
}
