/* The options that `mlmon daemon` and `mlmon run` share. */
#pragma once

#include "cli/cli.h"
#include "config/config_files.h"
#include "service/service.h"

#define WATCH_OPTIONS_HELP                                                                         \
    "      --config FILE      read this and FILE.d/*.conf, not " CONFIG_PATH ";\n"                 \
    "                         flags win over the files\n"                                          \
    "      --hang-after TIME  report a wait that nothing can end after this (60s);\n"              \
    "                         a lock cycle is reported within seconds anyway\n"                    \
    "      --stall-after TIME report a job that has made no progress for this long,\n"             \
    "                         whatever the cause (5 times hang-after); 'off' for notes\n"          \
    "      --no-dlopen        do not watch dlopen; reports then do not name loads\n"               \
    "      --no-exceptions    do not report uncaught Python exceptions\n"                          \
    "      --no-exits         do not report a job that exits with an error\n"                      \
    "      --no-stderr        do not quote a job's stderr\n"                                       \
    "      --no-sampling      do not sample jobs; there is then no note on a slow one\n"           \
    "      --rules FILE       add to what is known of libraries; may be repeated\n"                \
    "      --json             write incidents to stderr as JSON, one a line\n"                     \
    "  -h, --help             show this help\n"

struct watch_options {
    struct service_options service;
    struct config_source source;
    struct config config;
    bool only_check, ends_on_hang, has_kill_after;
    uint64_t kill_after;
};

/* Reads the options up to the first other word, and the configuration. Returns -1 to go on, or
 * else an exit status. */
int watch_options_parse(int argc, char **argv, const char *help, struct watch_options *options);
void watch_options_clear(struct watch_options *options);
