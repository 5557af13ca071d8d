/* Finding symbols of an ELF file by name. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct elf_symbol {
    const char *name;     /* what to look for, without a version */
    uint64_t address;     /* in the file's own address space; 0 if it is not defined there */
    uint64_t file_offset; /* 0 if it has no bytes in the file */
    uint64_t size;
};

/* Fills in each symbol from .dynsym and .symtab. Returns -ENOEXEC unless `fd` is an ELF file for
 * this architecture. */
int elf_find_symbols(int fd, struct elf_symbol *symbols, size_t count);
