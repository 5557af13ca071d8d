#include "worker/stack/loader.h"

#include <errno.h>

#include "base/macros.h"
#include "worker/stack/machine_code.h"
#include "worker/stack/symbol_table.h"

#define MAX_SHARED_STATE_SIZE 4096
#define MAX_FUNCTION_SIZE 4096
/* The only form of .eh_frame_hdr that linkers write: version 1, with 32-bit numbers. */
#define FRAME_INDEX_FORM 0x3b031b01

/* By the index of the unwind tables, since ld.so is stripped. 0 unless a function starts there. */
static uint64_t function_size(Elf *elf, uint64_t start)
{
    Elf_Scn *section = elf_file_section(elf, ".eh_frame_hdr");
    struct cursor index = elf_file_section_bytes(section);
    uint32_t header[3];
    if (!cursor_read(&index, header, sizeof(header)) || header[0] != FRAME_INDEX_FORM)
        return 0;
    const uint64_t base = elf_file_section_header(section).sh_addr;
    bool was_start = false;
    for (int32_t entry[2]; cursor_read(&index, entry, sizeof(entry));) {
        if (was_start)
            return MIN(base + entry[0] - start, MAX_FUNCTION_SIZE);
        was_start = base + entry[0] == start;
    }
    return 0;
}

static uint64_t file_offset_of(Elf *elf, uint64_t address)
{
    const Elf64_Phdr *segment = elf_file_segment_at(elf, address);
    return segment ? address - segment->p_vaddr + segment->p_offset : 0;
}

/* A failing dlsym raises an exception too, and must not pay for a trap. So the probe goes on the
 * call in _dl_open, which is the one function to make it among those that ld.so hands to libc. */
static void find_failures(Elf *elf, const struct elf_symbol *shared_state,
                          const struct elf_symbol *raiser, struct loader_offsets *loader)
{
    const uint64_t slot = symbol_table_jump_slot(elf, raiser->name);
    size_t count = 0;
    for (uint64_t at = 0, start;
         at < MIN(shared_state->size, MAX_SHARED_STATE_SIZE) &&
         elf_file_read(elf, shared_state->address + at, &start, sizeof(start));
         at += sizeof(start)) {
        const uint64_t end = start + (start ? function_size(elf, start) : 0);
        for (uint64_t call = start; call < end && count < MAX_FAILURE_SITES; call++) {
            const uint64_t target = code_direct_call_target(elf, call);
            if (target &&
                (target == raiser->address || (slot && code_stub_slot(elf, target) == slot)))
                loader->failures[count++] = file_offset_of(elf, call);
        }
    }
}

int loader_survey(int fd, struct loader_offsets *loader)
{
    enum {
        OPEN,
        OPEN_APART,
        RAISE,
        RAISE_OLD,
        SHARED_STATE
    };
    struct elf_symbol symbols[] = {{"dlopen"},
                                   {"dlmopen"},
                                   {"_dl_signal_exception"},
                                   {"_dl_signal_error"},
                                   {"_rtld_global_ro"}};
    AUTO(elf_endp) Elf *elf = elf_file_open(fd);
    if (!elf)
        return -ENOEXEC;
    symbol_table_find(elf, symbols, ARRAY_SIZE(symbols));
    *loader = (struct loader_offsets){symbols[OPEN].file_offset, symbols[OPEN_APART].file_offset};
    if (symbols[RAISE].address)
        find_failures(elf, &symbols[SHARED_STATE], &symbols[RAISE], loader);
    else if (!symbol_table_jump_slot(elf, symbols[RAISE_OLD].name) ||
             !symbols[SHARED_STATE].address)
        loader->signal_error = symbols[RAISE_OLD].file_offset;

    /* Attaching reads these pages under locks of the whole kernel, so have them cached. */
    const uint64_t offsets[] = {loader->dlopen, loader->dlmopen, loader->failures[0],
                                loader->failures[1], loader->signal_error};
    char byte;
    ARRAY_FOREACH(offset, offsets)
        if (pread(fd, &byte, sizeof(byte), (off_t)*offset) < 0)
            return -errno;
    return 0;
}
