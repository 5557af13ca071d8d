/* Points in time as people write them. */
#pragma once

#include <stdint.h>

/* Reads "2026-12-25 10:00", "10:00", "today", "yesterday", "now", "-1h", "1h ago", "90m" and
 * "@1798192800". Dates are local unless "UTC" or "Z" follows. Returns -EINVAL. */
int moment_parse(const char *text, uint64_t now_us, uint64_t *moment_us);
