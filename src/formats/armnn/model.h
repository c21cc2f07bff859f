// What the timeline messages describe: networks, their layers, and spans of work. The spans go to
// a scratch file once they outgrow a buffer, since they grow with the capture.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"

#define NO_GUID UINT64_MAX

// The labels that have a meaning.
typedef enum Word {
    WORD_UNDECLARED,
    WORD_OTHER,
    WORD_NAME,
    WORD_TYPE,
    WORD_BACKEND,
    WORD_PROCESS,
    WORD_INDEX,
    WORD_CHILD,
    WORD_EXECUTION_OF,
    WORD_CONNECTION,
    WORD_NETWORK,
    WORD_LAYER,
    WORD_WORKLOAD,
    WORD_INFERENCE,
    WORD_EXECUTION,
    WORD_START,
    WORD_END,
} Word;

// Also an event class. It exists from its first mention, which may come before its text.
typedef struct Label {
    uint64_t guid;
    weft_text text;
    Word word;
    const struct Label *class_name;
} Label;

static inline weft_text label_text(const Label *label) {
    return label ? label->text : (weft_text){0};
}

typedef struct Network {
    uint64_t guid;
    int64_t pos, loaded_ts, last_ts; // the times may be UNKNOWN
    uint32_t stream, layer_count;
    const Label *process;
} Network;

typedef struct Layer {
    uint64_t guid, network;
    int64_t pos;
    uint32_t stream;
    uint64_t workload_count;
    const Label *name, *backend;
    VEC(uint64_t) inputs;
} Layer;

// What many spans have in common. It is a map's key, so it has no padding.
typedef struct Site {
    Word type; // an inference, an execution, or WORD_OTHER for an entity of the sender's own
    uint32_t stream;
    uint64_t network, thread;
    const Layer *layer;
    const Label *backend, *name, *type_name;
} Site;

typedef struct SiteFacts {
    uint64_t index;
    int64_t track_id, utid;
} SiteFacts;

typedef struct Span {
    int64_t ts, dur, pos;
    uint64_t guid, inference, workload;
    uint64_t site;
} Span;

// A zeroed one is empty.
typedef struct Model {
    Arena arena;
    VEC(Network *) networks;
    VEC(Layer *) layers;
    Map sites;        // SiteFacts by Site
    VEC(Span) recent; // those that follow the spilled ones
    uint64_t spilled;
    int fd;
    int64_t inferences, executions;
} Model;

static inline const Site *site_at(const Model *model, size_t index) {
    return (const Site *)(const void *)map_key(&model->sites, index).data;
}

static inline uint64_t span_count(const Model *model) {
    return model->spilled + model->recent.count;
}

bool armnn_add_span(Model *model, const Site *site, Span span, weft_error *error);
bool armnn_read_spans(const Model *model, uint64_t first, size_t count, Span *spans,
                      weft_error *error);
void armnn_free_model(Model *model);
