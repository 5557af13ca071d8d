/* A file of exported JSON, and its first line as a time that a person typed. */
#include "base/log.h"
#include "cli/moment.h"
#include "fuzz.h"
#include "journal/export.h"

static void ignore_line(UNUSED void *context, UNUSED int priority, UNUSED const char *line)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *line = input_string(data, MIN(size, 64));
    uint64_t moment;
    line[strcspn(line, "\n")] = '\0';
    moment_parse(line, 1798192800000000, &moment);
    if (!size)
        return 0;

    const struct incident_filter filter = {.latest = size % 3, .pid = size % 5 ? 0 : 41};
    AUTO(export_clear) exported_list entries = {0};
    FILE *file = fmemopen((void *)data, size, "r");
    log_redirect(ignore_line, NULL);
    export_read(file, "input", &filter, &entries);
    fclose(file);
    export_arrange(&entries, &filter);
    REQUIRE(!filter.latest || entries.count <= filter.latest);
    VEC_FOREACH(entry, &entries) {
        REQUIRE(entry->row.id && entry->row.kind);
        REQUIRE(entry == entries.items || entry[-1].row.time_us <= entry->row.time_us);
        for (size_t i = 0; incident_row_field(&entry->row, i); i++)
            REQUIRE(is_plain_line(*incident_row_field(&entry->row, i)));
    }
    return 0;
}
