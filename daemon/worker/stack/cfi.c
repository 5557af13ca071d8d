/* libdw finds the rules, and they are applied here. Its own unwinder guesses where it has no rule,
 * ends in the same way at the outermost frame as at unreadable memory, and does not tell where it
 * found a value. */
#include "worker/stack/cfi.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "worker/stack/cfi_expression.h"
#include "worker/stack/debug_sections.h"

struct cfi {
    Elf *elf;
    Dwarf_CFI *eh_frame;
    Dwarf *dwarf; /* for .debug_frame; opened when the other has no rule */
    bool sought_dwarf;
};

/* How to get one of the caller's registers. */
struct rule {
    Dwarf_Op room[3], *operations;
    size_t count;
};

struct cfi *cfi_new(int fd)
{
    Elf *elf = elf_file_open(fd);
    if (!elf)
        return NULL;
    struct cfi *cfi = NEW(struct cfi);
    cfi->elf = elf;
    cfi->eh_frame = dwarf_getcfi_elf(elf);
    return cfi;
}

void cfi_free(struct cfi *cfi)
{
    if (!cfi)
        return;
    dwarf_cfi_end(cfi->eh_frame);
    dwarf_end(cfi->dwarf);
    elf_end(cfi->elf);
    free(cfi);
}

static Dwarf_Frame *find_rules(struct cfi *cfi, uint64_t address)
{
    Dwarf_Frame *rules;
    if (dwarf_cfi_addrframe(cfi->eh_frame, address, &rules) == 0)
        return rules;
    if (!cfi->sought_dwarf && debug_sections_find(cfi->elf, "frame") &&
        debug_sections_keep_only(cfi->elf, "frame"))
        cfi->dwarf = dwarf_begin_elf(cfi->elf, DWARF_C_READ, NULL);
    cfi->sought_dwarf = true;
    return dwarf_cfi_addrframe(dwarf_getcfi(cfi->dwarf), address, &rules) == 0 ? rules : NULL;
}

uint64_t cfi_rule_start(struct cfi *cfi, uint64_t address)
{
    AUTO_FREE Dwarf_Frame *rules = find_rules(cfi, address);
    Dwarf_Addr start;
    return rules && dwarf_frame_info(rules, &start, NULL, NULL) >= 0 ? start : 0;
}

static void read_rule(Dwarf_Frame *rules, int number, struct rule *rule)
{
    if (dwarf_frame_register(rules, number, rule->room, &rule->operations, &rule->count) != 0)
        *rule = (struct rule){.operations = rule->room};
}

static bool is_undefined(const struct rule *rule)
{
    return rule->count == 0 && rule->operations;
}

static bool gives_value(const struct rule *rule)
{
    const uint8_t last = rule->operations[rule->count - 1].atom;
    return last == DW_OP_stack_value || last == DW_OP_regx;
}

/* Sets `slot` to where the value was in memory, or 0. A register with no rule is as it was, if a
 * callee must keep it: libdw does not know them all. */
static bool recover(struct expression_input *input, const struct rule *rule, int number,
                    uint64_t *value, uint64_t *slot)
{
    *slot = 0;
    if (!rule->count) {
        *value = input->state->registers.value[number];
        return (input->state->known & REGISTER_BIT(number)) &&
               (!is_undefined(rule) || (KEPT_REGISTERS & REGISTER_BIT(number)));
    }
    if (gives_value(rule))
        return cfi_expression_run(input, rule->operations, rule->count, value);
    if (!cfi_expression_run(input, rule->operations, rule->count, slot))
        return false;
    const bool was_read = memory_read(input->memory, *slot, value, sizeof(*value));
    input->read_failed |= !was_read;
    return was_read;
}

/* After a step by frame pointer, the stack pointer may be unknown. The frame pointer then points at
 * where this function saved its caller's, and the rules say how far below the CFA that is. */
static bool find_cfa(struct expression_input *input, Dwarf_Frame *rules)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(rules, &operations, &count) == 0 &&
        cfi_expression_run(input, operations, count, &input->cfa))
        return true;
    const struct frame_state *state = input->state;
    struct rule rule;
    read_rule(rules, REGISTER_FP, &rule);
    if ((state->known & REGISTER_BIT(REGISTER_SP)) || !(state->known & REGISTER_BIT(REGISTER_FP)) ||
        rule.count != 2 || rule.operations[1].atom != DW_OP_plus_uconst)
        return false;
    input->cfa = state->registers.value[REGISTER_FP] - rule.operations[1].number;
    return true;
}

enum cfi_result cfi_step(struct cfi *cfi, uint64_t address, struct memory *memory,
                         struct frame_state *state)
{
    AUTO_FREE Dwarf_Frame *rules = find_rules(cfi, address);
    if (!rules)
        return CFI_NONE;
    bool is_signal_frame = false;
    const int return_register = dwarf_frame_info(rules, NULL, NULL, &is_signal_frame);
    if (is_signal_frame)
        return CFI_SIGNAL_FRAME;
    if (return_register < 0 || return_register >= REGISTER_COUNT)
        return CFI_FAILED;
    struct rule rule;
    read_rule(rules, return_register, &rule);
    if (is_undefined(&rule))
        return CFI_OUTERMOST;

    struct expression_input input = {state, memory};
    struct frame_state caller = {.known = REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP)};
    uint64_t *values = caller.registers.value, slot;
    if (!find_cfa(&input, rules) ||
        !recover(&input, &rule, return_register, &values[REGISTER_PC], &caller.pc_slot))
        return input.read_failed ? CFI_NO_MEMORY : CFI_FAILED;
    values[REGISTER_PC] = code_address(values[REGISTER_PC]);
    for (int i = 0; i < REGISTER_PC; i++) {
        read_rule(rules, i, &rule);
        if ((i != REGISTER_SP || rule.count) && recover(&input, &rule, i, &values[i], &slot))
            caller.known |= REGISTER_BIT(i);
        else if (i == REGISTER_SP)
            values[i] = input.cfa;
    }
    *state = caller;
    return CFI_STEPPED;
}
