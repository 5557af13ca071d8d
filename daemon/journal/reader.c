#include "journal/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <systemd/sd-journal.h>

#include "base/alloc.h"
#include "base/text.h"
#include "journal/fields.h"
#include "journal/relay.h"

struct reader {
    sd_journal *journal; /* or else one of the next two */
    FILE *relay;
    exported_list exported;
    size_t exported_read;
    struct relayed_entry current; /* of those two */
    struct incident_filter filter;
    uint64_t left;       /* how many more may be returned */
    bool stays_on_entry; /* the journal is on the next incident already */
};

/* One pass, since each sd_journal_get_data would go through the entry again. */
static void read_row(sd_journal *journal, struct incident_row *row)
{
    const void *data;
    size_t size;
    sd_journal_set_data_threshold(journal, ROW_FIELD_BYTES);
    sd_journal_restart_data(journal);
    while (sd_journal_enumerate_data(journal, &data, &size) > 0)
        incident_row_store(row, data, size);
}

static bool is_selected(struct reader *reader, const struct incident_row *row)
{
    if (!filter_selects(&reader->filter, row))
        return false;
    AUTO_FREE char *report =
        filter_needs_report(&reader->filter, row) ? reader_field(reader, "MLMON_REPORT") : NULL;
    return filter_selects_pid(&reader->filter, row, report);
}

static int step(struct reader *reader, bool backwards, struct incident_row *row)
{
    sd_journal *journal = reader->journal;
    for (;;) {
        incident_row_clear(row);
        if (!TAKE(reader->stays_on_entry)) {
            const int moved = backwards ? sd_journal_previous(journal) : sd_journal_next(journal);
            if (moved <= 0)
                return moved;
        }
        if (sd_journal_get_realtime_usec(journal, &row->time_us) < 0)
            continue;
        const bool is_early = row->time_us < reader->filter.since_us;
        const bool is_late = reader->filter.until_us && row->time_us > reader->filter.until_us;
        if (backwards ? is_early : is_late)
            return 0;
        if (is_early || is_late)
            continue;
        read_row(journal, row);
        if (is_selected(reader, row))
            return 1;
    }
}

static int seek_end(struct reader *reader, bool newest)
{
    const uint64_t bound = newest ? reader->filter.until_us : reader->filter.since_us;
    if (bound)
        return sd_journal_seek_realtime_usec(reader->journal, bound);
    return newest ? sd_journal_seek_tail(reader->journal) : sd_journal_seek_head(reader->journal);
}

static int seek_start(struct reader *reader)
{
    if (reader->filter.newest_first || !reader->filter.latest)
        return seek_end(reader, reader->filter.newest_first);
    AUTO(incident_row_clear) struct incident_row row = {0};
    int result = seek_end(reader, true);
    for (uint32_t i = 0; result >= 0 && i < reader->filter.latest; i++)
        if ((result = step(reader, true, &row)) == 0)
            return seek_end(reader, false);
    reader->stays_on_entry = true;
    return result;
}

static int open_journal(const struct journal_source *source, sd_journal **journal)
{
    if (source->directory)
        return sd_journal_open_directory(journal, source->directory, 0);
    if (!source->files.count)
        return sd_journal_open(journal, SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM);
    AUTO_FREE const char **paths = alloc_zeroed(source->files.count + 1, sizeof(*paths));
    memcpy(paths, source->files.items, source->files.count * sizeof(*paths));
    return sd_journal_open_files(journal, paths, 0);
}

static bool has_forbidden_files(const char *directory)
{
    AUTO_FREE char *pattern = string_format("%s/{,*/,*.journal,*/*.journal}", directory);
    glob_t found = {0};
    bool is_forbidden = false;
    glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !is_forbidden; i++)
        is_forbidden = eaccess(found.gl_pathv[i], R_OK) < 0 && errno == EACCES;
    globfree(&found);
    return is_forbidden;
}

/* sd-journal skips the files that it may not read, which would pass for "no incidents". */
static bool is_locked_out(const struct journal_source *source, sd_journal *roots_entries)
{
    if (source->files.count || sd_journal_next(roots_entries) > 0)
        return false;
    if (source->directory)
        return has_forbidden_files(source->directory);
    return has_forbidden_files("/var/log/journal") || has_forbidden_files("/run/log/journal");
}

static int add_job_match(sd_journal *journal, const char *job)
{
    static const char *const fields[] = {"MLMON_JOB", "MLMON_JOB_ID", "MLMON_ARRAY_TASK",
                                         "MLMON_SLUID"};
    int result = sd_journal_add_conjunction(journal);
    ARRAY_FOREACH(field, fields) {
        AUTO_FREE char *match = string_format("%s=%s", *field, job);
        result = result ?: sd_journal_add_match(journal, match, 0);
        result = result ?: sd_journal_add_disjunction(journal);
    }
    return result;
}

/* Only for speed: they let the journal's index skip most of what the filter would. */
static int add_matches(sd_journal *journal, const struct incident_filter *filter)
{
    AUTO_FREE char *own_id = string_format("%u", filter->uid);
    const struct {
        const char *field, *value;
    } matches[] = {
        {"SYSLOG_IDENTIFIER", JOURNAL_IDENTIFIER},
        /* Never both: two matches of one field would select either user's entries. */
        {"MLMON_UID", filter->is_own_only ? own_id : filter->user_id},
        {"MLMON_KIND", filter->kind},
        {"_HOSTNAME", filter->host},
    };
    ARRAY_FOREACH(match, matches) {
        if (!match->value)
            continue;
        AUTO_FREE char *text = string_format("%s=%s", match->field, match->value);
        const int result = sd_journal_add_match(journal, text, 0);
        if (result < 0)
            return result;
    }
    return filter->job ? add_job_match(journal, filter->job) : 0;
}

int reader_open(const struct journal_source *source, const struct incident_filter *filter,
                struct reader **reader)
{
    AUTO(reader_closep) struct reader *opened = NEW(struct reader);
    opened->filter = *filter;
    opened->left = filter->latest ? filter->latest : UINT64_MAX;
    int result = open_journal(source, &opened->journal);
    if (result >= 0)
        result = sd_journal_add_match(opened->journal, "_UID=0", 0);
    if (result >= 0 && is_locked_out(source, opened->journal))
        result = -EACCES;
    if (result >= 0)
        result = add_matches(opened->journal, filter);
    if (result >= 0)
        result = seek_start(opened);
    if (result < 0)
        return result;
    *reader = TAKE(opened);
    return 0;
}

int reader_open_relay(int fd, struct reader **reader)
{
    FILE *relay = fdopen(fd, "r");
    if (!relay) {
        close(fd);
        return -ENOMEM;
    }
    *reader = NEW(struct reader);
    (*reader)->relay = relay;
    return 0;
}

struct reader *reader_open_exported(exported_list *entries)
{
    struct reader *reader = NEW(struct reader);
    reader->exported = TAKE(*entries);
    return reader;
}

void reader_close(struct reader *reader)
{
    if (reader->relay)
        fclose(reader->relay);
    export_clear(&reader->exported);
    free(reader->current.message);
    free(reader->current.report);
    sd_journal_close(reader->journal);
    free(reader);
}

static int next_exported(struct reader *reader, struct incident_row *row)
{
    if (reader->exported_read == reader->exported.count)
        return 0;
    struct exported_entry *entry = &reader->exported.items[reader->exported_read++];
    *row = TAKE(entry->row);
    string_replace(&reader->current.message, TAKE(entry->message));
    string_replace(&reader->current.report, TAKE(entry->report));
    return 1;
}

int reader_next(struct reader *reader, struct incident_row *row)
{
    if (!reader->journal) {
        incident_row_clear(row);
        return reader->relay ? relay_receive(reader->relay, row, &reader->current)
                             : next_exported(reader, row);
    }
    const int result = reader->left ? step(reader, reader->filter.newest_first, row) : 0;
    reader->left = result > 0 ? reader->left - 1 : 0;
    return result;
}

int reader_wait(struct reader *reader)
{
    reader->left = UINT64_MAX;
    return reader->journal ? sd_journal_wait(reader->journal, UINT64_MAX) : -EOPNOTSUPP;
}

char *reader_field(struct reader *reader, const char *name)
{
    const void *data;
    size_t size;
    const size_t skip = strlen(name) + strlen("=");
    if (!reader->journal)
        return string_copy(string_equals(name, "MESSAGE") ? reader->current.message
                                                          : reader->current.report);
    sd_journal_set_data_threshold(reader->journal, 0);
    if (sd_journal_get_data(reader->journal, name, &data, &size) < 0 || size < skip)
        return NULL;
    return string_copy_n((const char *)data + skip, size - skip);
}
