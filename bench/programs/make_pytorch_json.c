// Writes a made-up PyTorch trace of about the given size, laid out as Kineto does it: operators
// first, then each kernel with its launch and arrow, then names, and the base time last.
#include <stdio.h>

#include "base/number.h"
#include "io/sink.h"

#define PID 4037
#define KERNEL_NAMES 120
#define OPERATORS_PER_KERNEL 4
#define BYTES_PER_KERNEL 2360
#define STEP_NS 40000
#define START_NS INT64_C(4203669603018756)

static const char *const OPERATORS[] = {"aten::linear", "aten::addmm",     "aten::empty",
                                        "aten::conv2d", "aten::relu_",     "aten::as_strided",
                                        "aten::copy_",  "aten::batch_norm"};

static uint64_t scramble(uint64_t number) {
    number = (number + 1) * 0x9E3779B97F4A7C15;
    return (number ^ number >> 29) * 0xBF58476D1CE4E5B9 >> 33;
}

static void print_time(Buffer *out, const char *key, int64_t ns) {
    buffer_printf(out, "\"%s\": %" PRId64 ".%03d", key, ns / 1000, (int)(ns % 1000));
}

static void begin_slice(Buffer *out, const char *category, const char *name, int pid, int tid,
                        int64_t ts, int64_t dur) {
    buffer_printf(out, "  {\n    \"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s\", ", category,
                  name);
    buffer_printf(out, "\"pid\": %d, \"tid\": %d,\n    ", pid, tid);
    print_time(out, "ts", ts);
    buffer_add_string(out, ", ");
    print_time(out, "dur", dur);
    buffer_add_string(out, ",\n    \"args\": {\n      ");
}

static void end_slice(Buffer *out) {
    buffer_add_string(out, "\n    }\n  },\n");
}

static void print_arrow(Buffer *out, char phase, const char *kind, int64_t id, int pid, int tid,
                        int64_t ts) {
    buffer_printf(out, "  {\n    \"ph\": \"%c\", \"id\": %" PRId64 ", \"pid\": %d, \"tid\": %d, ",
                  phase, id, pid, tid);
    print_time(out, "ts", ts);
    buffer_printf(out, ",\n    \"cat\": \"%s\", \"name\": \"%s\"%s\n  },\n", kind, kind,
                  phase == 'f' ? ", \"bp\": \"e\"" : "");
}

static void print_operators(Buffer *out, int64_t step) {
    int64_t ts = START_NS + step * STEP_NS;
    for (int64_t depth = 0; depth < OPERATORS_PER_KERNEL; depth++) {
        int64_t id = step * OPERATORS_PER_KERNEL + depth;
        uint64_t chance = scramble((uint64_t)id);
        begin_slice(out, "cpu_op", OPERATORS[chance % COUNT_OF(OPERATORS)], PID, PID,
                    ts + depth * 1000, 30000 - depth * 3000 + (int64_t)(chance % 900));
        buffer_printf(out,
                      "\"External id\": %" PRId64 ", \"Sequence number\": %" PRId64
                      ", \"Fwd thread id\": 0, \"Ev Idx\": %" PRId64,
                      id + 1, step, id);
        if (chance % 3)
            buffer_printf(out,
                          ",\n      \"Input type\": [\"float\", \"float\", \"Scalar\"], "
                          "\"Input Dims\": [[32, %d, 56, 56], [64], []]",
                          16 << chance % 6);
        end_slice(out);
    }
    if (step % 8 < 2)
        print_arrow(out, step % 8 ? 'f' : 's', "fwdbwd", step / 8 + 1, PID, PID, ts);
}

static void print_launch(Buffer *out, int64_t step) {
    uint64_t chance = scramble((uint64_t)~step);
    int64_t ts = START_NS + step * STEP_NS + 5000, start = ts + 9000 + (int64_t)(chance % 4000);
    int stream = 7 + (int)(chance % 2) * 16, variant = (int)(chance / 2 % KERNEL_NAMES);
    char name[256];
    snprintf(name, sizeof name,
             "void at::native::vectorized_elementwise_kernel<4, at::native::Functor%d<float>, "
             "at::detail::Array<char*, 3> >(int, at::native::Functor%d<float>, "
             "at::detail::Array<char*, 3>)",
             variant, variant);
    begin_slice(out, "kernel", name, 0, stream, start, 1500 + (int64_t)(chance % 30000));
    buffer_printf(out,
                  "\"External id\": %" PRId64 ", \"queued\": 0, \"device\": 0, \"context\": 1,\n"
                  "      \"stream\": %d, \"correlation\": %" PRId64
                  ", \"registers per thread\": 30, \"shared memory\": 0,\n"
                  "      \"blocks per SM\": 22.222221, \"warps per SM\": 177.777771,\n"
                  "      \"grid\": [%d, 1, 1], \"block\": [128, 1, 1], "
                  "\"est. achieved occupancy %%\": 100",
                  (step + 1) * OPERATORS_PER_KERNEL, stream, step + 1, 8 * variant + 8);
    end_slice(out);
    print_arrow(out, 'f', "ac2g", step + 1, 0, stream, start);
    begin_slice(out, "cuda_runtime", "cudaLaunchKernel", PID, PID, ts,
                4000 + (int64_t)(chance % 3000));
    buffer_printf(out, "\"External id\": %" PRId64 ", \"cbid\": 211, \"correlation\": %" PRId64,
                  (step + 1) * OPERATORS_PER_KERNEL, step + 1);
    end_slice(out);
    print_arrow(out, 's', "ac2g", step + 1, PID, PID, ts);
}

static bool write_trace(Sink *sink, int64_t kernels, weft_error *error) {
    buffer_add_string(&sink->buffer,
                      "{\n  \"schemaVersion\": 1,\n  \"deviceProperties\": [{\"id\": 0, \"name\": "
                      "\"Made-up GPU\"}],\n  \"traceEvents\": [\n");
    for (int64_t step = 0; step < 2 * kernels; step++) {
        (step < kernels ? print_operators : print_launch)(&sink->buffer, step % kernels);
        if (!sink_drain(sink, error))
            return false;
    }
    buffer_printf(
        &sink->buffer,
        "  {\"name\": \"process_name\", \"ph\": \"M\", \"pid\": %d, \"tid\": 0, \"args\": "
        "{\"name\": \"python3\"}}\n  ],\n  \"displayTimeUnit\": \"ms\",\n"
        "  \"baseTimeNanoseconds\": 1735632360000000000\n}\n",
        PID);
    return sink_finish(sink, error);
}

int main(int count, char **arguments) {
    uint64_t size;
    if (count != 3 || !parse_uint((weft_text){arguments[2], strlen(arguments[2])}, &size)) {
        fprintf(stderr, "usage: %s OUT BYTES\n", arguments[0]);
        return 2;
    }
    Sink sink = {0};
    weft_error error;
    bool ok = sink_open(&sink, arguments[1], &error) &&
              write_trace(&sink, (int64_t)(size / BYTES_PER_KERNEL) + 1, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    sink_close(&sink);
    return !ok;
}
