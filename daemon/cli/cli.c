#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/duration.h"
#include "base/log.h"
#include "sys/io.h"

static size_t count_options_starting(const struct option *options, const char *name, size_t length)
{
    size_t count = 0;
    for (; options->name; options++)
        count += strncmp(options->name, name, length) == 0;
    return count;
}

static void explain_long_option(const char *verb, const char *word, const struct option *options)
{
    const int length = (int)strcspn(word, "=");
    if (optopt)
        cli_usage_error(verb, "%.*s takes no value", length, word);
    else if (count_options_starting(options, word + 2, length - 2) > 1)
        cli_usage_error(verb, "%.*s is the start of several options", length, word);
    else
        cli_usage_error(verb, "unknown option %.*s", length, word);
}

int cli_next_option(int argc, char **argv, const char *letters, const struct option *options)
{
    /* A colon, after any '+', silences getopt and sets a missing value apart. */
    const int mode = (int)strspn(letters, "+-");
    AUTO_FREE char *quiet = string_format("%.*s:%s", mode, letters, letters + mode);
    const int start = MAX(optind, 1);
    const int option = getopt_long(argc, argv, quiet, options, NULL);
    if (option != '?' && option != ':')
        return option;

    /* Within a bundle such as -xr, getopt has not moved past the word yet. */
    const char *word = argv[optind - 1];
    if (option == ':')
        cli_usage_error(argv[0], "%s needs a value", word);
    else if (optind > start && string_starts_with(word, "--"))
        explain_long_option(argv[0], word, options);
    else
        cli_usage_error(argv[0], "unknown option -%c", optopt);
    return '?';
}

int cli_usage_error(const char *verb, const char *format, ...)
{
    char problem[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof(problem), format, arguments);
    va_end(arguments);
    log_error("%s; see 'mlmon %s%s--help'", problem, string_or(verb, ""), verb && *verb ? " " : "");
    return EXIT_USAGE;
}

bool cli_parse_duration(const char *verb, const char *flag, const char *text, uint64_t *duration)
{
    AUTO_FREE char *problem = duration_explain(text, duration);
    if (problem)
        cli_usage_error(verb, "%s: %s", flag, problem);
    return !problem;
}

bool cli_parse_number(const char *verb, const char *what, const char *text, uint32_t *number)
{
    char *end;
    const unsigned long long value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end) {
        cli_usage_error(verb, "%s must be a whole number, not '%s'", what, text);
        return false;
    }
    if (value > UINT32_MAX) {
        cli_usage_error(verb, "%s is too large: %s", what, text);
        return false;
    }
    *number = value;
    return true;
}

bool cli_wants_colour(int fd)
{
    return isatty(fd) && !*string_or(getenv("NO_COLOR"), "") &&
           !string_equals(getenv("TERM"), "dumb");
}

int cli_print(const char *text)
{
    const int result = text ? io_write_all(STDOUT_FILENO, text, strlen(text)) : 0;
    /* A reader that has seen enough, as `head` does, needs no explanation. */
    if (result < 0 && result != -EPIPE)
        log_failure(result, "cannot write the output: %m");
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int cli_print_json(const struct schema *schema, const void *value)
{
    AUTO_FREE char *json = schema_to_text(schema, value);
    AUTO_FREE char *line = string_format("%s\n", json);
    return cli_print(line);
}

int cli_explain_service_error(int error, const char *refusal)
{
    if (refusal)
        return log_failure(error, "%s", refusal);
    if (error == -ENOENT)
        return log_failure(
            error, "the service is not running: ask root to start 'mlmon daemon', or use sudo");
    return log_failure(error, "no answer from the service: %m");
}
