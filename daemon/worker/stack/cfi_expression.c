#include "worker/stack/cfi_expression.h"

#include <dwarf.h>

#define MAX_DEPTH 16

struct machine {
    uint64_t stack[MAX_DEPTH];
    size_t depth;
};

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->depth == MAX_DEPTH)
        return false;
    machine->stack[machine->depth++] = value;
    return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
    if (!machine->depth)
        return false;
    *value = machine->stack[--machine->depth];
    return true;
}

static bool push_register(struct machine *machine, const struct frame_state *state, uint64_t number,
                          uint64_t offset)
{
    return number < REGISTER_COUNT && (state->known & REGISTER_BIT(number)) &&
           push(machine, state->registers.value[number] + offset);
}

static bool combine(struct machine *machine, uint8_t operation)
{
    uint64_t left, right;
    if (!pop(machine, &right) || !pop(machine, &left))
        return false;
    switch (operation) {
    case DW_OP_plus:
        return push(machine, left + right);
    case DW_OP_minus:
        return push(machine, left - right);
    case DW_OP_mul:
        return push(machine, left * right);
    case DW_OP_and:
        return push(machine, left & right);
    case DW_OP_or:
        return push(machine, left | right);
    case DW_OP_shl:
        return push(machine, left << right % 64);
    case DW_OP_shr:
        return push(machine, left >> right % 64);
    case DW_OP_ge:
        return push(machine, (int64_t)left >= (int64_t)right);
    default:
        return false;
    }
}

static bool run_one(struct machine *machine, struct expression_input *input,
                    const Dwarf_Op *operation)
{
    const uint8_t atom = operation->atom;
    uint64_t top;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(machine, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(machine, operation->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(machine, input->state, atom - DW_OP_breg0, operation->number);
    switch (atom) {
    case DW_OP_bregx:
        return push_register(machine, input->state, operation->number, operation->number2);
    case DW_OP_regx:
        return push_register(machine, input->state, operation->number, 0);
    case DW_OP_call_frame_cfa:
        return push(machine, input->cfa);
    case DW_OP_plus_uconst:
        return pop(machine, &top) && push(machine, top + operation->number);
    case DW_OP_drop:
        return pop(machine, &top);
    case DW_OP_deref:
        if (!pop(machine, &top))
            return false;
        input->read_failed |= !memory_read(input->memory, top, &top, sizeof(top));
        return !input->read_failed && push(machine, top);
    case DW_OP_stack_value:
    case DW_OP_nop:
        return true;
    default:
        return combine(machine, atom);
    }
}

bool cfi_expression_run(struct expression_input *input, const Dwarf_Op *operations, size_t count,
                        uint64_t *result)
{
    struct machine machine = {.depth = 0};
    for (size_t i = 0; i < count; i++)
        if (!run_one(&machine, input, &operations[i]))
            return false;
    return pop(&machine, result);
}
