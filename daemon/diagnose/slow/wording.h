/* Words for the uses of time. */
#pragma once

#include "base/text.h"
#include "model/timeline.h"

struct use_words {
    const char *cause;
    const char *noun;  /* "input" */
    const char *doing; /* before a place: "waiting for input in" */
    const char *next;
};

extern const struct use_words use_words[USE_COUNT];

unsigned percent_of(double share);

/* "waiting for input in main (train.py:9)". The path may be NULL. */
void tell_use(struct text *text, enum time_use use, const char *path);

/* "62% its own code, 38% input" */
void tell_shares(struct text *text, const struct slice *slice);

struct step_text {
    char text[32];
};

/* To three digits: "1.25s", "101ms". */
struct step_text step_label(uint64_t step_us);
