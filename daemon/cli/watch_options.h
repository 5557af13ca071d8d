/* The options that `mlmon daemon` and `mlmon run` share. */
#pragma once

#include "cli/cli.h"
#include "service/service.h"

#define WATCH_OPTIONS_HELP                                                                         \
    "      --hang-after TIME  look at a thread that has stalled for this long (60s);\n"            \
    "                         a lock cycle is reported within seconds anyway\n"                    \
    "      --no-dlopen        do not probe dlopen; reports then do not name loads\n"               \
    "      --no-stderr        do not quote a crashed job's stderr\n"                               \
    "      --rules FILE       add to what is known of libraries; may be repeated\n"                \
    "      --json             write incidents to stderr as JSON, one a line\n"                     \
    "  -h, --help             show this help\n"

/* Reads the options up to the first other word. Returns -1 to go on, or else an exit status.
 * `rules` must outlive the options. */
int watch_options_parse(int argc, char **argv, const char *help, struct service_options *options,
                        struct rules *rules);
