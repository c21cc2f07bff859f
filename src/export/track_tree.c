#include "export/track_tree.h"

#include "model/tables.h"
#include "model/ticks.h"

// These follow the values of TableId.
enum { KEY_ROOT = BY_TRACK_ID + 1, KEY_PLACEHOLDER, KEY_PID, KEY_TID, KEY_TID_IN_PROCESS };

typedef struct Key {
    int64_t kind, first, second;
} Key;

static Key key_under(int kind, const TrackNode *above, int64_t number) {
    return (Key){kind, (int64_t)above->index, number};
}

static TrackNode *find(const TrackTree *tree, Key key) {
    TrackNode **found = map_find(&tree->by_key, KEY_OF(key));
    return found ? *found : NULL;
}

// Returns the key's node, which is an earlier one if the key was taken.
static TrackNode *enter(TrackTree *tree, Key key, TrackNode *node) {
    TrackNode **slot = map_put(&tree->by_key, KEY_OF(key), sizeof *slot, NULL);
    tree->failed |= !slot;
    if (slot && !*slot)
        *slot = node;
    return slot ? *slot : node;
}

const char *track_tree_keep(TrackTree *tree, weft_text text) {
    const char *copy = text.data ? arena_copy(&tree->arena, text.data, text.size) : NULL;
    tree->failed |= text.data && !copy;
    return copy;
}

TrackNode *track_tree_add(TrackTree *tree, NodeKind kind, TrackNode *parent, weft_text name) {
    TrackNode *node = arena_new(&tree->arena, TrackNode);
    if (!node || !vec_push(&tree->nodes, node)) {
        tree->failed = true;
        return tree->spare.parent = tree->spare.root = &tree->spare;
    }
    *node = (TrackNode){.kind = kind,
                        .source = parent ? parent->source : 0,
                        .machine = parent ? parent->machine : 0,
                        .index = tree->nodes.count - 1,
                        .parent = parent,
                        .root = parent ? parent->root : node,
                        .name = track_tree_keep(tree, name),
                        .original_number = UNKNOWN,
                        .start_ts = UNKNOWN,
                        .end_ts = UNKNOWN};
    return node;
}

void track_tree_set_id(TrackTree *tree, TableId kind, int64_t id, TrackNode *node) {
    enter(tree, (Key){kind, id, 0}, node);
}

TrackNode *track_tree_find(const TrackTree *tree, TableId kind, int64_t id) {
    return id == UNKNOWN ? NULL : find(tree, (Key){kind, id, 0});
}

TrackNode *track_tree_find_track(TrackTree *tree, int64_t track_id) {
    size_t slot = (uint64_t)track_id % COUNT_OF(tree->recent_tracks);
    if (!tree->recent_tracks[slot].node || tree->recent_tracks[slot].id != track_id) {
        tree->recent_tracks[slot].id = track_id;
        tree->recent_tracks[slot].node = track_tree_find(tree, BY_TRACK_ID, track_id);
    }
    return tree->recent_tracks[slot].node;
}

// Roots and named tracks

static weft_text file_name(const char *path) {
    weft_text name = text_of(path);
    while (name.size > 1 && text_ends_with(name, "/"))
        name.size--;
    const char *slash = memrchr(name.data, '/', name.size);
    return slash ? text_after(name, (size_t)(slash + 1 - name.data)) : name;
}

// NULL if `source` numbers none of the inputs.
static const Trace *source_trace(const TrackTree *tree, int source) {
    const Traces *traces = &tree->catalog->traces;
    return source >= 0 && (size_t)source < traces->count ? traces->items[source] : NULL;
}

// The file's name, and its position if another input has the same.
static void print_source_name(const TrackTree *tree, int source, Buffer *out) {
    const Catalog *catalog = tree->catalog;
    const Trace *trace = source_trace(tree, source);
    if (!trace) {
        buffer_printf(out, "input %d", source);
        return;
    }
    weft_text name = file_name(trace->path);
    size_t namesakes = 0;
    for (size_t i = 0; i < catalog->traces.count && namesakes < 2; i++)
        namesakes += text_compare(name, file_name(catalog->traces.items[i]->path)) == 0;
    utf8_add_repaired(out, name);
    if (namesakes > 1)
        buffer_printf(out, " #%d", source);
}

TrackNode *track_tree_root(TrackTree *tree, int source, int64_t machine_id) {
    bool is_first = machine_id == UNKNOWN || source == tree->copied_source;
    int64_t machine = is_first ? 0 : local_id(machine_id);
    Key key = {KEY_ROOT, source, machine};
    TrackNode *root = find(tree, key);
    if (root)
        return root;
    Buffer name = {0};
    print_source_name(tree, source, &name);
    if (machine)
        buffer_printf(&name, ", machine %" PRId64, machine);
    tree->failed |= name.failed;
    root = track_tree_add(tree, NODE_ROOT, NULL, buffer_text(&name));
    root->source = source;
    if (machine && tree->limits.has_machines && !tree->is_numbered)
        root->machine = ++tree->last_machine;
    root->original_number = machine;
    tree->failed |= !vec_push(&tree->roots, root);
    buffer_free(&name);
    return enter(tree, key, root);
}

TrackNode *track_tree_child(TrackTree *tree, TrackNode *parent, weft_text name) {
    tree->key.size = 0;
    buffer_add(&tree->key, &parent->index, sizeof parent->index);
    buffer_add_text(&tree->key, name);
    TrackNode **slot = map_put(&tree->by_name, buffer_text(&tree->key), sizeof *slot, NULL);
    if (!slot || tree->key.failed) {
        tree->failed = true;
        return parent;
    }
    if (!*slot)
        *slot = track_tree_add(tree, NODE_TRACK, parent, name);
    return *slot;
}

// Processes and threads

static IdRequest request_for(const TrackTree *tree, const TrackNode *node) {
    const IdLimits *limits = &tree->limits;
    int64_t wanted = node->original_number;
    bool fits = node->kind == NODE_PROCESS ? wanted >= limits->min_pid && wanted <= limits->max_pid
                                           : wanted >= limits->min_tid && wanted <= limits->max_tid;
    return (IdRequest){.machine = node->machine,
                       .source = node->source,
                       .wanted = wanted,
                       .fits = fits && (wanted || !limits->has_switches),
                       .is_fixed = node->source == tree->copied_source};
}

// `is_first` says that no earlier node of its input could be taken for it.
static void choose_number(TrackTree *tree, TrackNode *node, bool is_first) {
    IdRequest request = request_for(tree, node);
    node->is_later_owner = !is_first && !request.is_fixed;
    if (request.wanted == UNKNOWN)
        node->number = id_spare(&tree->numbers, node->machine);
    else if (!node->is_later_owner)
        node->number = id_for_first_owner(&tree->numbers, request);
    else
        node->number = id_for_later_owner(&tree->numbers, request, tree->catalog->traces.count);
    tree->renumbered += request.wanted != UNKNOWN && node->number != request.wanted;
    tree->failed |= tree->numbers.failed;
}

// The root whose numbers a node must keep clear of. Where the format has no machines, an input's
// machines all share those of its first.
static TrackNode *id_space(TrackTree *tree, const TrackNode *node) {
    return tree->limits.has_machines ? node->root : track_tree_root(tree, node->source, UNKNOWN);
}

static void number_process(TrackTree *tree, TrackNode *process) {
    int64_t pid = process->original_number;
    TrackNode *first = enter(tree, key_under(KEY_PID, id_space(tree, process), pid), process);
    enter(tree, key_under(KEY_PID, process->root, pid), process);
    choose_number(tree, process, first == process);
}

static void number_thread(TrackTree *tree, TrackNode *thread) {
    TrackNode *process = thread->parent;
    int64_t tid = thread->original_number;
    TrackNode *first = enter(tree, key_under(KEY_TID, thread->root, tid), thread);
    bool is_first = enter(tree, key_under(KEY_TID_IN_PROCESS, process, tid), thread) == thread;
    if (first != thread) {
        thread->next_owner = first->next_owner;
        first->next_owner = thread;
    }
    // A main thread stays one, whichever of the two numbers has been used before.
    bool is_main = is_first && tid != UNKNOWN && tid == process->original_number;
    if (is_main && process->is_later_owner) {
        thread->number = process->number;
        tree->renumbered++;
        return;
    }
    choose_number(tree, thread, tree->limits.has_switches ? first == thread : is_first);
    if (is_main && thread->is_later_owner && !tree->is_numbered)
        process->number = thread->number;
}

static void number_nodes(TrackTree *tree, bool copied) {
    for (size_t i = 0; i < tree->nodes.count; i++) {
        TrackNode *node = tree->nodes.items[i];
        if ((node->source == tree->copied_source && !node->is_placeholder) != copied)
            continue;
        if (node->kind == NODE_PROCESS)
            number_process(tree, node);
        else if (node->kind == NODE_THREAD)
            number_thread(tree, node);
    }
}

void track_tree_number(TrackTree *tree) {
    number_nodes(tree, true);
    number_nodes(tree, false);
    tree->is_numbered = true;
}

static TrackNode *placeholder(TrackTree *tree, TrackNode *root) {
    Key key = key_under(KEY_PLACEHOLDER, root, 0);
    TrackNode *process = find(tree, key);
    if (process)
        return process;
    process = track_tree_add(tree, NODE_PROCESS, root, (weft_text){0});
    process->is_placeholder = true;
    if (tree->is_numbered)
        choose_number(tree, process, true);
    return enter(tree, key, process);
}

TrackNode *track_tree_process_of(TrackTree *tree, TrackNode *node) {
    while (node->kind != NODE_PROCESS && node->kind != NODE_ROOT)
        node = node->parent;
    return node->kind == NODE_PROCESS ? node : placeholder(tree, node);
}

// Of the owners of a tid that were alive at that time, the last to start.
static TrackNode *owner_at(TrackNode *first, int64_t ts) {
    TrackNode *best = first;
    for (TrackNode *owner = first->next_owner; owner && ts != UNKNOWN; owner = owner->next_owner) {
        if (owner->start_ts > ts || (owner->end_ts != UNKNOWN && owner->end_ts < ts))
            continue;
        bool best_has_ended = best->end_ts != UNKNOWN && best->end_ts < ts;
        if (best_has_ended || best->start_ts > ts || owner->start_ts > best->start_ts)
            best = owner;
    }
    return best;
}

TrackNode *track_tree_thread(TrackTree *tree, TrackNode *root, int64_t pid, int64_t tid,
                             int64_t ts) {
    TrackNode *process = pid == UNKNOWN ? NULL : find(tree, key_under(KEY_PID, root, pid));
    TrackNode *thread = find(tree, key_under(KEY_TID, root, tid));
    if (thread) {
        thread = owner_at(thread, ts);
        bool is_elsewhere = process && thread->parent->original_number != pid;
        TrackNode *member =
            is_elsewhere ? find(tree, key_under(KEY_TID_IN_PROCESS, process, tid)) : NULL;
        return member ? member : thread;
    }
    if (!process && pid != UNKNOWN) {
        process = track_tree_add(tree, NODE_PROCESS, root, (weft_text){0});
        process->original_number = pid;
        number_process(tree, process);
    }
    thread = track_tree_add(tree, NODE_THREAD, process ? process : placeholder(tree, root),
                            (weft_text){0});
    thread->original_number = tid;
    number_thread(tree, thread);
    return thread;
}

void track_tree_print_process(const TrackTree *tree, const TrackNode *process, Buffer *out) {
    const char *name = process->name ? process->name : "";
    const char *root = process->root->name ? process->root->name : "";
    bool hides_machine = process->root->original_number && !tree->limits.has_machines;
    if (process->is_placeholder)
        buffer_add_string(out, root);
    else if (track_tree_has_many_sources(tree) || hides_machine)
        buffer_printf(out, "%s%s[%s]", name, *name ? " " : "", root);
    else
        buffer_add_string(out, name);
    // Viewers put a unit of seconds on every time, so the name must say otherwise.
    static const char IN_TICKS[] = " (times in ticks)";
    const Trace *trace = source_trace(tree, process->root->source);
    if (trace && trace_counts_ticks(trace) && !strstr(name, IN_TICKS))
        buffer_add_string(out, IN_TICKS);
}

void track_tree_free(TrackTree *tree) {
    for (size_t i = 0; i < tree->nodes.count; i++)
        lanes_free(&tree->nodes.items[i]->lanes);
    for (size_t i = 0; i < tree->roots.count; i++)
        vec_free(&tree->roots.items[i]->last_run_ts);
    vec_free(&tree->nodes);
    vec_free(&tree->roots);
    map_free(&tree->by_key);
    map_free(&tree->by_name);
    id_numbers_free(&tree->numbers);
    buffer_free(&tree->key);
    arena_free(&tree->arena);
}
