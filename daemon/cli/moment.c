#include "cli/moment.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

/* Past the year 9999, and far from overflowing as microseconds. */
#define MAX_EPOCH_SECONDS (1ULL << 38)

static char *trimmed_lower_case(const char *text)
{
    char *copy = string_lower(text + strspn(text, " \t"));
    for (size_t end = strlen(copy); end > 0 && isspace((unsigned char)copy[end - 1]);)
        copy[--end] = '\0';
    return copy;
}

static struct tm start_of_day(uint64_t now_us, bool is_utc)
{
    const time_t now = now_us / SECOND;
    struct tm day = {0};
    (is_utc ? gmtime_r : localtime_r)(&now, &day);
    day.tm_hour = day.tm_min = day.tm_sec = 0;
    day.tm_isdst = -1;
    return day;
}

static bool read_epoch(const char *text, uint64_t *moment_us)
{
    if (text[0] != '@' || !isdigit((unsigned char)text[1]))
        return false;
    char *end;
    const unsigned long long seconds = strtoull(text + 1, &end, 10);
    *moment_us = seconds * SECOND;
    return !*end && seconds < MAX_EPOCH_SECONDS;
}

/* These two return what follows, which is `text` itself if their part is not there. */
static const char *read_day(const char *text, struct tm *day)
{
    static const char *const words[] = {"yesterday", "today", "tomorrow"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (string_starts_with(text, words[i])) {
            day->tm_mday += (int)i - 1;
            return text + strlen(words[i]);
        }
    }
    struct tm date = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    const int written_day = date.tm_mday;
    /* timegm would turn 30 February into March. */
    if (!rest || timegm(&date) < 0 || date.tm_mday != written_day)
        return text;
    *day = date;
    day->tm_isdst = -1;
    return rest + (rest[0] == 't' && isdigit((unsigned char)rest[1]));
}

static const char *read_time(const char *text, struct tm *day)
{
    static const char *const formats[] = {" %H:%M:%S", " %H:%M"};
    ARRAY_FOREACH(format, formats) {
        struct tm parsed = *day;
        const char *rest = strptime(text, *format, &parsed);
        if (rest) {
            *day = parsed;
            return rest;
        }
    }
    return text;
}

static bool read_calendar(const char *text, uint64_t now_us, uint64_t *moment_us)
{
    const bool is_utc = string_matches(text, "*utc|*z");
    struct tm when = start_of_day(now_us, is_utc);
    const char *rest = read_time(read_day(text, &when), &when);
    if (rest == text || (*rest && !string_matches(rest, " utc|z")))
        return false;
    const time_t seconds = is_utc ? timegm(&when) : mktime(&when);
    *moment_us = MAX(seconds, 0) * SECOND;
    return true;
}

static bool read_relative(const char *text, uint64_t now_us, uint64_t *moment_us)
{
    const bool is_future = *text == '+';
    text += is_future || *text == '-';
    const size_t suffix = !is_future && string_ends_with(text, " ago") ? strlen(" ago") : 0;
    AUTO_FREE char *span = string_copy_n(text, strlen(text) - suffix);
    uint64_t duration;
    /* A bare number could as well be a year or an epoch. */
    if (!string_matches(span, "*[a-z]") || duration_parse(span, &duration) < 0)
        return false;
    *moment_us = is_future ? now_us + duration : now_us - MIN(now_us, duration);
    return true;
}

int moment_parse(const char *text, uint64_t now_us, uint64_t *moment_us)
{
    AUTO_FREE char *plain = trimmed_lower_case(text);
    uint64_t moment = now_us;
    if (!string_equals(plain, "now") && !read_epoch(plain, &moment) &&
        !read_calendar(plain, now_us, &moment) && !read_relative(plain, now_us, &moment))
        return -EINVAL;
    *moment_us = moment;
    return 0;
}
