#include "journal/export.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "journal/fields.h"

#define JOURNAL_SIGNATURE "LPKSHHRH"
#define CHUNK_SIZE (64 * KIB)
/* Between objects: white space, an array around them, json-seq's mark and a byte order mark. */
#define SEPARATORS " \t\r\n[],\x1e\xef\xbb\xbf"

struct reading {
    const struct incident_filter *filter;
    exported_list *entries;
    struct json_tokener *tokener;
    size_t pending; /* bytes of the object that it is in */
    bool is_mid_line, is_skipping_line;
    size_t line, first_damaged_line;
    size_t timed, damaged, unsigned_entries, cut_reports;
};

bool export_is_meant_by(const char *path)
{
    struct stat status;
    if (string_equals(path, "-") || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
        return true;
    char start[sizeof(JOURNAL_SIGNATURE) - 1] = "";
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd >= 0 && read(fd, start, sizeof(start)) >= 0 &&
           memcmp(start, JOURNAL_SIGNATURE, sizeof(start)) != 0;
}

/* An array holds either the bytes of a value that is not text, or several values. */
static char *text_of(struct json_object *value)
{
    if (!json_object_is_type(value, json_type_array))
        return string_copy(json_object_get_string(value));
    const size_t count = json_object_array_length(value);
    struct json_object *first = json_object_array_get_idx(value, 0);
    if (!json_object_is_type(first, json_type_int))
        return text_of(first);
    char *bytes = alloc_zeroed(count + 1, 1);
    for (size_t i = 0; i < count; i++)
        bytes[i] = (char)json_object_get_int(json_object_array_get_idx(value, i));
    return bytes;
}

static char *field_of(struct json_object *object, const char *name)
{
    return text_of(json_object_object_get(object, name));
}

static void take_object(struct reading *reading, struct json_object *object)
{
    const struct incident_filter *filter = reading->filter;
    AUTO_FREE char *time = field_of(object, "__REALTIME_TIMESTAMP");
    AUTO_FREE char *identifier = field_of(object, "SYSLOG_IDENTIFIER");
    AUTO_FREE char *writer = field_of(object, "_UID");
    reading->timed += time != NULL;
    if (!time || !string_equals(identifier, JOURNAL_IDENTIFIER))
        return;
    reading->unsigned_entries += !writer;
    AUTO(exported_entry_clear)
    struct exported_entry entry = {.row.time_us = strtoull(time, NULL, 10)};
    if (!string_equals(writer, "0") || entry.row.time_us < filter->since_us ||
        (filter->until_us && entry.row.time_us > filter->until_us))
        return;
    json_object_object_foreach(object, name, value)
    {
        AUTO_FREE char *text = text_of(value);
        AUTO_FREE char *data = text ? string_format("%s=%.*s", name, ROW_FIELD_BYTES, text) : NULL;
        if (data)
            incident_row_store(&entry.row, data, strlen(data));
    }
    entry.report = field_of(object, "MLMON_REPORT");
    if (!filter_selects(filter, &entry.row) ||
        !filter_selects_pid(filter, &entry.row, entry.report))
        return;
    entry.message = field_of(object, "MESSAGE");
    reading->cut_reports += !entry.report;
    VEC_PUSH(reading->entries, TAKE(entry));
}

static void give_up_object(struct reading *reading, size_t line)
{
    if (!reading->damaged++)
        reading->first_damaged_line = line;
    json_tokener_reset(reading->tokener);
    reading->pending = 0;
}

/* `chunk` is a line, or a part of a long one. */
static void parse_chunk(struct reading *reading, const char *chunk)
{
    if (!reading->is_mid_line) {
        reading->is_skipping_line = false;
        /* A line that was cut short must not take the next with it. */
        if (reading->pending && *chunk == '{')
            give_up_object(reading, reading->line);
        reading->line++;
    }
    reading->is_mid_line = !string_ends_with(chunk, "\n");
    while (!reading->is_skipping_line) {
        chunk += reading->pending ? 0 : strspn(chunk, SEPARATORS);
        const size_t length = strlen(chunk);
        if (!length)
            return;
        const bool may_be_object = reading->pending || *chunk == '{';
        AUTO(json_object_putp)
        struct json_object *object =
            may_be_object ? json_tokener_parse_ex(reading->tokener, chunk, (int)length) : NULL;
        if (object) {
            take_object(reading, object);
            chunk += json_tokener_get_parse_end(reading->tokener);
            reading->pending = 0;
        } else if (may_be_object &&
                   json_tokener_get_error(reading->tokener) == json_tokener_continue) {
            reading->pending += length;
            return;
        } else {
            give_up_object(reading, reading->line);
            reading->is_skipping_line = true;
        }
    }
}

static void warn_of_losses(const struct reading *reading, const char *name)
{
    if (reading->damaged)
        log_warning("%s: skipped %zu line%s of damaged JSON, from line %zu on", name,
                    reading->damaged, plural(reading->damaged), reading->first_damaged_line);
    if (reading->unsigned_entries)
        log_warning("%s: skipped %zu of mlmon's entries that have no _UID: keep that field", name,
                    reading->unsigned_entries);
    if (reading->cut_reports)
        log_warning("%s: the report is missing from %zu incident%s: export with 'journalctl --all'",
                    name, reading->cut_reports, plural(reading->cut_reports));
}

int export_read(FILE *file, const char *name, const struct incident_filter *filter,
                exported_list *entries)
{
    AUTO(json_tokener_freep) struct json_tokener *tokener = json_tokener_new();
    AUTO_FREE char *chunk = alloc_zeroed(CHUNK_SIZE, 1);
    struct reading reading = {filter, entries, tokener};
    while (fgets(chunk, CHUNK_SIZE, file)) {
        parse_chunk(&reading, chunk);
        if (reading.pending > MAX_EXPORTED_ENTRY_SIZE)
            return -EFBIG;
        if (!reading.timed && (!*chunk || ftell(file) > (long)MAX_EXPORTED_ENTRY_SIZE))
            return -EBADMSG;
    }
    if (ferror(file))
        return -errno;
    if (reading.pending)
        give_up_object(&reading, reading.line);
    if (reading.line && !reading.timed)
        return -EBADMSG;
    warn_of_losses(&reading, name);
    return 0;
}

void exported_entry_clear(struct exported_entry *entry)
{
    incident_row_clear(&entry->row);
    free(TAKE(entry->message));
    free(TAKE(entry->report));
}

void export_copy(const exported_list *entries, const struct incident_filter *filter,
                 exported_list *copies)
{
    VEC_FOREACH(entry, entries) {
        if (!filter_selects(filter, &entry->row) ||
            !filter_selects_pid(filter, &entry->row, entry->report))
            continue;
        struct exported_entry *copy = VEC_PUSH(copies, *entry);
        copy->message = string_copy(entry->message);
        copy->report = string_copy(entry->report);
        char **field;
        for (size_t i = 0; (field = incident_row_field(&copy->row, i)); i++)
            *field = string_copy(*field);
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct exported_entry *a = left, *b = right;
    return COMPARE(b->row.time_us, a->row.time_us) ?: strcmp(b->row.id, a->row.id);
}

void export_arrange(exported_list *entries, const struct incident_filter *filter)
{
    size_t kept = 0;
    VEC_SORT(entries, compare_entries);
    VEC_FOREACH(entry, entries) {
        if ((kept && compare_entries(&entries->items[kept - 1], entry) == 0) ||
            (filter->latest && kept == filter->latest))
            exported_entry_clear(entry);
        else
            entries->items[kept++] = *entry;
    }
    entries->count = kept;
    for (size_t i = 0; !filter->newest_first && i < kept / 2; i++)
        SWAP(entries->items[i], entries->items[kept - 1 - i]);
}

void export_clear(exported_list *entries)
{
    VEC_FOREACH(entry, entries)
        exported_entry_clear(entry);
    VEC_FREE(entries);
}
