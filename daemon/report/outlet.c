#include "report/outlet.h"

#include <errno.h>
#include <poll.h>
#include <syslog.h>

#include "base/alloc.h"
#include "report/fields.h"
#include "report/journald.h"
#include "report/text.h"

/* Not stdio, whose lock a stuck write would keep from exit(). A job that shares stderr may have
 * made it non-blocking. */
static void write_stderr(const char *string)
{
    for (size_t left = strlen(string); left > 0;) {
        const ssize_t written = write(STDERR_FILENO, string, left);
        if (written >= 0) {
            string += written;
            left -= written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return;
        }
    }
}

static void write_line_to_stderr(const char *line)
{
    AUTO_FREE char *printable = string_printable(line);
    AUTO_FREE char *whole = string_format("mlmon: %s\n", printable);
    write_stderr(whole);
}

static void write_incident_to_stderr(const struct outlet *outlet, const struct incident *incident)
{
    AUTO_TEXT struct text text = {0};
    if (outlet->target == SINK_STDERR_JSON) {
        AUTO_FREE char *json = schema_to_text(&incident_schema, incident);
        text_format(&text, "%s\n", json);
    } else {
        report_summary(&text, incident, (struct text_style){.colour = outlet->colour});
        text_add(&text, "\n\n");
    }
    write_stderr(text.data);
}

static void note_no_journal(struct outlet *outlet)
{
    if (!outlet->has_no_journal)
        write_line_to_stderr("no journal is listening at " JOURNALD_SOCKET
                             ", so incidents go to stderr");
    outlet->has_no_journal = true;
}

void outlet_start(struct outlet *outlet, enum sink_target target, bool colour)
{
    *outlet = (struct outlet){.target = target, .colour = colour};
    if (target != SINK_JOURNAL)
        return;
    outlet->lines_to_journal = journald_reads_stderr();
    if (!journald_is_listening())
        note_no_journal(outlet);
}

enum delivery {
    DELIVERED,
    TRY_AGAIN,
    USE_STDERR
};

static enum delivery send_fields(struct outlet *outlet, const string_list *fields, bool can_wait)
{
    const int result = journald_send(fields);
    if (result >= 0) {
        outlet->has_no_journal = false;
        return DELIVERED;
    }
    if (result != -ENOTCONN) {
        errno = -result;
        AUTO_FREE char *line = string_format("the journal refused what follows: %m");
        write_line_to_stderr(line);
    } else if (can_wait && !outlet->has_no_journal) {
        return TRY_AGAIN;
    } else {
        note_no_journal(outlet);
    }
    return USE_STDERR;
}

bool outlet_write_incident(struct outlet *outlet, const struct incident *incident, bool can_wait)
{
    enum delivery delivery = USE_STDERR;
    if (outlet->target == SINK_JOURNAL) {
        AUTO(string_list_clear) string_list fields = {0};
        fields_of_incident(&fields, incident);
        delivery = send_fields(outlet, &fields, can_wait);
    }
    if (delivery == USE_STDERR)
        write_incident_to_stderr(outlet, incident);
    return delivery != TRY_AGAIN;
}

bool outlet_write_line(struct outlet *outlet, int priority, const char *line, bool can_wait)
{
    enum delivery delivery = USE_STDERR;
    if (outlet->lines_to_journal) {
        AUTO(string_list_clear) string_list fields = {0};
        fields_of_line(&fields, priority, line);
        delivery = send_fields(outlet, &fields, can_wait);
    }
    if (delivery == USE_STDERR)
        write_line_to_stderr(line);
    return delivery != TRY_AGAIN;
}
