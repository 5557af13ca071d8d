#include "cli/moment.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/duration.h"
#include "base/text.h"

/* Past the year 9999, and far from overflowing as microseconds. */
#define MAX_EPOCH_SECONDS (1ULL << 38)
#define ZONE_FOLDER "/usr/share/zoneinfo"
#define NO_WEEKDAY (-1)

static char *trimmed(const char *text)
{
    char *copy = string_copy(text + strspn(text, " \t"));
    for (size_t end = strlen(copy); end > 0 && isspace((unsigned char)copy[end - 1]);)
        copy[--end] = '\0';
    return copy;
}

/* Each read_ function returns what follows, which is `text` itself if its part is not there. */
static const char *read_fraction(const char *text, uint64_t *fraction_us)
{
    if (text[0] != '.' || !isdigit((unsigned char)text[1]))
        return text;
    uint64_t place = SECOND;
    for (text++; isdigit((unsigned char)*text); text++)
        *fraction_us += (*text - '0') * (place /= 10);
    return text;
}

static const char *read_weekday(const char *text, int *weekday)
{
    struct tm parsed = {0};
    const char *rest = strptime(text, "%a", &parsed);
    if (!rest || *rest != ' ')
        return text;
    *weekday = parsed.tm_wday;
    return rest + strspn(rest, " ");
}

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
    const bool is_short = string_matches(text, "[0-9][0-9]-*");
    const char *rest = strptime(text, is_short ? "%y-%m-%d" : "%Y-%m-%d", &date);
    const int written_day = date.tm_mday;
    /* timegm would turn 30 February into March. */
    if (!rest || timegm(&date) < 0 || date.tm_mday != written_day)
        return text;
    *day = date;
    return rest + (rest[0] == 't' && isdigit((unsigned char)rest[1]));
}

static const char *read_time(const char *text, struct tm *day, uint64_t *fraction_us)
{
    static const char *const formats[] = {" %H:%M:%S", " %H:%M"};
    ARRAY_FOREACH(format, formats) {
        struct tm parsed = *day;
        const char *rest = strptime(text, *format, &parsed);
        if (rest) {
            *day = parsed;
            return format == formats ? read_fraction(rest, fraction_us) : rest;
        }
    }
    return text;
}

/* In the zone that TZ names. `is_summer` is as tm_isdst. */
static bool parse_calendar(const char *text, int is_summer, uint64_t now_us, uint64_t *moment_us)
{
    const time_t now = now_us / SECOND;
    struct tm when = {0};
    localtime_r(&now, &when);
    when.tm_hour = when.tm_min = when.tm_sec = 0;
    int weekday = NO_WEEKDAY;
    uint64_t fraction_us = 0;
    const char *start = read_weekday(text, &weekday);
    const char *rest = read_time(read_day(start, &when), &when, &fraction_us);
    when.tm_isdst = is_summer;
    const time_t seconds = mktime(&when);
    *moment_us = MAX(seconds, 0) * SECOND + fraction_us;
    return rest != start && !*rest && (weekday == NO_WEEKDAY || weekday == when.tm_wday);
}

/* The value of TZ for a zone as it was typed, or NULL. */
static char *zone_setting(const char *typed)
{
    struct tm offset = {0};
    const char *rest = strchr("+-", *typed) ? strptime(typed, "%z", &offset) : NULL;
    /* TZ counts westwards. */
    if (rest && !*rest)
        return string_format("UTC%c%ld:%02ld", offset.tm_gmtoff > 0 ? '-' : '+',
                             labs(offset.tm_gmtoff) / 3600, labs(offset.tm_gmtoff) / 60 % 60);
    if (strcasecmp(typed, "utc") == 0 || strcasecmp(typed, "z") == 0)
        return string_copy("UTC0");
    AUTO_FREE char *path = string_format(ZONE_FOLDER "/%s", typed);
    const bool is_known = isupper((unsigned char)*typed) && !strchr(typed, '.') &&
                          access(path, R_OK) == 0 && access(path, X_OK) < 0;
    return is_known ? string_format(":%s", typed) : NULL;
}

static void set_zone(const char *setting)
{
    if (setting)
        setenv("TZ", setting, true);
    else
        unsetenv("TZ");
    tzset();
}

static bool parse_in_zone(const char *text, const char *zone, uint64_t now_us, uint64_t *moment_us)
{
    for (int is_summer = 0; is_summer < 2; is_summer++)
        if (strcasecmp(zone, tzname[is_summer]) == 0)
            return parse_calendar(text, is_summer, now_us, moment_us);
    AUTO_FREE char *setting = zone_setting(zone);
    AUTO_FREE char *own = string_copy(getenv("TZ"));
    if (!setting)
        return false;
    set_zone(setting);
    const bool is_good = parse_calendar(text, -1, now_us, moment_us);
    set_zone(own);
    return is_good;
}

/* A zone is the last word, or follows the time of day directly. */
static bool parse_with_zone(const char *typed, uint64_t now_us, uint64_t *moment_us)
{
    const char *colon = strchr(typed, ':'), *space = strrchr(typed, ' ');
    const char *end = colon && (!space || space < colon) ? strpbrk(colon, "+-Zz") : space;
    if (!end)
        return false;
    AUTO_FREE char *start = string_copy_n(typed, end - typed);
    AUTO_FREE char *lower = string_lower(start);
    return parse_in_zone(lower, end + (*end == ' '), now_us, moment_us);
}

static bool parse_epoch(const char *text, uint64_t *moment_us)
{
    if (text[0] != '@' || !isdigit((unsigned char)text[1]))
        return false;
    char *end;
    const unsigned long long seconds = strtoull(text + 1, &end, 10);
    *moment_us = seconds * SECOND;
    return !*read_fraction(end, moment_us) && seconds < MAX_EPOCH_SECONDS;
}

static bool parse_relative(const char *typed, const char *lower, uint64_t now_us,
                           uint64_t *moment_us)
{
    const bool has_sign = *typed == '+' || *typed == '-';
    const char *word = *typed != '+' && string_ends_with(lower, " ago") ? " ago"
                       : !has_sign && string_ends_with(lower, " left")  ? " left"
                                                                        : "";
    const bool is_future = *typed == '+' || string_equals(word, " left");
    AUTO_FREE char *span = string_copy_n(typed + has_sign, strlen(typed) - has_sign - strlen(word));
    uint64_t duration;
    /* A bare number could as well be a year or an epoch. */
    if ((!has_sign && !*word && !string_matches(span, "*[a-zA-Z]")) ||
        duration_parse_as_systemd(span, &duration) < 0)
        return false;
    *moment_us = is_future ? now_us + duration : now_us - MIN(now_us, duration);
    return true;
}

int moment_parse(const char *text, uint64_t now_us, uint64_t *moment_us)
{
    AUTO_FREE char *typed = trimmed(text);
    AUTO_FREE char *lower = string_lower(typed);
    uint64_t moment = string_equals(lower, "now") ? now_us : 0;
    tzset();
    if (!string_matches(lower, "now|epoch") && !parse_epoch(lower, &moment) &&
        !parse_calendar(lower, -1, now_us, &moment) && !parse_with_zone(typed, now_us, &moment) &&
        !parse_relative(typed, lower, now_us, &moment))
        return -EINVAL;
    *moment_us = moment;
    return 0;
}
