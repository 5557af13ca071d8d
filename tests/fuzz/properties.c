#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#include "fuzz.h"

bool is_plain_text(const char *string)
{
    static locale_t utf8;
    utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    REQUIRE(utf8);
    const locale_t before = uselocale(utf8);
    const char *rest = string_or(string, "");
    AUTO_FREE wchar_t *wide = alloc_zeroed(strlen(rest) + 1, sizeof(*wide));
    bool is_plain = mbstowcs(wide, rest, strlen(rest)) != (size_t)-1;
    for (const wchar_t *at = wide; is_plain && *at; at++)
        is_plain = *at == L'\n' || !iswcntrl(*at);
    uselocale(before);
    return is_plain;
}

bool survives_json(const struct schema *schema, const void *object)
{
    AUTO_FREE char *json = schema_to_text(schema, object);
    AUTO_FREE void *copy = alloc_zeroed(1, schema->size);
    if (schema_from_text(schema, json, strlen(json), copy) < 0)
        return false;
    AUTO_FREE char *again = schema_to_text(schema, copy);
    schema_clear(schema, copy);
    return is_plain_line(json) && string_equals(json, again);
}
