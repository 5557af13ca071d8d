/* An untrusted ELF file, mapped for reading. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/cursor.h"

/* NULL unless it is a program or a library for this architecture. `fd` must outlive the result. */
Elf *elf_file_open(int fd);
/* The bytes of this one can be changed, and the file stays as it is. */
Elf *elf_file_open_copy(int fd);
Elf *elf_file_open_bytes(char *bytes, size_t size);
DEFINE_POINTER_CLEANUP(Elf *, elf_end)

/* A copy, since the file's own can be misaligned. All zeros if there is none. */
Elf64_Shdr elf_file_section_header(Elf_Scn *section);

/* Never NULL: a section with no name gives "". */
const char *elf_file_section_name(Elf *elf, Elf_Scn *section);

/* The section of that name, if it has bytes in the file; else NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *name);

/* Empty for NULL. */
struct cursor elf_file_section_bytes(Elf_Scn *section);

/* In hex digits, or NULL. */
char *elf_file_build_id(Elf *elf);
char *build_id_format(const uint8_t *bytes, size_t size);

/* The loaded segment whose memory holds `address`, or NULL. */
const Elf64_Phdr *elf_file_segment_at(Elf *elf, uint64_t address);

/* The loaded segment that has file bytes in [start, end), an executable one by choice; or NULL. */
const Elf64_Phdr *elf_file_segment_over(Elf *elf, uint64_t start, uint64_t end);

/* Reads what the file puts at `address`: all of it, or false. */
bool elf_file_read(Elf *elf, uint64_t address, void *bytes, size_t size);
