#include "worker/stack/python/method_tables.h"

#include "base/alloc.h"
#include "base/text.h"

#define MAX_DATA_SIZE (64 * MIB)
#define WORD sizeof(uint64_t)

/* A PyMethodDef's third word. A PyGetSetDef has its setter there. */
enum {
    IS_ATTRIBUTE = 0,
    TAKES_ONE = 0x8,
    TAKES_ARRAY = 0x80,
};

static uint64_t code_offset(Elf *elf, uint64_t address)
{
    const Elf64_Phdr *segment = elf_file_segment_at(elf, address);
    return segment && (segment->p_flags & PF_X) ? address - segment->p_vaddr + segment->p_offset
                                                : 0;
}

static void relocate(Elf *elf, uint64_t start, uint64_t *words, size_t count)
{
    struct cursor table = elf_file_section_bytes(elf_file_section(elf, ".rela.dyn"));
    for (Elf64_Rela entry; cursor_read(&table, &entry, sizeof(entry));)
        if (ELF64_R_SYM(entry.r_info) == STN_UNDEF && (entry.r_offset - start) / WORD < count)
            words[(entry.r_offset - start) / WORD] = entry.r_addend;
}

static uint64_t find_function(Elf *elf, const uint64_t *words, size_t count, const char *name,
                              uint64_t kind)
{
    char found[16];
    const size_t size = strlen(name) + 1;
    for (size_t i = 0; i + 2 < count; i++)
        if ((kind ? words[i + 2] == kind : words[i + 2] > UINT16_MAX) && words[i] &&
            code_offset(elf, words[i + 1]) && elf_file_read(elf, words[i], found, size) &&
            memcmp(found, name, size) == 0 && (kind || code_offset(elf, words[i + 2])))
            return code_offset(elf, words[i + 1]);
    return 0;
}

struct exception_sites python_find_exception_sites(Elf *elf)
{
    Elf_Scn *section = elf_file_section(elf, ".data");
    struct cursor data = elf_file_section_bytes(section);
    const size_t count = data.left / WORD;
    if (!count || data.left > MAX_DATA_SIZE)
        return (struct exception_sites){0};
    AUTO_FREE uint64_t *words = alloc_zeroed(count, WORD);
    cursor_read(&data, words, count * WORD);
    relocate(elf, elf_file_section_header(section).sh_addr, words, count);
    const struct exception_sites sites = {
        find_function(elf, words, count, "excepthook", TAKES_ARRAY),
        find_function(elf, words, count, "_excepthook", TAKES_ONE),
        find_function(elf, words, count, "__cause__", IS_ATTRIBUTE),
    };
    return sites.hook && sites.thread_hook && sites.cause_getter ? sites
                                                                 : (struct exception_sites){0};
}
