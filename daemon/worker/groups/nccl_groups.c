/* NCCL lists its communicators for its own health checks: see src/ras/ras.cc. */
#include <dwarf.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "worker/groups/cxx_objects.h"
#include "worker/groups/groups.h"
#include "worker/groups/library_symbols.h"
#include "worker/stack/debug_info.h"

#define MAGIC 0x0280028002800280ULL
#define MAX_SLOTS 4096

/* The members of struct ncclComm that are read. */
enum member {
    HASH,
    RANK,
    SIZE,
    LAUNCHES,
    END_MAGIC,
    MEMBER_COUNT,
};

static const char *const member_names[MEMBER_COUNT] = {"commHash", "rank", "nRanks", "seqNumber",
                                                       "endMagic"};

/* In the order of ncclFunc_t. */
static const char *const function_names[] = {"broadcast", "reduce", "all_gather", "reduce_scatter",
                                             "all_reduce"};

static bool read_offsets(Dwarf_Die *type, uint64_t offsets[MEMBER_COUNT])
{
    unsigned found = 0;
    Dwarf_Die member;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        Dwarf_Attribute attribute;
        for (size_t i = 0; i < MEMBER_COUNT; i++)
            if (string_equals(dwarf_diename(&member), member_names[i]) &&
                dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute),
                                &offsets[i]) == 0)
                found |= 1U << i;
    }
    return found == (1U << MEMBER_COUNT) - 1;
}

static bool find_offsets(struct images *images, struct image *image, uint64_t offsets[MEMBER_COUNT])
{
    AUTO(debug_info_clear) struct debug_info info = {0};
    if (!debug_info_open(&info, images, image))
        return false;
    Dwarf_Die root, type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(info.dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        for (int end = dwarf_child(&root, &type); !end; end = dwarf_siblingof(&type, &type))
            if (dwarf_tag(&type) == DW_TAG_structure_type && dwarf_haschildren(&type) > 0 &&
                string_equals(dwarf_diename(&type), "ncclComm"))
                return read_offsets(&type, offsets);
    return false;
}

static void add_communicator(struct memory *memory, uint64_t address,
                             const uint64_t offsets[MEMBER_COUNT], struct process *process)
{
    struct rank_group group = {.rank = cxx_half_word(memory, address + offsets[RANK]),
                               .size = cxx_half_word(memory, address + offsets[SIZE])};
    if (cxx_word(memory, address) != MAGIC ||
        cxx_word(memory, address + offsets[END_MAGIC]) != MAGIC || group.rank >= group.size)
        return;
    struct text launches = {0};
    for (size_t i = 0; i < ARRAY_SIZE(function_names); i++) {
        const uint64_t count = cxx_word(memory, address + offsets[LAUNCHES] + i * WORD);
        group.enqueued += count;
        if (count) {
            text_separate(&launches, ", ");
            text_format(&launches, "%s %" PRIu64, function_names[i], count);
        }
    }
    group.backend = string_copy("nccl");
    group.name = string_format("%016" PRIx64, cxx_word(memory, address + offsets[HASH]));
    group.launches = text_take(&launches);
    group.has_enqueued = true;
    VEC_PUSH(&process->groups, group);
}

void nccl_groups_read(struct images *images, struct process *process)
{
    struct memory *memory = &images->snapshot->memory;
    /* A forked child has no thread of NCCL's. */
    bool has_thread = false;
    VEC_FOREACH(stack, &process->stacks)
        has_thread |= stack_find_function(stack, "ncclProxy*|rasThreadMain", MAX_FRAMES) != NULL;

    struct elf_symbol symbols[] = {{"ncclComms"}, {"nNcclComms"}};
    struct image *image = has_thread ? library_find_symbols(images, "libnccl.so*|librccl.so*",
                                                            symbols, ARRAY_SIZE(symbols))
                                     : NULL;
    const uint64_t slots = image ? cxx_word(memory, symbols[0].address) : 0;
    uint64_t offsets[MEMBER_COUNT];
    if (!slots || !find_offsets(images, image, offsets))
        return;
    const uint32_t count = MIN(cxx_half_word(memory, symbols[1].address), MAX_SLOTS);
    for (uint32_t i = 0; i < count && process->groups.count < MAX_RANK_GROUPS; i++)
        add_communicator(memory, cxx_word(memory, slots + i * WORD), offsets, process);
}
