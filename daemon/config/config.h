/* What an operator can set, in a file or with a flag. docs/configuration.md describes each key. */
#pragma once

#include <sys/types.h>

#include "config/rules_file.h"
#include "config/selection.h"

#define MAX_SELECTORS 256

enum hook_kind {
    HOOK_ON_INCIDENT,
    HOOK_ON_LASTING_HANG,
    HOOK_KINDS,
};

struct hook_setting {
    string_list command; /* empty for no hook */
    char *origin;        /* where it was set, for an error that shows later */
};

struct config {
    uint64_t hang_after;
    uint64_t stall_after; /* 0 unless it is set: see config_stall_after() */
    bool is_stall_after_off;
    bool watch_hangs, watch_crashes, watch_exceptions, watch_exits, watch_loads, watch_kernel_log;
    bool quote_stderr, quote_exceptions;
    bool sample_jobs;
    selector_list selectors;
    struct stack_patterns rules;
    bool has_admin_group;
    gid_t admin_group;  /* its members see what root sees */
    char *metrics_path; /* NULL for no metrics */
    char *metrics_origin;
    struct hook_setting hooks[HOOK_KINDS];
    uint64_t hook_timeout;
    uint64_t lasting_hang_after; /* from the alarm */
    string_list files;           /* that were read */
};

struct setting {
    const char *key, *value;
    const char *origin; /* "FILE:LINE: key" or "--flag" */
    const char *folder; /* where a relative path starts; NULL for the current one */
};

void config_set_defaults(struct config *config);
void config_clear(struct config *config);

/* 0 if it is off. */
uint64_t config_stall_after(const struct config *config);

/* The key that `typed` spells, in any letter case and with any separators, or NULL. */
const char *config_find_key(const char *typed);
const char *config_nearest_key(const char *typed);
/* The others apply to `mlmon run` too. */
bool config_key_is_for_daemon(const char *name);

/* Returns NULL, or what is wrong with the value. It can wait for a file or a directory server. */
char *config_set(struct config *config, const struct setting *setting);
