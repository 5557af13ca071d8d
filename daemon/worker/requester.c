#include "worker/requester.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "journal/relay.h"
#include "model/records.h"
#include "model/request.h"

DEFINE_POINTER_CLEANUP(FILE *, fclose)

static bool find_record(struct cursor records, enum record_type type, struct record *record)
{
    while (record_next(&records, record))
        if (record->header.type == type)
            return true;
    return false;
}

/* Reading a link in /proc/PID takes the very check of ptrace's: ids, dumpability, capabilities and
 * any LSM. Leaving uid 0 empties the effective capabilities, and coming back restores them. */
int requester_may_trace(struct cursor records, int proc_fd)
{
    struct record record;
    if (!find_record(records, RECORD_REQUESTER, &record))
        return 0;
    const struct requester_record requester = RECORD_AS(requester_record, &record);
    const gid_t own_gid = getegid();
    if (setegid(requester.gid) < 0 || seteuid(requester.uid) < 0)
        return -errno;
    char byte;
    const bool may_trace = readlinkat(proc_fd, "root", &byte, sizeof(byte)) >= 0;
    if (seteuid(0) < 0 || setegid(own_gid) < 0)
        return -errno;
    return may_trace ? 0 : -EACCES;
}

int requester_relay_journal(struct cursor records, int client_fd)
{
    struct record record;
    AUTO(request_clear) struct request request = {0};
    AUTO(fclosep) FILE *client = fdopen(client_fd, "w");
    if (!client || !find_record(records, RECORD_REQUEST, &record) ||
        schema_from_text(&request_schema, (const char *)record.bytes + sizeof(record.header),
                         record.header.size - sizeof(record.header), &request) < 0)
        return -EBADMSG;
    struct incident_filter filter = {
        .since_us = request.since_us,
        .until_us = request.until_us,
        .latest = request.latest,
        .pid = request.pid,
        .priorities = request.priorities,
        .id_prefix = request.id,
        .job = request.job,
        .kind = request.incident_kind,
        .host = request.host,
        .user_id = request.user_id,
        .newest_first = request.newest_first,
        .is_own_only = find_record(records, RECORD_REQUESTER, &record),
    };
    if (filter.is_own_only)
        filter.uid = RECORD_AS(requester_record, &record).uid;

    signal(SIGPIPE, SIG_IGN);
    AUTO(reader_closep) struct reader *reader = NULL;
    const int result = reader_open(&(struct journal_source){0}, &filter, &reader);
    if (result < 0) {
        fprintf(client, "the service cannot read the journal: %s\n", strerror(-result));
        return result;
    }
    fputc('\n', client);
    return relay_send(reader, request.wants_reports, client);
}
