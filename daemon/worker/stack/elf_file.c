#include "worker/stack/elf_file.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>

#include "architecture.h"
#include "base/text.h"

#define MIN_BUILD_ID_SIZE 2
#define MAX_BUILD_ID_SIZE 64
#define MAX_SEGMENTS 256

static Elf *keep_if_native(Elf *elf)
{
    const Elf64_Ehdr *header = elf ? elf64_getehdr(elf) : NULL;
    if (header && header->e_ident[EI_DATA] == ELFDATA2LSB && header->e_machine == ELF_MACHINE &&
        (header->e_type == ET_EXEC || header->e_type == ET_DYN))
        return elf;
    elf_end(elf);
    return NULL;
}

Elf *elf_file_open(int fd)
{
    elf_version(EV_CURRENT);
    return keep_if_native(elf_begin(fd, ELF_C_READ_MMAP, NULL));
}

Elf *elf_file_open_copy(int fd)
{
    elf_version(EV_CURRENT);
    return keep_if_native(elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL));
}

Elf *elf_file_open_bytes(char *bytes, size_t size)
{
    elf_version(EV_CURRENT);
    return keep_if_native(elf_memory(bytes, size));
}

Elf64_Shdr elf_file_section_header(Elf_Scn *section)
{
    Elf64_Shdr header;
    return gelf_getshdr(section, &header) ? header : (Elf64_Shdr){0};
}

const char *elf_file_section_name(Elf *elf, Elf_Scn *section)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return "";
    return string_or(elf_strptr(elf, names, elf_file_section_header(section).sh_name), "");
}

Elf_Scn *elf_file_section(Elf *elf, const char *name)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (string_equals(elf_file_section_name(elf, section), name) &&
            elf_file_section_header(section).sh_type != SHT_NOBITS)
            return section;
    return NULL;
}

struct cursor elf_file_section_bytes(Elf_Scn *section)
{
    const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

char *build_id_format(const uint8_t *bytes, size_t size)
{
    if (size < MIN_BUILD_ID_SIZE || size > MAX_BUILD_ID_SIZE)
        return NULL;
    struct text text = {0};
    for (size_t i = 0; i < size; i++)
        text_format(&text, "%02x", bytes[i]);
    return text_take(&text);
}

char *elf_file_build_id(Elf *elf)
{
    const void *bytes;
    const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return size > 0 ? build_id_format(bytes, size) : NULL;
}

static size_t list_segments(Elf *elf, const Elf64_Phdr **segments)
{
    size_t count;
    *segments = elf64_getphdr(elf);
    if (!*segments || (uintptr_t)*segments % _Alignof(Elf64_Phdr) != 0 ||
        elf_getphdrnum(elf, &count) != 0)
        return 0;
    return MIN(count, MAX_SEGMENTS);
}

const Elf64_Phdr *elf_file_segment_at(Elf *elf, uint64_t address)
{
    const Elf64_Phdr *segment;
    for (size_t left = list_segments(elf, &segment); left > 0; left--, segment++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

const Elf64_Phdr *elf_file_segment_over(Elf *elf, uint64_t start, uint64_t end)
{
    const Elf64_Phdr *segment, *other = NULL;
    for (size_t left = list_segments(elf, &segment); left > 0; left--, segment++) {
        if (segment->p_type != PT_LOAD || segment->p_offset >= end ||
            segment->p_offset + segment->p_filesz <= start)
            continue;
        if (segment->p_flags & PF_X)
            return segment;
        other = segment;
    }
    return other;
}

bool elf_file_read(Elf *elf, uint64_t address, void *bytes, size_t size)
{
    const Elf64_Phdr *segment = elf_file_segment_at(elf, address);
    size_t file_size;
    const char *file = elf_rawfile(elf, &file_size);
    if (!segment || !file)
        return false;
    struct cursor cursor = cursor_over(file, file_size);
    if (!cursor_take(&cursor, segment->p_offset))
        return false;
    cursor.left = MIN(cursor.left, segment->p_filesz);
    return cursor_take(&cursor, address - segment->p_vaddr) && cursor_read(&cursor, bytes, size);
}
