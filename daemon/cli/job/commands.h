/* Runs other programs side by side, each with a deadline. */
#pragma once

#include <sys/types.h>

#include "base/text.h"
#include "base/vec.h"

struct command {
    string_list words;
    char *host; /* if it asks only one */
    /* Root runs it as this user, who may then read its environment, so it gets next to none. */
    uid_t uid;
    gid_t gid;

    struct text output; /* with its stderr, up to its end or its deadline */
    bool has_succeeded;
};

typedef VEC(struct command) command_list;

/* The words end with NULL. */
__attribute__((sentinel)) void command_add_words(struct command *command, ...);

void commands_run(const command_list *commands, uint64_t timeout);
void commands_clear(command_list *commands);
