/* The verbs, and what they share. */
#pragma once

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"
#include "model/schema.h"

#define EXIT_USAGE 2

/* Each gets its own name as argv[0] and returns the exit status. */
int verb_daemon(int argc, char **argv);
int verb_run(int argc, char **argv);
int verb_list(int argc, char **argv);
int verb_show(int argc, char **argv);
int verb_job(int argc, char **argv);
int verb_dump(int argc, char **argv);
int verb_profile(int argc, char **argv);
int verb_doctor(int argc, char **argv);
int verb_top(int argc, char **argv);
int verb_trace(int argc, char **argv);
int verb_trace_futex(int argc, char **argv); /* argv[0] is "trace" */

/* getopt_long, but a bad option is explained in one line before '?' is returned. */
int cli_next_option(int argc, char **argv, const char *letters, const struct option *options);

/* Logs one line that ends by pointing to the verb's --help, and returns EXIT_USAGE. */
int cli_usage_error(const char *verb, const char *format, ...) PRINTF_LIKE(2, 3);

/* These explain a bad value themselves, and then return false. */
bool cli_parse_duration(const char *verb, const char *flag, const char *text, uint64_t *duration);
bool cli_parse_number(const char *verb, const char *what, const char *text, uint32_t *number);

/* Only on a terminal, and never with NO_COLOR or TERM=dumb. */
bool cli_wants_colour(int fd);

/* Writes to stdout and returns the exit status, explaining a failed write. */
int cli_print(const char *text);
int cli_print_json(const struct schema *schema, const void *value);

/* Logs why a request to the service failed, and returns `error`. */
int cli_explain_service_error(int error, const char *refusal);
