#include "view/tree.h"

#include <math.h>
#include <unistd.h>

#include "io/file.h"

#define LARGEST_PAGE 512

void node_absorb(Node *node, const Node *next, bool is_counter) {
    node->end = MAX(node->end, next->end);
    if (is_counter) {
        node->last = next->last;
        node->low = fminf(node->low, next->low);
        node->high = fmaxf(node->high, next->high);
    } else if (next->longest > node->longest) {
        node->longest = next->longest;
        node->name = next->name;
    }
}

static bool write_page(const Page *page, const NodeFile *file, weft_error *error) {
    if (lseek(file->fd, (off_t)(page->first * sizeof(Node)), SEEK_SET) < 0)
        return fail_errno(error, "write an index in", scratch_folder());
    return scratch_write(file->fd, page->nodes, page->count * sizeof(Node), error);
}

// Pages double, so that a row of three slices does not reserve room for five hundred.
static bool turn_page(Page *page, NodeFile *file, weft_error *error) {
    if (page->count && !write_page(page, file, error))
        return false;
    size_t capacity = page->capacity ? MIN(2 * page->capacity, LARGEST_PAGE) : FANOUT;
    Node *nodes = reallocarray(page->nodes, capacity, sizeof *nodes);
    if (!nodes)
        return fail_memory(error);
    *page = (Page){.nodes = nodes, .capacity = capacity, .first = file->count};
    file->count += capacity;
    return true;
}

static Node parent_of_last(const Page *page, size_t count, bool is_counter) {
    size_t first = page->count - count;
    Node parent = page->nodes[first];
    for (size_t i = first + 1; i < page->count; i++)
        node_absorb(&parent, &page->nodes[i], is_counter);
    parent.below = (page->first + first) << 4 | count;
    return parent;
}

static bool add_at(TreeBuilder *tree, NodeFile *file, size_t level, Node node, weft_error *error) {
    Page *page = &tree->pages[level];
    tree->height = MAX(tree->height, level + 1);
    if (page->count == page->capacity && !turn_page(page, file, error))
        return false;
    page->nodes[page->count++] = node;
    return page->count % FANOUT ||
           add_at(tree, file, level + 1, parent_of_last(page, FANOUT, tree->is_counter), error);
}

bool tree_add(TreeBuilder *tree, NodeFile *file, Node leaf, uint64_t *place, weft_error *error) {
    bool ok = add_at(tree, file, 0, leaf, error);
    *place = tree->pages[0].first + tree->pages[0].count - 1;
    return ok;
}

bool tree_finish(TreeBuilder *tree, NodeFile *file, Node *root, weft_error *error) {
    for (size_t level = 0; level < tree->height; level++) {
        const Page *page = &tree->pages[level];
        size_t rest = page->count % FANOUT;
        if (!write_page(page, file, error))
            return false;
        if (level + 1 == tree->height)
            *root = parent_of_last(page, rest, tree->is_counter);
        else if (rest && !add_at(tree, file, level + 1,
                                 parent_of_last(page, rest, tree->is_counter), error))
            return false;
    }
    return true;
}

void tree_free(TreeBuilder *tree) {
    for (size_t level = 0; level < tree->height; level++)
        free(tree->pages[level].nodes);
    *tree = (TreeBuilder){0};
}

bool node_read(const NodeFile *file, uint64_t place, Node *node, weft_error *error) {
    return scratch_read_at(file->fd, place * sizeof *node, node, sizeof *node, error);
}

typedef struct Walk {
    TreeWalker *walker;
    const NodeFile *file;
    NodeVisitor *visit;
    void *context;
    weft_error *error;
    bool stopped;
} Walk;

static const Node *children_of(const Walk *walk, const Node *node, size_t depth) {
    uint64_t first = node->below >> 4, *held = &walk->walker->levels[depth].first;
    size_t *count = &walk->walker->levels[depth].count, size;
    Node *nodes = walk->walker->levels[depth].nodes;
    if (first >= *held && first + child_count(node) <= *held + *count)
        return nodes + (first - *held);
    if (!file_read_at(walk->file->fd, "the index", first * sizeof(Node), nodes,
                      WINDOW_NODES * sizeof(Node), &size, walk->error))
        return NULL;
    *held = first;
    *count = size / sizeof(Node);
    return nodes;
}

static bool walk_from(Walk *walk, const Node *node, size_t depth) {
    Descent descent = walk->visit(walk->context, node);
    walk->stopped = descent == STOP;
    if (descent != GO_BELOW || !child_count(node))
        return true;
    const Node *children = children_of(walk, node, depth);
    bool ok = children != NULL;
    for (size_t i = 0; ok && !walk->stopped && i < child_count(node); i++)
        ok = walk_from(walk, &children[i], depth + 1);
    return ok;
}

bool tree_walk(TreeWalker *walker, const NodeFile *file, const Node *root, NodeVisitor *visit,
               void *context, weft_error *error) {
    return walk_from(&(Walk){walker, file, visit, context, error, false}, root, 0);
}
