#include "cli/job/host_list.h"

#include "base/alloc.h"
#include "base/text.h"

#define MAX_NAME_LENGTH 255
#define MAX_DIGITS 9
#define DIGITS "0123456789"
#define SEPARATORS ", \t\r\n"

/* `start` is the part of the name that has been expanded, and `rest` what follows it. */
static const char *expand(const char *start, const char *rest, string_list *hosts)
{
    const char *open = strchrnul(rest, '[');
    AUTO_FREE char *name = string_format("%s%.*s", start, (int)(open - rest), rest);
    if (strlen(name) > MAX_NAME_LENGTH || ((*name || !*open) && !string_is_plain_word(name)))
        return "a name is too long, or has a character that no host's has";
    if (!*open && hosts->count == MAX_HOSTS)
        return "it has more than 65,536 hosts";
    if (!*open) {
        VEC_PUSH(hosts, TAKE(name));
        return NULL;
    }
    const char *close = strchr(open, ']'), *error = close ? NULL : "a [ has no ]";
    for (const char *at = open; !error && at < close;) {
        const char *first = at + 1, *dash = first + strspn(first, DIGITS);
        const char *last = *dash == '-' ? dash + 1 : first;
        at = last + strspn(last, DIGITS);
        const unsigned long low = strtoul(first, NULL, 10), high = strtoul(last, NULL, 10);
        if (dash == first || at == last || MAX(dash - first, at - last) > MAX_DIGITS ||
            low > high || (*at != ',' && at != close))
            return "brackets take numbers and ranges, as in [01-08,12]";
        for (unsigned long number = low; !error && number <= high; number++) {
            AUTO_FREE char *longer = string_format("%s%0*lu", name, (int)(dash - first), number);
            error = expand(longer, close + 1, hosts);
        }
    }
    return error;
}

const char *host_list_expand(const char *list, string_list *hosts)
{
    const char *error = NULL;
    while (!error && *(list += strspn(list, SEPARATORS))) {
        const char *end = list;
        for (bool is_inside = false; *end && (is_inside || !strchr(SEPARATORS, *end)); end++)
            is_inside = *end == '[' || (is_inside && *end != ']');
        AUTO_FREE char *pattern = string_copy_n(list, end - list);
        error = expand("", pattern, hosts);
        list = end;
    }
    return error ?: hosts->count ? NULL : "it names no host";
}
