#include "model/survey.h"

#include "base/text.h"

char *survey_to_text(const struct survey *survey)
{
    struct text text = {0};
    for (size_t i = 0; i < sizeof(*survey); i++)
        text_format(&text, "%02x", ((const uint8_t *)survey)[i]);
    return text_take(&text);
}

bool survey_from_text(const char *text, size_t length, struct survey *survey)
{
    if (length != 2 * sizeof(*survey))
        return false;
    for (size_t i = 0; i < sizeof(*survey); i++) {
        const char digits[] = {text[2 * i], text[2 * i + 1], '\0'};
        ((uint8_t *)survey)[i] = strtoul(digits, NULL, 16);
    }
    return true;
}
