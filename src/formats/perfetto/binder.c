// Binder transactions, as a slice in the caller, one in the callee, and a flow between them.
#include "formats/perfetto/replay.h"

enum { TRANSACTION_ID = 1, TRANSACTION_IS_REPLY = 5, TRANSACTION_FLAGS = 7, FLAG_ONE_WAY = 1 };
// Commands by which the driver tells a caller that no reply will come.
enum { DEAD_REPLY = 0x7205, FAILED_REPLY = 0x7211, FROZEN_REPLY = 0x7212 };

static void take_sent(Replay *replay, const KernelEvent *event, const Message *fields, Mark *mark,
                      FlowPoint *flow) {
    Keyed sent = {
        .is_live = true,
        .is_reply = message_uint(fields, TRANSACTION_IS_REPLY),
        .is_one_way = message_uint(fields, TRANSACTION_FLAGS) & FLAG_ONE_WAY,
        .causes = {event->pos},
    };
    if (sent.is_reply) {
        mark->flows.size = 0;
    } else {
        mark->action = sent.is_one_way ? ACTION_WHOLE : ACTION_BEGIN;
        mark->category = LASTING_NAME("binder");
        mark->name = sent.is_one_way ? LASTING_NAME("binder transaction async")
                                     : LASTING_NAME("binder transaction");
    }
    replay->args.size = 0;
    if (replay->goals & GOAL_ARGS)
        add_event_fields(replay, &replay->args, event);
    mark->args = buffer_text(&replay->args);
    sent.causes[1] = apply_mark(replay, mark);
    Keyed *kept = find_keyed(replay, flow->scope, flow->id, true);
    if (kept)
        *kept = sent;
}

static void take_received(Replay *replay, Mark *mark, FlowPoint *flow) {
    Keyed *sent = find_keyed(replay, flow->scope, flow->id, false);
    if (!sent || !sent->is_live)
        return;
    sent->is_live = false;
    memcpy(mark->causes, sent->causes, sizeof mark->causes);
    flow->role = FLOW_FINISH;
    if (sent->is_reply) {
        mark->flows.size = 0;
    } else {
        mark->action = sent->is_one_way ? ACTION_WHOLE : ACTION_BEGIN;
        mark->category = LASTING_NAME("binder");
        mark->name =
            sent->is_one_way ? LASTING_NAME("binder async rcv") : LASTING_NAME("binder reply");
    }
    apply_mark(replay, mark);
}

static void give_up(Replay *replay, Mark *mark, uint64_t command) {
    const Stack *stack = &mark->track->stack;
    mark->flows.size = 0;
    if ((command == DEAD_REPLY || command == FAILED_REPLY || command == FROZEN_REPLY) &&
        stack->slices.count && vec_last(&stack->slices).end == UNKNOWN &&
        text_is(name_text(vec_last(&stack->slices).name), "binder transaction"))
        apply_mark(replay, mark);
}

void take_binder(Replay *replay, const KernelEvent *event) {
    Message fields;
    message_read(&fields, event->payload);
    FlowPoint flow = {scope_of(text_of("binder"), event->cpu->machine),
                      message_uint(&fields, TRANSACTION_ID), FLOW_START};
    Mark mark = {.ts = event->ts,
                 .pos = event->pos,
                 .track = event_task(replay, event),
                 .action = ACTION_END};
    if (replay->goals & GOAL_FLOWS)
        mark.flows = KEY_OF(flow);
    if (event->layout->id == PF_FTRACE_BINDER_TRANSACTION)
        take_sent(replay, event, &fields, &mark, &flow);
    else if (event->layout->id == PF_FTRACE_BINDER_RECEIVED)
        take_received(replay, &mark, &flow);
    else
        give_up(replay, &mark, flow.id);
}
