#include "trace/registry.h"

extern const Format GEM5_FORMAT, GEM5_PACKET_TEXT_FORMAT, GEM5_DEP_TEXT_FORMAT, CTF_FORMAT,
    PERFETTO_FORMAT, NVPROF_FORMAT, NSYS_FORMAT, ROCPD_FORMAT, XPLANE_FORMAT, CHROME_FORMAT,
    ARMNN_FORMAT, PHOS_FORMAT, FTRACE_FORMAT, TRACE_DAT_FORMAT;
extern const Format ARMNN_JSON_FORMAT;
extern const Format PERF_FORMAT, PERF_SCRIPT_FORMAT, CPUPROFILE_FORMAT, PPROF_FORMAT, FOLDED_FORMAT;
extern const Format GEM5_STATS_FORMAT, CHAMPSIM_FORMAT, CLOUDSUITE_FORMAT;
extern const Writer CHAMPSIM_WRITER, PPROF_WRITER, FOLDED_WRITER;
extern const Writer PERFETTO_WRITER, CHROME_WRITER, NVIDIA_CTF_WRITER, GEM5_WRITER, ARMNN_WRITER,
    PHOS_WRITER, DRAMSIM3_WRITER, RAMULATOR_WRITER, DINERO_WRITER, SIMPOINT_WRITER;

// Formats with a signature come first, then binary ones that are known only by their shape, and
// then text, which a name in a binary file may quote. CTF has a signature but comes late: it
// searches a whole tree, which in a PhoenixOS trace costs more than reading it.
static const Format *const FORMATS[] = {
    &GEM5_FORMAT,          &GEM5_STATS_FORMAT,  &ARMNN_FORMAT,
    &TRACE_DAT_FORMAT,     &PERF_FORMAT,        &XPLANE_FORMAT,
    &ROCPD_FORMAT,         &NVPROF_FORMAT,      &NSYS_FORMAT,
    &PHOS_FORMAT,          &CHAMPSIM_FORMAT,    &CLOUDSUITE_FORMAT,
    &PPROF_FORMAT,         &PERFETTO_FORMAT,    &ARMNN_JSON_FORMAT,
    &CPUPROFILE_FORMAT,    &CHROME_FORMAT,      &CTF_FORMAT,
    &FTRACE_FORMAT,        &PERF_SCRIPT_FORMAT, &GEM5_PACKET_TEXT_FORMAT,
    &GEM5_DEP_TEXT_FORMAT, &FOLDED_FORMAT,
};

static const Writer *const WRITERS[] = {
    &PERFETTO_WRITER, &CHROME_WRITER,   &NVIDIA_CTF_WRITER, &GEM5_WRITER,   &ARMNN_WRITER,
    &PHOS_WRITER,     &DRAMSIM3_WRITER, &RAMULATOR_WRITER,  &DINERO_WRITER, &SIMPOINT_WRITER,
    &CHAMPSIM_WRITER, &PPROF_WRITER,    &FOLDED_WRITER,
};

const Format *format_at(size_t index) {
    return index < COUNT_OF(FORMATS) ? FORMATS[index] : NULL;
}

const Writer *writer_at(size_t index) {
    return index < COUNT_OF(WRITERS) ? WRITERS[index] : NULL;
}

const Writer *writer_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(WRITERS); i++)
        if (strcmp(WRITERS[i]->name, name) == 0)
            return WRITERS[i];
    return NULL;
}
