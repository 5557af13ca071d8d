#include "doctor/findings.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"

const char *const status_names[] = {"fail", "warn", "skipped", "ok", NULL};

static const struct field finding_fields[] = {
    FIELD(finding, section, STRING),
    FIELD(finding, name, STRING),
    FIELD(finding, status, ENUM, .names = status_names, .always = true),
    FIELD(finding, detail, STRING),
    FIELD(finding, remedy, STRING),
    FIELD(finding, is_provisional, BOOL),
};
static DEFINE_SCHEMA(finding);

static const struct field checkup_fields[] = {
    FIELD(checkup, version, STRING),
    FIELD(checkup, ok, BOOL, .always = true),
    FIELD(checkup, checks, LIST, .schema = &finding_schema, .always = true),
};
DEFINE_SCHEMA(checkup);

static char *last_log_line;

void checkup_clear(struct checkup *checkup)
{
    schema_clear(&checkup_schema, checkup);
}

PRINTF_LIKE(4, 0)
static void send_finding(struct finding finding, const char *name, const char *remedy,
                         const char *format, va_list arguments)
{
    char detail[1024];
    vsnprintf(detail, sizeof(detail), format, arguments);
    finding.name = string_copy(name);
    finding.detail = string_copy(detail);
    finding.remedy = string_copy(remedy);
    AUTO_FREE char *json = schema_to_text(&finding_schema, &finding);
    dprintf(STDOUT_FILENO, "%s\n", json);
    schema_clear(&finding_schema, &finding);
}

void found(const char *name, enum status status, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send_finding((struct finding){.status = status}, name, remedy, format, arguments);
    va_end(arguments);
}

void found_unless_replaced(const char *name, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send_finding((struct finding){.status = STATUS_FAIL, .is_provisional = true}, name, remedy,
                 format, arguments);
    va_end(arguments);
}

static struct finding *slot_for(struct checkup *checkup, const char *name)
{
    VEC_FOREACH(finding, &checkup->checks)
        if (string_equals(finding->name, name))
            return finding;
    return VEC_PUSH(&checkup->checks, (struct finding){0});
}

void checkup_add(struct checkup *checkup, const char *section, const char *lines,
                 const char *ending)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        struct finding finding = {0};
        if (schema_from_text(&finding_schema, lines, end - lines, &finding) < 0)
            continue;
        string_replace(&finding.section, string_copy(section));
        if (TAKE(finding.is_provisional))
            string_replace(&finding.detail, string_format("%s %s", finding.detail, ending));
        struct finding *slot = slot_for(checkup, finding.name);
        schema_clear(&finding_schema, slot);
        *slot = finding;
    }
}

static void keep_line(UNUSED void *context, UNUSED int priority, const char *line)
{
    string_replace(&last_log_line, string_copy(line));
}

void findings_capture_log(void)
{
    log_redirect(keep_line, NULL);
}

const char *findings_last_log_line(void)
{
    return last_log_line;
}
