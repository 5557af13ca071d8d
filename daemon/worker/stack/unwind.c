#include "worker/stack/unwind.h"

#include "base/alloc.h"
#include "base/text.h"
#include "worker/stack/machine_code.h"

/* Limits on what a guess may take for true. */
#define MAX_GUESSED_FRAME_SIZE MIB
#define MAX_LEAF_SIZE 256
#define MAX_SEARCHED_BYTES 4096

#define STACK_RAN_OUT "the rest of the stack could not be read"

struct walk {
    struct images *images;
    struct memory *memory;
    struct frame_state state;
    bool pc_is_exact;
    char *cut;
};

/* Each step returns whether it moved the walk to another frame. */

static bool stop(struct walk *walk, const char *reason)
{
    walk->cut = string_copy(reason);
    return false;
}

static bool stop_in(struct walk *walk, const struct image *image, const char *reason)
{
    walk->cut = string_format(
        "%s %s", image ? path_base_name(image->module->path) : "generated code", reason);
    return false;
}

static bool is_code(const struct walk *walk, uint64_t address)
{
    const struct mapping *mapping = snapshot_find_mapping(walk->images->snapshot, address);
    return mapping && mapping->is_executable;
}

static bool could_return_to(struct walk *walk, uint64_t address)
{
    return code_follows_call(walk->images, address) || code_is_signal_return(walk->images, address);
}

static bool step_over_signal(struct walk *walk, struct frame *frame)
{
    /* Nothing called the trampoline: the kernel put its first instruction on the stack. */
    frame->signal_frame = frame->pc_is_exact = true;
    if (!code_read_signal_frame(walk->memory, frame->sp, &walk->state.registers))
        return stop(walk, STACK_RAN_OUT);
    walk->state.known = ALL_REGISTERS;
    walk->state.pc_slot = 0;
    walk->pc_is_exact = true;
    return true;
}

/* A call through a wild pointer faults before the callee has done anything. */
static bool step_from_wild_pc(struct walk *walk)
{
    if (!code_leave_fresh_call(walk->memory, &walk->state))
        return stop(walk, STACK_RAN_OUT);
    return could_return_to(walk, walk->state.registers.value[REGISTER_PC]) ||
           stop(walk, "the thread is outside any known code, and no call led there");
}

/* For stubs that have no frame, such as clone's and the PLT's. A stale return address is told from
 * a true one by where its call went. */
static bool step_from_leaf(struct walk *walk, const struct frame *frame)
{
    struct frame_state caller = walk->state;
    if (!frame->pc_is_exact || !code_leave_fresh_call(walk->memory, &caller))
        return false;
    const uint64_t start =
        code_call_target(walk->images, caller.registers.value[REGISTER_PC], &walk->state.registers);
    if (frame->pc - start >= MAX_LEAF_SIZE)
        return false;
    walk->state = caller;
    return true;
}

static bool step_by_frame_pointer(struct walk *walk, const struct frame *frame)
{
    uint64_t *values = walk->state.registers.value;
    const uint64_t base = values[REGISTER_FP];
    struct {
        uint64_t base, return_address;
    } saved;
    if (!(walk->state.known & REGISTER_BIT(REGISTER_FP)) || base % sizeof(base) != 0 ||
        base - frame->sp > MAX_GUESSED_FRAME_SIZE ||
        !memory_read(walk->memory, base, &saved, sizeof(saved)) ||
        !could_return_to(walk, code_address(saved.return_address)))
        return false;
    values[REGISTER_FP] = saved.base;
    values[REGISTER_SP] = base + sizeof(saved);
    values[REGISTER_PC] = code_address(saved.return_address);
    walk->state.pc_slot = base + sizeof(saved.base);
    walk->state.known = REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(REGISTER_PC) |
                        (RETURN_ADDRESS_ENDS_FRAME ? REGISTER_BIT(REGISTER_SP) : 0);
    return true;
}

/* Whether unwind tables lead from `state`, call by call, back into `library`. */
static bool leads_back_to(struct walk *walk, struct frame_state state, const struct image *library)
{
    for (size_t count = 0; count < MAX_FRAMES; count++) {
        const uint64_t pc = state.registers.value[REGISTER_PC];
        if (!is_code(walk, pc - 1) || !code_follows_call(walk->images, pc))
            return false;
        const struct place place = images_locate_code(walk->images, pc - 1);
        if (place.image == library)
            return count > 0;
        if (!place.image || !place.image->elf ||
            image_step(place.image, pc - 1 - place.bias, walk->memory, &state) != CFI_STEPPED)
            return false;
    }
    return false;
}

/* musl has neither tables nor frame pointers, and every waiting thread is inside it. It also starts
 * every thread, so a word on the stack is its caller only if the frames from there end in it. */
static bool step_out_of_musl(struct walk *walk, const struct frame *frame,
                             const struct image *image)
{
    if (!RETURN_ADDRESS_ENDS_FRAME || !image ||
        !string_matches(image->module->path, "*/ld-musl-*|*musl*/libc.so"))
        return false;
    struct frame_state caller = walk->state;
    uint64_t *values = caller.registers.value;
    for (uint64_t slot = frame->sp; slot < frame->sp + MAX_SEARCHED_BYTES; slot += sizeof(slot)) {
        values[REGISTER_SP] = slot + sizeof(slot);
        caller.pc_slot = slot;
        if (!memory_read(walk->memory, slot, &values[REGISTER_PC], sizeof(slot)))
            return false;
        if (leads_back_to(walk, caller, image)) {
            images_remark(walk->images, image,
                          "has no unwind information, so its callers were found by a search");
            walk->state = caller;
            return true;
        }
    }
    return false;
}

static bool step_without_rules(struct walk *walk, struct frame *frame, const struct image *image)
{
    if (code_is_signal_return(walk->images, frame->pc))
        return step_over_signal(walk, frame);
    if (code_is_start_code(walk->images, frame->pc))
        return false;
    if (step_from_leaf(walk, frame) || step_out_of_musl(walk, frame, image))
        return true;
    if (!step_by_frame_pointer(walk, frame))
        return stop_in(walk, image, "has no unwind information here");
    /* The frame pointer may have been that of a function further out. */
    if (image)
        images_remark(walk->images, image, "lacks unwind information, so a caller may be missing");
    return true;
}

static bool step(struct walk *walk, struct frame *frame)
{
    const uint64_t address = frame->pc - !frame->pc_is_exact;
    walk->pc_is_exact = false;
    if (!is_code(walk, address))
        return step_from_wild_pc(walk);
    const struct place place = images_locate_code(walk->images, address);
    struct image *image = place.image;
    if (image && image->module->fd < 0)
        return stop_in(walk, image, string_or(image->module->problem, "could not be opened"));
    if (!image || !image->elf)
        return step_without_rules(walk, frame, image);

    switch (image_step(image, address - place.bias, walk->memory, &walk->state)) {
    case CFI_STEPPED:
        return true;
    case CFI_OUTERMOST:
        return false;
    case CFI_SIGNAL_FRAME:
        return step_over_signal(walk, frame);
    case CFI_NONE:
        return step_without_rules(walk, frame, image);
    case CFI_NO_MEMORY:
        return stop(walk, STACK_RAN_OUT);
    case CFI_FAILED:
        break;
    }
    return stop_in(walk, image, "has a frame with no return address");
}

static bool is_believable(struct walk *walk, const struct frame *callee)
{
    const uint64_t *values = walk->state.registers.value;
    if (values[REGISTER_PC] == callee->pc && values[REGISTER_SP] == callee->sp)
        return stop(walk, "a frame leads back to itself");
    if (!walk->pc_is_exact && !is_code(walk, values[REGISTER_PC] - 1))
        return stop(walk, "a return address is outside any known code");
    return true;
}

void unwind(struct images *images, const struct registers *registers, struct stack *stack)
{
    struct walk walk = {.images = images,
                        .memory = &images->snapshot->memory,
                        .state = {*registers, ALL_REGISTERS},
                        .pc_is_exact = true};
    for (size_t count = 1;; count++) {
        struct frame *frame =
            VEC_PUSH(&stack->frames, (struct frame){.pc = walk.state.registers.value[REGISTER_PC],
                                                    .sp = walk.state.registers.value[REGISTER_SP],
                                                    .pc_slot = walk.state.pc_slot,
                                                    .pc_is_exact = walk.pc_is_exact});
        if (!step(&walk, frame) || !is_believable(&walk, frame))
            break;
        if (count == MAX_FRAMES) {
            walk.cut = string_format("deeper than %d frames", MAX_FRAMES);
            break;
        }
    }
    string_replace(&stack->cut, walk.cut);
}
