/* A configuration file, and after a line of dashes the text of any rules file that it names. */
#include <grp.h>
#include <pwd.h>

#include "base/clock.h"
#include "config/config_files.h"
#include "config/ini_file.h"
#include "fuzz.h"

#define PATH "/etc/mlmon.conf"
#define DIVIDER "\n---\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The linker puts these in place of the real ones, so that a random name reaches no file, device
 * or directory server. */
__typeof__(ini_read_file) __wrap_ini_read_file;
__typeof__(access) __wrap_access;
__typeof__(getpwnam_r) __wrap_getpwnam_r;
__typeof__(getgrnam_r) __wrap_getgrnam_r;

static const char *rules_text;

char *__wrap_ini_read_file(UNUSED const char *path, struct text *text)
{
    text_add(text, rules_text);
    return NULL;
}

int __wrap_access(const char *path, UNUSED int mode)
{
    return string_equals(path, "/my hook") ? 0 : -1;
}

int __wrap_getpwnam_r(const char *name, struct passwd *user, UNUSED char *buffer,
                      UNUSED size_t size, struct passwd **found)
{
    *user = (struct passwd){.pw_uid = 1000};
    *found = string_equals(name, "trainer") ? user : NULL;
    return 0;
}

int __wrap_getgrnam_r(const char *name, struct group *group, UNUSED char *buffer,
                      UNUSED size_t size, struct group **found)
{
    *group = (struct group){.gr_gid = 4};
    *found = string_equals(name, "adm") ? group : NULL;
    return 0;
}

static void describe(struct text *text, const struct config *config)
{
    text_format(text, "%lu %lu %d%d%d%d%d %u %s", config->hang_after, config->hook_timeout,
                config->watch_hangs, config->watch_crashes, config->watch_loads,
                config->watch_kernel_log, config->quote_stderr, config->admin_group,
                string_or(config->metrics_path, ""));
    VEC_FOREACH(word, &config->hooks[HOOK_ON_INCIDENT].command)
        text_format(text, "\n%s", *word);
    VEC_FOREACH(selector, &config->selectors)
        text_format(text, "\n%s %u", string_or(selector->pattern, ""), selector->first_uid);
    VEC_FOREACH(rule, &config->rules.list) {
        REQUIRE(rule->has_role && rule->in.count + rule->under.count);
        text_format(text, "\n%s %d %s", rule->name, rule->role, string_or(rule->why, ""));
    }
}

/* The error, or else what was set. */
static char *outcome_of(const char *text)
{
    AUTO(config_clear) struct config config = {.hang_after = MINUTE};
    char *error = config_parse(&config, PATH, text, true);
    if (error) {
        REQUIRE(string_matches(error, PATH ":[1-9]*: ?*") && !strchr(error, '\n'));
        return error;
    }
    REQUIRE(config.hang_after >= SECOND);
    REQUIRE(config.selectors.count <= MAX_SELECTORS && config.rules.list.count <= MAX_RULES);
    struct text description = {0};
    describe(&description, &config);
    return text_take(&description);
}

static char *as_saved_on_windows(const char *text)
{
    struct text saved = {0};
    text_add(&saved, BYTE_ORDER_MARK);
    for (const char *at = text; *at; at++) {
        if (*at == '\n' && (at == text || at[-1] != '\r'))
            text_add(&saved, "\r");
        text_append(&saved, at, 1);
    }
    return text_take(&saved);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = input_string(data, size);
    char *divider = strstr(text, DIVIDER);
    rules_text = divider ? divider + strlen(DIVIDER) : "";
    if (divider)
        *divider = '\0';
    AUTO_FREE char *outcome = outcome_of(text);
    if (size + strlen(BYTE_ORDER_MARK) > MAX_INI_LINE)
        return 0;

    AUTO_FREE char *windows_text = as_saved_on_windows(text);
    AUTO_FREE char *windows_rules = as_saved_on_windows(rules_text);
    rules_text = windows_rules;
    AUTO_FREE char *windows_outcome = outcome_of(windows_text);
    REQUIRE(string_equals(outcome, windows_outcome));
    return 0;
}
