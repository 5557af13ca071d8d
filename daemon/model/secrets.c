#include "model/secrets.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define MASK "***"
#define SHORTEST_TOKEN 20

/* By how a name ends, so that --max-tokens and --tokenizer are left alone. */
static bool is_secret_name(const char *name, size_t length)
{
    AUTO_FREE char *letters = alloc_zeroed(length + 1, 1);
    for (size_t i = 0, kept = 0; i < length; i++)
        if (isalnum((unsigned char)name[i]))
            letters[kept++] = (char)tolower((unsigned char)name[i]);
    return string_matches(
        letters, "*token|*secret|*password|*passwd|*passphrase|pass|pwd|*apikey|*accesskey|"
                 "*secretkey|*privatekey|*authkey|*wandbkey|*credential|*credentials|auth|"
                 "sig|*signature|bearer");
}

static bool is_token(const char *text, size_t length)
{
    AUTO_FREE char *word = string_copy_n(text, length);
    return length >= SHORTEST_TOKEN &&
           string_matches(word, "hf_*|sk-*|gh[opsu]_*|github_pat_*|xox?-*") &&
           !strpbrk(word, "./=") && strlen(word) - strspn(word, "abcdefghijklmnopqrstuvwxyz_-") > 0;
}

/* Keys in base64 have slashes, which people do not escape. A port would be all digits. */
static bool has_slash_in_password(const char *text)
{
    const char *colon = text + strcspn(text, ":/@[ ");
    return *colon == ':' && colon[1 + strcspn(colon + 1, "/@ ")] == '/' &&
           colon[1 + strspn(colon + 1, "0123456789")] != '/';
}

/* "://user:password@" or "://token@" */
static size_t add_authority(struct text *masked, const char *text)
{
    size_t length = strcspn(text, has_slash_in_password(text) ? " " : "/ ");
    while (length && text[length - 1] != '@')
        length--;
    const char *colon = memchr(text, ':', length);
    if (!colon && length <= SHORTEST_TOKEN)
        return 0;
    text_append(masked, text, colon ? colon + 1 - text : 0);
    text_add(masked, MASK "@");
    return length;
}

static size_t value_length(const char *value, const char *ends)
{
    const char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    return closing ? (size_t)(closing + 1 - value) : strcspn(value, ends);
}

char *secrets_mask(const char *command)
{
    struct text masked = {0};
    bool is_in_query = false;
    for (const char *at = command; at && *at;) {
        const size_t length = strcspn(at, " =?&:,\"'");
        const char separator = at[length];
        const bool is_flag = at[0] == '-' || strncasecmp(at, "bearer ", strlen("bearer ")) == 0;
        const bool has_value = separator == '=' || (separator == ' ' && is_flag &&
                                                    !string_starts_with(at + length + 1, "--"));
        if (is_token(at, length))
            text_add(&masked, MASK);
        else
            text_append(&masked, at, length);
        text_append(&masked, at + length, separator != '\0');
        const bool hides_value = has_value && is_secret_name(at, length);
        at += length + (separator != '\0');
        is_in_query = separator == '?' || (is_in_query && separator != ' ');
        if (hides_value) {
            text_add(&masked, MASK);
            at += value_length(at, is_in_query ? " &" : " ");
        } else if (separator == ':' && string_starts_with(at, "//")) {
            text_add(&masked, "//");
            at += strlen("//");
            at += add_authority(&masked, at);
        }
    }
    return text_take(&masked);
}
