#include "formats/gem5/recency.h"

// The tree's memory holds the number of lines before each word.
void gem5_recency_prepare_ranks(Recency *recency) {
    uint32_t lines = 0;
    for (uint32_t word = 0; recency->bits && word <= recency->capacity / 64; word++) {
        recency->tree[word] = lines;
        lines += count_bits(recency->bits[word]);
    }
}

bool gem5_recency_restart(Recency *recency, uint32_t capacity) {
    uint32_t lines = recency->lines;
    gem5_recency_free(recency);
    recency->bits = calloc(capacity / 64 + 1, sizeof *recency->bits);
    recency->tree = calloc(capacity / 64 + 1, sizeof *recency->tree);
    if (!recency->bits || !recency->tree)
        return false;
    recency->capacity = capacity;
    recency->next = 1;
    while (recency->lines < lines)
        recency_add(recency);
    return true;
}

void gem5_recency_free(Recency *recency) {
    free(recency->bits);
    free(recency->tree);
    *recency = (Recency){0};
}
