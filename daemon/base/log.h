/* One-line messages about mlmon itself. Functions return a negative errno; the caller that knows
 * the remedy logs it, once. */
#pragma once

#include <stdbool.h>
#include <syslog.h>

#include "base/macros.h"

void log_line(int priority, const char *format, ...) PRINTF_LIKE(2, 3);

/* Logs, and returns `error` as a negative errno. %m in the format describes it. */
int log_failure(int error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether MLMON_DEBUG is set in the environment. */
bool log_is_debugging(void);

/* Sends lines to `writer` in place of stderr; NULL undoes it. */
typedef void (*log_writer)(void *context, int priority, const char *line);
void log_redirect(log_writer writer, void *context);

#define log_error(...) log_line(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_line(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_line(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_line(LOG_DEBUG, __VA_ARGS__)
