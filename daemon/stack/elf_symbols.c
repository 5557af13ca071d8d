#include "stack/elf_symbols.h"

#include <errno.h>

#include "stack/symbol_table.h"

int elf_find_symbols(int fd, struct elf_symbol *symbols, size_t count)
{
    for (size_t i = 0; i < count; i++)
        symbols[i] = (struct elf_symbol){.name = symbols[i].name};
    AUTO(elf_endp) Elf *elf = elf_file_open(fd);
    if (!elf)
        return -ENOEXEC;
    symbol_table_find(elf, symbols, count);
    return 0;
}
