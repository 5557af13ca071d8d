#include "stack/source.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "base/text.h"
#include "stack/addresses.h"
#include "stack/debug_sections.h"
#include "stack/demangle.h"
#include "stack/dwarf_names.h"
#include "stack/dwarf_scopes.h"

#define NEEDED_SECTIONS "info|abbrev|aranges|line|line_str|str|str_offsets|addr|ranges|rnglists"
#define MAX_UNIT_RANGES 10000000

/* Open only while one module is described, so that few modules are inflated at a time. */
struct debug_info {
    Elf *elf;
    Dwarf *dwarf, *shared_dwarf;
    struct debug_file *shared_file;
};

static void debug_info_clear(struct debug_info *info)
{
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    debug_file_free(info->shared_file);
    elf_end(info->elf);
}

static Dwarf *open_dwarf(Elf *elf)
{
    return debug_sections_keep_only(elf, NEEDED_SECTIONS) ? dwarf_begin_elf(elf, DWARF_C_READ, NULL)
                                                          : NULL;
}

static bool debug_info_open(struct debug_info *info, struct images *images, struct image *image)
{
    const struct debug_file *file = image_debug_file(image);
    if (!debug_sections_has(file ? file->elf : image->elf, "info"))
        return false;
    info->elf = elf_file_open(file ? file->fd : image->module->fd);
    if (!info->elf)
        return false;
    const bool needs_shared_file = elf_file_section(info->elf, ".gnu_debugaltlink");
    info->shared_file = debug_file_find_shared(info->elf, file ? file->path : image->module->path);
    info->dwarf = open_dwarf(info->elf);
    if (!info->dwarf) {
        images_remark(images, image, "has DWARF that is damaged, too big or of an unknown kind");
        return false;
    }
    info->shared_dwarf = info->shared_file ? open_dwarf(info->shared_file->elf) : NULL;
    if (info->shared_dwarf)
        dwarf_setalt(info->dwarf, info->shared_dwarf);
    else if (needs_shared_file)
        images_remark(images, image, "lacks its dwz file, so inlined calls may have no names");
    return true;
}

/* clang writes no .debug_aranges, so in a mixed program that section covers only some units. */
static void find_unlisted_units(Dwarf *dwarf, const uint64_t *addresses, Dwarf_Die *units,
                                size_t count)
{
    size_t ranges = 0;
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t next = 0; entry.addr && ranges++ < MAX_UNIT_RANGES &&
                                 (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;)
            for (size_t i = addresses_first_from(addresses, count, start);
                 start != 0 && i < count && addresses[i] < end; i++)
                if (!units[i].addr)
                    units[i] = entry;
    }
}

/* Leaves units[i] zeroed where no unit holds addresses[i]. */
static void find_units(Dwarf *dwarf, const uint64_t *addresses, Dwarf_Die *units, size_t count)
{
    bool found_all = true;
    for (size_t i = 0; i < count; i++) {
        if (!dwarf_addrdie(dwarf, addresses[i], &units[i])) {
            units[i] = (Dwarf_Die){0};
            found_all = false;
        }
    }
    if (!found_all)
        find_unlisted_units(dwarf, addresses, units, count);
}

static struct frame frame_at(const char *file, uint64_t line)
{
    if (!file || line == 0 || line > INT32_MAX)
        return (struct frame){0};
    return (struct frame){.file = string_shorten(file, MAX_NAME_LENGTH), .line = line};
}

static struct frame frame_at_address(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct frame){0};
    return frame_at(dwarf_linesrc(row, NULL, NULL), line);
}

static struct frame frame_at_call(Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (struct frame){0};
    return frame_at(dwarf_filesrc(files, file, NULL, NULL), line);
}

static bool has_namespaces(Dwarf_Die *unit)
{
    const int language = dwarf_srclang(unit);
    return language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 &&
           language != DW_LANG_C11;
}

static void describe(Dwarf_Die *unit, uint64_t address, const scope_chain *chain,
                     struct stack *result)
{
    struct frame frame = frame_at_address(unit, address);
    for (size_t i = chain->count; i > 1; i--) {
        frame.function = dwarf_names_function(&chain->items[i - 1], has_namespaces(unit));
        frame.inlined = true;
        VEC_PUSH(&result->frames, frame);
        frame = frame_at_call(unit, &chain->items[i - 1]);
    }
    /* Only a fallback for the symbol, so not worth a search for its namespaces. */
    if (chain->count > 0)
        frame.function = dwarf_names_function(&chain->items[0], false);
    VEC_PUSH(&result->frames, frame);
}

/* Walks the unit of the first address once, for all of its addresses, and crosses those off. */
static void describe_unit(Dwarf_Die *units, const uint64_t *addresses, struct stack *results,
                          size_t count)
{
    Dwarf_Die unit = units[0];
    AUTO_FREE uint64_t *own = alloc_zeroed(count, sizeof(*own));
    size_t own_count = 0;
    for (size_t i = 0; i < count; i++)
        if (units[i].addr == unit.addr)
            own[own_count++] = addresses[i];

    AUTO_FREE scope_chain *chains = alloc_zeroed(own_count, sizeof(*chains));
    dwarf_scopes_find(&unit, own, chains, own_count);
    for (size_t i = 0; i < own_count; i++) {
        const size_t index = addresses_first_from(addresses, count, own[i]);
        describe(&unit, own[i], &chains[i], &results[index]);
        units[index] = (Dwarf_Die){0};
        VEC_FREE(&chains[i]);
    }
}

void source_describe(struct images *images, struct image *image, const uint64_t *addresses,
                     struct stack *results, size_t count)
{
    AUTO(debug_info_clear) struct debug_info info = {0};
    if (!debug_info_open(&info, images, image))
        return;
    AUTO_FREE Dwarf_Die *units = alloc_zeroed(count, sizeof(*units));
    find_units(info.dwarf, addresses, units, count);
    for (size_t i = 0; i < count; i++)
        if (units[i].addr)
            describe_unit(units + i, addresses + i, results + i, count - i);
}
