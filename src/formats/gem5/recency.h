// Counts how many lines were used since a given one. Each use takes the next slot, and a bit marks
// the slots that are still some line's latest, so the answer is the number of bits after its own.
// A Fenwick tree sums the bitmap's full words. When the slots run out, the owner renumbers its
// lines by rank, so that memory follows the lines and not the accesses.
#pragma once

#include "base/common.h"

// Slots start at 1. A zeroed Recency is full.
typedef struct Recency {
    uint64_t *bits;
    uint32_t *tree; // indexed from 1; covers the words before that of `next`
    uint32_t next, capacity;
    uint32_t lines;
} Recency;

// The compiler's own is a library call unless it may assume a recent processor.
static inline uint32_t count_bits(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return (uint32_t)(((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}

static inline bool recency_is_full(const Recency *recency) {
    return recency->next == recency->capacity;
}

// Gives a line its slot. The Recency must not be full.
static inline uint32_t recency_add(Recency *recency) {
    uint32_t slot = recency->next++;
    recency->bits[slot / 64] |= UINT64_C(1) << slot % 64;
    recency->lines++;
    if (slot % 64 == 63) { // the word is complete, so it joins the tree
        uint32_t node = slot / 64 + 1, sum = count_bits(recency->bits[slot / 64]);
        for (uint32_t child = node - 1; child > (node & (node - 1)); child &= child - 1)
            sum += recency->tree[child];
        recency->tree[node] = sum;
    }
    return slot;
}

// Frees a line's slot, and returns the number of lines with later ones.
static inline uint32_t recency_remove(Recency *recency, uint32_t slot) {
    uint32_t word = slot / 64, whole_words = recency->next / 64;
    recency->bits[word] &= ~(UINT64_C(1) << slot % 64);
    recency->lines--;
    uint32_t later = count_bits(recency->bits[word] >> slot % 64);
    if (word == whole_words)
        return later;
    for (uint32_t node = word + 1; node <= whole_words; node += node & -node)
        recency->tree[node]--;
    later += recency->lines;
    for (uint32_t node = word + 1; node; node &= node - 1)
        later -= recency->tree[node];
    return later;
}

// Renumbering: call this, replace each slot by its rank, and then restart.
void gem5_recency_prepare_ranks(Recency *recency);

// The slot's new number; for a free slot, that of the next line.
static inline uint32_t recency_rank(const Recency *recency, uint32_t slot) {
    uint64_t earlier = recency->bits[slot / 64] & ((UINT64_C(1) << slot % 64) - 1);
    return recency->tree[slot / 64] + count_bits(earlier) + 1;
}

// `capacity` is a multiple of 64, and well above the lines. False when memory runs out.
bool gem5_recency_restart(Recency *recency, uint32_t capacity);
void gem5_recency_free(Recency *recency);
