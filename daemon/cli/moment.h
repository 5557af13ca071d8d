/* Points in time, as systemd.time(7) has them and people write them. */
#pragma once

#include <stdint.h>

/* Reads "2026-12-25 10:00", "Fri 2026-12-25 10:00:30.5 CET", "10:00", "today", "now", "-1h",
 * "1 week ago", "90m" and "@1798192800.5". Dates are local unless a zone follows: "UTC", "Z",
 * "+01:00", "Europe/Berlin" or a local abbreviation. Returns -EINVAL. */
int moment_parse(const char *text, uint64_t now_us, uint64_t *moment_us);
