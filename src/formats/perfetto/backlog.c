// Records that wait for their turn in time. A recorder writes each CPU and sequence in order and a
// little behind the others, so few wait at once; in a file that is not like that they spill.
#include "formats/perfetto/replay.h"

#define SMALLEST_DRAIN 2048
#define BACKLOG_MEMORY (24 * MIB)

static void add_record(Replay *replay, SortKey key, weft_text record) {
    Backlog *backlog = &replay->backlog;
    if (!backlog->filling && !replay->error.status)
        backlog->filling = sorter_open(BACKLOG_MEMORY, &replay->error);
    replay->walk.failed |= backlog->record.failed;
    if (!replay->error.status && !backlog->record.failed)
        sorter_add(backlog->filling, key, record, &replay->error);
}

// A record is a struct, and after it each text that would not last.

static void pack_name(Buffer *record, Name name) {
    if (!name.lasts)
        buffer_add_text(record, name_text(name));
}

static void unpack_text(const char **at, weft_text *text) {
    if (text->data)
        text->data = *at;
    *at += text->size;
}

static void unpack_name(const char **at, Name *name) {
    if (name->lasts || !name->data)
        return;
    name->data = *at;
    *at += name->size;
}

void hold_mark(Replay *replay, const Mark *mark) {
    Buffer *record = &replay->backlog.record;
    record->size = 0;
    buffer_add(record, mark, sizeof *mark);
    pack_name(record, mark->name);
    pack_name(record, mark->category);
    buffer_add_text(record, mark->args);
    buffer_add_text(record, mark->flows);
    replay->backlog.added++;
    add_record(replay, (SortKey){mark->ts, mark->pos, HELD_MARK}, buffer_text(record));
}

void hold_event(Replay *replay, HeldKind kind, const KernelEvent *event) {
    Buffer *record = &replay->backlog.record;
    record->size = 0;
    buffer_add(record, event, sizeof *event);
    pack_name(record, event->symbol);
    buffer_add_text(record, event->payload);
    replay->backlog.added++;
    add_record(replay, (SortKey){event->ts, event->pos, kind}, buffer_text(record));
}

static void release_mark(Replay *replay, const char *at) {
    Mark mark;
    memcpy(&mark, at, sizeof mark);
    at += sizeof mark;
    unpack_name(&at, &mark.name);
    unpack_name(&at, &mark.category);
    unpack_text(&at, &mark.args);
    unpack_text(&at, &mark.flows);
    apply_mark(replay, &mark);
}

static void release_event(Replay *replay, HeldKind kind, const char *at) {
    KernelEvent event;
    memcpy(&event, at, sizeof event);
    at += sizeof event;
    unpack_name(&at, &event.symbol);
    unpack_text(&at, &event.payload);
    if (kind == HELD_MEANING)
        apply_meaning(replay, &event);
    else if (kind == HELD_EVENT)
        apply_event(replay, &event);
    else
        take_task_state(replay, &event);
}

// Waiting until as many have come as were carried over keeps the carrying linear.
bool backlog_start_drain(Backlog *backlog, int64_t limit) {
    if (limit != INT64_MAX &&
        (limit <= backlog->limit ||
         (backlog->filling && backlog->added < MAX(backlog->carried, SMALLEST_DRAIN))))
        return false;
    backlog->draining = backlog->filling;
    backlog->filling = NULL;
    backlog->limit = limit;
    backlog->added = backlog->carried = 0;
    return true;
}

bool backlog_drain_one(Replay *replay) {
    Backlog *backlog = &replay->backlog;
    const SortRecord *record = NULL;
    if (!backlog->draining || replay->error.status ||
        !sorter_next(backlog->draining, &record, &replay->error) || !record) {
        sorter_close(backlog->draining);
        backlog->draining = NULL;
        return false;
    }
    if (record->key.first >= backlog->limit) {
        backlog->carried++;
        add_record(replay, record->key, record->payload);
    } else if (record->key.third == HELD_MARK) {
        release_mark(replay, record->payload.data);
    } else {
        release_event(replay, (HeldKind)record->key.third, record->payload.data);
    }
    return true;
}

void backlog_free(Backlog *backlog) {
    sorter_close(backlog->filling);
    sorter_close(backlog->draining);
    buffer_free(&backlog->record);
}
