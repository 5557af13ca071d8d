#include "worker/stack/debug_sections.h"

#include <endian.h>
#include <gelf.h>

#include "base/text.h"

/* More than this would take seconds. */
#define MAX_INFLATED_SIZE (256 * MIB)

/* NULL for a section that is not DWARF. */
static const char *short_name(const char *name)
{
    static const char *const prefixes[] = {".debug_", ".zdebug_", ".gnu.debuglto_.debug_"};
    ARRAY_FOREACH(prefix, prefixes)
        if (string_starts_with(name, *prefix))
            return name + strlen(*prefix);
    return NULL;
}

Elf_Scn *debug_sections_find(Elf *elf, const char *name)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (string_equals(short_name(elf_file_section_name(elf, section)), name) &&
            elf_file_section_header(section).sh_type != SHT_NOBITS)
            return section;
    return NULL;
}

/* 0 for a section that is not compressed. */
static uint64_t inflated_size(Elf_Scn *section)
{
    struct cursor bytes = elf_file_section_bytes(section);
    Elf64_Chdr header;
    if (elf_file_section_header(section).sh_flags & SHF_COMPRESSED)
        return cursor_read(&bytes, &header, sizeof(header)) ? header.ch_size : 0;
    const void *magic = cursor_take(&bytes, 4);
    uint64_t size;
    if (magic && memcmp(magic, "ZLIB", 4) == 0 && cursor_read(&bytes, &size, sizeof(size)))
        return be64toh(size);
    return 0;
}

/* Only libelf's copy of the header changes. */
static void hide(Elf_Scn *section)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return;
    header.sh_type = SHT_NOBITS;
    gelf_update_shdr(section, &header);
}

static uint64_t hide_others(Elf *elf, const char *patterns)
{
    uint64_t kept_size = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = elf_file_section_name(elf, section);
        if (patterns && string_matches(short_name(name), patterns))
            kept_size += MIN(inflated_size(section), MAX_INFLATED_SIZE);
        else if (short_name(name) || string_ends_with(name, "gnu_debugaltlink"))
            hide(section);
    }
    return kept_size;
}

bool debug_sections_keep_only(Elf *elf, const char *patterns)
{
    if (hide_others(elf, patterns) < MAX_INFLATED_SIZE)
        return true;
    hide_others(elf, NULL);
    return false;
}
