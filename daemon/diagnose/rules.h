/* What is known of libraries: the table in builtin.rules, and what operators add to it. */
#pragma once

#include "base/cleanup.h"
#include "model/stack.h"

#define MAX_RULES 512

enum rule_verdict {
    RULE_IDLE,       /* waits here for work, or for a reason of its own */
    RULE_POOL,       /* the same, and does nothing but compute when it is woken */
    RULE_NEVER_IDLE, /* no healthy thread stays blocked here */
    RULE_SHUTDOWN,   /* the same, unless a Python thread can still be woken from outside */
    RULE_SUSPICIOUS, /* worth a note */
    RULE_RESULT,     /* waits for a worker's answer */
    RULE_COLLECTIVE, /* waits for other ranks */
    RULE_RANK,       /* shows that the process is a rank */
    RULE_VERDICT_COUNT,
};

struct rule {
    char *name; /* the cause, if the rule gives one */
    enum rule_verdict verdict;
    bool has_verdict;
    string_list in, under;
    char *why, *next;
    int line;
};

struct rules {
    VEC(struct rule) list; /* the latest file's come first */
};

struct rule_match {
    const struct rule *rule; /* NULL if none of this verdict matches */
    const struct frame *frame;
};

extern const char builtin_rules_text[];

/* Adds the rules of one file. On an error, adds none and returns "LINE: what is wrong". */
char *rules_parse(struct rules *rules, const char *text);
void rules_add_builtin(struct rules *rules);
void rules_clear(struct rules *rules);

/* The first rule of each verdict that matches. An idle or pool rule that comes before a rule for
 * an alarm or a note overrules it. */
void rules_match(const struct rules *rules, const struct stack *stack,
                 struct rule_match matches[RULE_VERDICT_COUNT]);
