#include "worker/journal_answer.h"

#include <errno.h>
#include <signal.h>

#include "journal/relay.h"
#include "model/records.h"
#include "model/request.h"

DEFINE_POINTER_CLEANUP(FILE *, fclose)

int journal_answer_send(struct cursor records, int client_fd)
{
    struct record record;
    AUTO(request_clear) struct request request = {0};
    AUTO(fclosep) FILE *client = fdopen(client_fd, "w");
    if (!client || !record_find(records, RECORD_REQUEST, &record) ||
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
        .is_own_only = record_find(records, RECORD_REQUESTER, &record),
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
