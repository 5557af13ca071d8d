#include "sys/proc_stat.h"

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

void proc_read_numbers(const char *text, int base, uint64_t *numbers, size_t count)
{
    char *at = (char *)text;
    for (size_t i = 0; i < count; i++)
        numbers[i] = strtoull(at, &at, base);
}

bool proc_stat_parse(const char *text, size_t field_count, struct stat_line *line)
{
    const char *name = strchr(text, '('), *end = strrchr(text, ')');
    if (!name || !end || end < name || strlen(end) < strlen(") S"))
        return false;
    *line = (struct stat_line){.state = end[2]};
    memcpy(line->comm, name + 1, MIN(end - name - 1, COMM_SIZE - 1));
    proc_read_numbers(end + strlen(") S"), 10, line->fields + STAT_FIRST_NUMBER,
                      field_count - STAT_FIRST_NUMBER);
    return true;
}
