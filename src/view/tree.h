// A row of the timeline as a tree on disk. Each node sums up the eight below it, so a frame stops
// where nodes become narrower than a pixel, and costs the same however many items lie beneath.
#pragma once

#include "base/error.h"

#define FANOUT 8
#define MAX_LEVELS 22 // enough for any count that fits 64 bits

typedef struct Node {
    int64_t start, end;
    // Shifted left by four bits: the index of the first child, or a leaf's place among the
    // details. In the low bits: how many children it has.
    uint64_t below;
    union {
        struct { // of slices
            int64_t longest;
            uint32_t name; // the longest one's
            uint32_t row;
        };
        struct { // of counter samples
            double last;
            float low, high;
        };
    };
} Node;

static inline size_t child_count(const Node *node) {
    return node->below & 15;
}

typedef struct NodeFile {
    int fd;
    uint64_t count; // reserved so far
} NodeFile;

// A run of the file that belongs to one level of one row, so that neighbours are read together.
typedef struct Page {
    Node *nodes;
    size_t count, capacity;
    uint64_t first;
} Page;

// Zero all but `is_counter`. Items must come in order of start.
typedef struct TreeBuilder {
    bool is_counter;
    size_t height;
    Page pages[MAX_LEVELS];
} TreeBuilder;

// Sets `place` to the leaf's index in the file.
bool tree_add(TreeBuilder *tree, NodeFile *file, Node leaf, uint64_t *place, weft_error *error);
// The tree must have a leaf.
bool tree_finish(TreeBuilder *tree, NodeFile *file, Node *root, weft_error *error);
void tree_free(TreeBuilder *tree);

// Sums `next`, which starts no earlier, into `node`.
void node_absorb(Node *node, const Node *next, bool is_counter);
bool node_read(const NodeFile *file, uint64_t place, Node *node, weft_error *error);

#define WINDOW_NODES 256

typedef enum Descent { SKIP_BELOW, GO_BELOW, STOP } Descent;
typedef Descent NodeVisitor(void *context, const Node *node);

// One thread's recent reads. Start it zeroed; it is large.
typedef struct TreeWalker {
    struct {
        uint64_t first;
        size_t count;
        Node nodes[WINDOW_NODES];
    } levels[MAX_LEVELS];
} TreeWalker;

// Shows `visit` the root and, where it asks, the nodes below, in order of start.
bool tree_walk(TreeWalker *walker, const NodeFile *file, const Node *root, NodeVisitor *visit,
               void *context, weft_error *error);
