#include "cli/query.h"

#include <errno.h>
#include <json-c/json.h>

#include "base/alloc.h"
#include "base/log.h"
#include "cli/cli.h"
#include "cli/client.h"

static const char *name_of_source(const struct journal_source *source)
{
    VEC_FOREACH(file, &source->files)
        if (source->files.count == 1 || eaccess(*file, R_OK) < 0)
            return *file;
    return source->files.count ? "one of the files" : string_or(source->directory, "the journal");
}

/* Returns -ENOENT, and says nothing, if there is no service. */
static int ask_service(const struct query *query, struct reader **reader)
{
    const struct incident_filter *filter = &query->filter;
    AUTO(request_clear)
    struct request request = {
        .kind = REQUEST_JOURNAL,
        .id = string_copy(filter->id_prefix),
        .job = string_copy(filter->job),
        .incident_kind = string_copy(filter->kind),
        .host = string_copy(filter->host),
        .user_id = string_copy(filter->user_id),
        .since_us = filter->since_us,
        .until_us = filter->until_us,
        .latest = filter->latest,
        .pid = filter->pid,
        .priorities = filter->priorities,
        .newest_first = filter->newest_first,
        .wants_reports = query->reads_reports ||
                         (query->json != JSON_OFF && !query->group && !query->gpu_time_by),
    };
    AUTO_FREE char *refusal = NULL;
    const int fd = client_ask(CONTROL_SOCKET, &request, &refusal);
    if (fd < 0)
        return fd == -ENOENT ? fd : cli_explain_service_error(fd, refusal);
    return reader_open_relay(fd, reader);
}

static int read_export(const char *path, const struct incident_filter *filter,
                       exported_list *entries)
{
    const bool is_stdin = string_equals(path, "-");
    const char *name = is_stdin ? "the standard input" : path;
    FILE *file = is_stdin ? stdin : fopen(path, "re");
    const int result = file ? export_read(file, name, filter, entries) : -errno;
    if (file && !is_stdin)
        fclose(file);
    if (result == -EBADMSG)
        return log_failure(
            result, "%s is neither a journal file nor the output of 'journalctl -o json --all'",
            name);
    if (result == -EFBIG)
        return log_failure(result, "%s has an entry of more than %llu MiB", name,
                           MAX_EXPORTED_ENTRY_SIZE / MIB);
    return result < 0 ? log_failure(result, "cannot read %s: %m", name) : 0;
}

static int read_exports(const struct query *query, const struct incident_filter *filter,
                        exported_list *entries)
{
    int result = 0;
    VEC_FOREACH(path, &query->source.files)
        result = result ?: read_export(*path, filter, entries);
    return result;
}

static int open_exports(const struct query *query, struct reader **reader)
{
    AUTO(export_clear) exported_list entries = {0};
    struct kept_exports *kept = query->kept;
    struct incident_filter any_pid = query->filter;
    any_pid.pid = 0;
    const int result = !kept            ? read_exports(query, &query->filter, &entries)
                       : kept->are_read ? 0
                                        : read_exports(query, &any_pid, &kept->entries);
    if (result < 0)
        return result;
    if (kept) {
        kept->are_read = true;
        export_copy(&kept->entries, &query->filter, &entries);
    }
    export_arrange(&entries, &query->filter);
    *reader = reader_open_exported(&entries);
    return 0;
}

int query_open(const struct query *query, struct reader **reader)
{
    const struct journal_source *source = &query->source;
    if (query->reads_exports)
        return open_exports(query, reader);
    const int result = reader_open(source, &query->filter, reader);
    if (result >= 0)
        return 0;
    if (result == -EACCES && !source->directory && !source->files.count) {
        const int asked = ask_service(query, reader);
        if (asked != -ENOENT)
            return asked;
    }
    const char *remedy = "check it with 'journalctl --verify'";
    if (result == -EACCES || result == -EPERM)
        remedy = "run this as root, or join the group systemd-journal";
    else if (source->directory)
        remedy = "give -D a directory of journal files, such as /var/log/journal";
    else if (source->files.count)
        remedy = "give --file a file that journald or systemd-journal-remote wrote";
    return log_failure(result, "cannot read %s: %m; %s", name_of_source(source), remedy);
}

int query_next(struct reader *reader, struct incident_row *row)
{
    const int result = reader_next(reader, row);
    if (result < 0)
        log_failure(result,
                    "cannot read on in the journal: %m; check it with 'journalctl --verify'");
    return result;
}

int query_print_json(const struct query *query, struct json_object *json)
{
    const int layout =
        query->json == JSON_PRETTY ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;
    AUTO_FREE char *text = string_format(
        "%s\n", json_object_to_json_string_ext(json, layout | JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(json);
    return cli_print(text);
}

void query_explain_no_incidents(const struct query *query)
{
    const struct incident_filter *filter = &query->filter;
    if (filter->job || filter->user_id || filter->kind || filter->host || filter->pid ||
        filter->priorities)
        log_error("no incidents match; try without --job, --user, --kind, --host, --pid or -p");
    else if (filter->since_us || filter->until_us)
        log_error("no incidents in that time; widen --since or --until");
    else if (query->reads_exports)
        log_error("no incidents in the exported entries");
    else
        log_error("no incidents in the journal; 'mlmon daemon' writes them there");
}
