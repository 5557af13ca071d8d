#include "service/hang/tripwires.h"

#include "base/alloc.h"
#include "probe/tripwire.h"

#define MAX_WIRES 64

struct wire {
    struct blocking_calls *calls;
    struct process_sample process;
    uint32_t tid;
    uint64_t return_slot;
    bool is_arming, is_unwanted;
    int fd; /* the thread's while it is being armed */
};

static void close_wire(void *context)
{
    closep(&((struct wire *)context)->fd);
}

static void drop(struct wire *wire)
{
    wire->is_unwanted = true;
    if (!wire->is_arming)
        blocking_calls_run_for(wire->calls, wire->process.uid, close_wire, free, wire);
}

static void arm(void *context)
{
    struct wire *wire = context;
    wire->fd = tripwire_arm(wire->tid, wire->return_slot);
}

static void on_armed(void *context)
{
    struct wire *wire = context;
    wire->is_arming = false;
    if (wire->is_unwanted)
        drop(wire);
}

static void remove_wire(struct tripwires *tripwires, size_t index)
{
    drop(tripwires->wires.items[index]);
    VEC_REMOVE(&tripwires->wires, index);
}

void tripwires_arm(struct tripwires *tripwires, const struct watched_process *process, uint32_t tid,
                   uint64_t return_slot)
{
    for (size_t i = tripwires->wires.count; i-- > 0;) {
        const struct wire *wire = tripwires->wires.items[i];
        if (wire->tid == tid && wire->return_slot == return_slot)
            return;
        if (wire->tid == tid)
            remove_wire(tripwires, i);
    }
    if (!return_slot || process->is_traced || process->is_translated ||
        tripwires->wires.count == MAX_WIRES)
        return;
    struct wire *wire = *VEC_PUSH(&tripwires->wires, NEW(struct wire));
    *wire = (struct wire){tripwires->calls, process->sample, tid, return_slot, .is_arming = true};
    blocking_calls_run_for(wire->calls, process->sample.uid, arm, on_armed, wire);
}

static bool is_armed(const struct wire *wire)
{
    return !wire->is_arming && wire->fd >= 0;
}

bool tripwires_is_silent(const struct tripwires *tripwires, uint32_t tid, uint64_t return_slot)
{
    VEC_FOREACH(wire, &tripwires->wires)
        if ((*wire)->tid == tid && (*wire)->return_slot == return_slot)
            return is_armed(*wire) && !tripwire_read((*wire)->fd).was_hit;
    return false;
}

void tripwires_check(struct tripwires *tripwires, const struct table *table, uint64_t now)
{
    for (size_t i = tripwires->wires.count; i-- > 0;) {
        const struct wire *wire = tripwires->wires.items[i];
        const struct watched_process *process = table_find_same(table, &wire->process);
        struct watched_thread *thread = process ? table_find_thread(process, wire->tid) : NULL;
        const struct tripwire_state state =
            thread && is_armed(wire) ? tripwire_read(wire->fd) : (struct tripwire_state){0};
        if (state.was_hit)
            motion_mark_return(thread, state.armed_for, now);
        if (!thread || state.was_hit || process->is_traced ||
            motion_of(thread, 0).motion != MOTION_SPINNING)
            remove_wire(tripwires, i);
    }
}

void tripwires_clear(struct tripwires *tripwires)
{
    while (tripwires->wires.count)
        remove_wire(tripwires, 0);
    VEC_FREE(&tripwires->wires);
}
