#include "formats/armnn/model.h"

#include <unistd.h>

#include "io/file.h"

#define SPANS_IN_MEMORY 16384

static bool spill(Model *model, weft_error *error) {
    if (!model->spilled && !scratch_open(&model->fd, error))
        return false;
    size_t count = model->recent.count;
    model->spilled += count;
    model->recent.count = 0;
    return scratch_write(model->fd, model->recent.items, count * sizeof(Span), error);
}

bool armnn_add_span(Model *model, const Site *site, Span span, weft_error *error) {
    bool added;
    SiteFacts *facts = map_put(&model->sites, KEY_OF(*site), sizeof *facts, &added);
    if (!facts)
        return fail_memory(error);
    if (added)
        facts->index = map_count(&model->sites) - 1;
    span.site = facts->index;
    model->inferences += site->type == WORD_INFERENCE;
    model->executions += site->type == WORD_EXECUTION;
    return (model->recent.count < SPANS_IN_MEMORY || spill(model, error)) &&
           (vec_push(&model->recent, span) || fail_memory(error));
}

bool armnn_read_spans(const Model *model, uint64_t first, size_t count, Span *spans,
                      weft_error *error) {
    size_t stored = first < model->spilled ? MIN(count, model->spilled - first) : 0;
    if (stored < count)
        memcpy(spans + stored, model->recent.items + (first + stored - model->spilled),
               (count - stored) * sizeof *spans);
    return !stored ||
           scratch_read_at(model->fd, first * sizeof *spans, spans, stored * sizeof *spans, error);
}

void armnn_free_model(Model *model) {
    for (size_t i = 0; i < model->layers.count; i++)
        vec_free(&model->layers.items[i]->inputs);
    if (model->spilled)
        close(model->fd);
    vec_free(&model->networks);
    vec_free(&model->layers);
    vec_free(&model->recent);
    map_free(&model->sites);
    arena_free(&model->arena);
    *model = (Model){0};
}
