#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

static log_writer redirected_writer;
static void *redirected_context;

void log_redirect(log_writer writer, void *context)
{
    redirected_writer = writer;
    redirected_context = context;
}

bool log_is_debugging(void)
{
    return getenv("MLMON_DEBUG") != NULL;
}

PRINTF_LIKE(2, 0) static void write_line(int priority, const char *format, va_list arguments)
{
    char raw[1024];
    vsnprintf(raw, sizeof(raw), format, arguments);
    AUTO_FREE char *line = string_printable(raw);
    if (redirected_writer)
        redirected_writer(redirected_context, priority, line);
    else
        fprintf(stderr, "mlmon: %s\n", line);
}

void log_line(int priority, const char *format, ...)
{
    if (priority == LOG_DEBUG && !log_is_debugging())
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(priority, format, arguments);
    va_end(arguments);
}

int log_failure(int error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    errno = abs(error);
    write_line(LOG_ERR, format, arguments);
    va_end(arguments);
    return -abs(error);
}
