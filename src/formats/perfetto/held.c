// Marks and events in the backlog: each is its struct, and after it the texts that would not last.
#include "formats/perfetto/replay.h"

static weft_text fleeting_text(Name name) {
    return name.lasts ? (weft_text){0} : name_text(name);
}

static ALWAYS_INLINE void hold(Replay *replay, int64_t ts, int64_t pos, HeldKind kind,
                               const weft_text *parts, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    char *to = backlog_add(&replay->backlog, ts, pos, kind, size);
    replay->walk.failed |= !to;
    for (size_t i = 0; to && i < count; to += parts[i++].size)
        if (parts[i].size)
            memcpy(to, parts[i].data, parts[i].size);
}

void hold_mark(Replay *replay, const Mark *mark) {
    weft_text parts[] = {KEY_OF(*mark), fleeting_text(mark->name), fleeting_text(mark->category),
                         mark->args, mark->flows};
    hold(replay, mark->ts, mark->pos, HELD_MARK, parts, COUNT_OF(parts));
}

void hold_event(Replay *replay, HeldKind kind, const KernelEvent *event) {
    weft_text parts[] = {KEY_OF(*event), fleeting_text(event->symbol), event->payload};
    hold(replay, event->ts, event->pos, kind, parts, COUNT_OF(parts));
}

void hold_bare_mark(Replay *replay, HeldKind kind, const KernelEvent *event, const Track *track) {
    uintptr_t address = (uintptr_t)track;
    hold(replay, event->ts, event->pos, kind, &KEY_OF(address), 1);
}

static void release_bare_mark(Replay *replay, HeldRecord *record) {
    Mark mark;
    mark_start(&mark, record->ts, record->pos);
    mark.track = *(Track **)(void *)record->bytes;
    mark.action = record->kind == HELD_BARE_BEGIN ? ACTION_BEGIN : ACTION_END;
    apply_mark(replay, &mark);
}

static const char *find_name(const char *at, Name *name) {
    if (name->lasts || !name->data)
        return at;
    name->data = at;
    return at + name->size;
}

void release_record(Replay *replay, HeldRecord *record) {
    if (record->kind == HELD_BARE_BEGIN || record->kind == HELD_BARE_END) {
        release_bare_mark(replay, record);
        return;
    }
    if (record->kind == HELD_MARK) {
        Mark *mark = (void *)record->bytes;
        mark->args.data =
            find_name(find_name((const char *)(mark + 1), &mark->name), &mark->category);
        mark->flows.data = mark->args.data + mark->args.size;
        apply_mark(replay, mark);
        return;
    }
    KernelEvent *event = (void *)record->bytes;
    event->payload.data = find_name((const char *)(event + 1), &event->symbol);
    if (record->kind == HELD_MEANING)
        apply_meaning(replay, event);
    else if (record->kind == HELD_EVENT)
        apply_event(replay, event);
    else
        take_task_state(replay, event);
}
