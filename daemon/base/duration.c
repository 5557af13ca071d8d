#include "base/duration.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

/* As systemd counts them. */
#define YEAR (DAY * 36525 / 100)
#define MONTH (YEAR / 12)

static const struct {
    const char *spellings;
    uint64_t size;
} systemd_units[] = {
    {"y|year|years", YEAR},
    {"month|months", MONTH},
    {"w|week|weeks", 7 * DAY},
    {"us|usec", 1},
};

static const struct {
    const char *symbol, *spellings;
    uint64_t size;
} units[] = {
    {"d", "d|day|days", DAY},
    {"h", "h|hr|hrs|hour|hours", HOUR},
    {"m", "m|min|mins|minute|minutes", MINUTE},
    {"s", "s|sec|secs|second|seconds", SECOND},
    {"ms", "ms|msec|millisecond|milliseconds", MILLISECOND},
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Not strtod: that also takes signs, exponents, "inf" and the locale's decimal comma. */
static bool read_number(const char **text, double *number)
{
    bool has_digit = false;
    for (*number = 0; isdigit((unsigned char)**text); (*text)++, has_digit = true)
        *number = *number * 10 + (**text - '0');
    if (**text != '.')
        return has_digit;
    double place = 1;
    for ((*text)++; isdigit((unsigned char)**text); (*text)++, has_digit = true)
        *number += (**text - '0') * (place /= 10);
    return has_digit;
}

/* Returns 0 for an unknown unit. */
static uint64_t read_unit(const char **text, bool as_systemd)
{
    if (as_systemd && **text == 'M' && !isalpha((unsigned char)(*text)[1])) {
        (*text)++;
        return MONTH;
    }
    char name[16] = "";
    for (size_t i = 0; isalpha((unsigned char)**text) && i < sizeof(name) - 1; i++)
        name[i] = (char)tolower((unsigned char)*(*text)++);
    if (!name[0])
        return **text ? 0 : SECOND;
    ARRAY_FOREACH(unit, units)
        if (string_matches(name, unit->spellings))
            return unit->size;
    ARRAY_FOREACH(unit, systemd_units)
        if (as_systemd && string_matches(name, unit->spellings))
            return unit->size;
    return 0;
}

static int parse(const char *text, bool as_systemd, uint64_t longest, uint64_t *duration)
{
    double total = 0;
    text = skip_spaces(text);
    do {
        double number;
        if (!read_number(&text, &number))
            return -EINVAL;
        text = skip_spaces(text);
        const uint64_t unit = read_unit(&text, as_systemd);
        if (!unit)
            return -EINVAL;
        total += number * (double)unit;
        text = skip_spaces(text);
    } while (*text);
    if (total > (double)longest)
        return -ERANGE;
    *duration = (uint64_t)total + (total - (double)(uint64_t)total >= 0.5);
    return 0;
}

int duration_parse(const char *text, uint64_t *duration)
{
    return parse(text, false, 3650 * DAY, duration);
}

int duration_parse_as_systemd(const char *text, uint64_t *duration)
{
    return parse(text, true, 10000 * YEAR, duration);
}

char *duration_explain(const char *text, uint64_t *duration)
{
    const int result = duration_parse(text, duration);
    if (result == -ERANGE)
        return string_format("'%s' is longer than ten years", text);
    return result ? string_format("'%s' is not a duration such as 90s, 5m or 1h30m", text) : NULL;
}

struct duration_text duration_format(uint64_t duration)
{
    size_t i = 0;
    while (i + 1 < ARRAY_SIZE(units) && duration < units[i].size)
        i++;
    struct duration_text result;
    const int length = snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s",
                                duration / units[i].size, units[i].symbol);
    const uint64_t rest = units[i].size > SECOND ? duration % units[i].size / units[i + 1].size : 0;
    if (rest)
        snprintf(result.text + length, sizeof(result.text) - length, "%" PRIu64 "%s", rest,
                 units[i + 1].symbol);
    return result;
}
