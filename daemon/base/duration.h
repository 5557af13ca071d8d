/* Durations as people write them. */
#pragma once

#include "base/clock.h"

/* Reads "90", "90s", "1.5 min", "2M", "1h30m". Returns -EINVAL, or -ERANGE past ten years. */
int duration_parse(const char *text, uint64_t *duration);
/* The same, but returns NULL or what is wrong. */
char *duration_explain(const char *text, uint64_t *duration);
/* With weeks, months and years too. Here a capital M is a month. */
int duration_parse_as_systemd(const char *text, uint64_t *duration);

struct duration_text {
    char text[32];
};

/* The two largest units: "250ms", "12s", "4m12s", "3d2h". */
struct duration_text duration_format(uint64_t duration);
