#include "config/config.h"

#include <stddef.h>

#include "base/alloc.h"
#include "base/duration.h"
#include "config/hook_command.h"
#include "config/ini_file.h"
#include "model/observation.h"
#include "sys/accounts.h"

#define DEFAULT_HANG_AFTER (60 * SECOND)
#define SHORTEST_HANG_AFTER SECOND
#define DEFAULT_HOOK_TIMEOUT (30 * SECOND)
#define DEFAULT_LASTING_HANG_AFTER (15 * MINUTE)
#define CGROUP_MOUNT "/sys/fs/cgroup"

struct key {
    const char *name;
    /* Returns NULL, or what is wrong with the value. */
    char *(*set)(struct config *config, const struct key *key, const struct setting *setting);
    bool is_for_daemon;
    size_t offset;     /* of a duration, a switch or a hook */
    uint64_t shortest; /* of a duration */
    struct selector selector;
};

static char *set_duration(struct config *config, const struct key *key,
                          const struct setting *setting)
{
    uint64_t *duration = (uint64_t *)((char *)config + key->offset);
    char *problem = duration_explain(setting->value, duration);
    if (!problem && *duration < key->shortest)
        return string_format("'%s' is less than %s", setting->value,
                             duration_format(key->shortest).text);
    return problem;
}

static char *set_switch(struct config *config, const struct key *key, const struct setting *setting)
{
    AUTO_FREE char *word = string_lower(setting->value);
    const bool is_on = string_matches(word, "yes|y|on|true|1|enable|enabled");
    if (!is_on && !string_matches(word, "no|n|off|false|0|disable|disabled"))
        return string_format("'%s' is neither yes nor no", setting->value);
    *(bool *)((char *)config + key->offset) = is_on;
    return NULL;
}

static char *set_stall_after(struct config *config, const struct key *key,
                             const struct setting *setting)
{
    AUTO_FREE char *word = string_lower(setting->value);
    config->stall_after = 0;
    config->is_stall_after_off = string_matches(word, "off|no|never|false|disable|disabled");
    if (config->is_stall_after_off || !*word)
        return NULL;
    AUTO_FREE char *problem = set_duration(config, key, setting);
    return problem ? string_format("%s; 'off' switches it off", problem) : NULL;
}

uint64_t config_stall_after(const struct config *config)
{
    if (config->is_stall_after_off)
        return 0;
    return config->stall_after ? MAX(config->stall_after, config->hang_after)
                               : STALL_AFTER_IN_HANG_AFTERS * config->hang_after;
}

static char *path_from(const struct setting *setting, const char *path)
{
    return setting->folder && *path != '/' ? string_format("%s/%s", setting->folder, path)
                                           : string_copy(path);
}

static char *add_rules(struct config *config, UNUSED const struct key *key,
                       const struct setting *setting)
{
    AUTO(string_list_clear) string_list names = {0};
    if (setting->folder)
        ini_split(setting->value, &names);
    else
        VEC_PUSH(&names, string_copy(setting->value));
    if (!names.count) {
        rules_clear(&config->rules);
        rules_add_builtin(&config->rules);
    }
    VEC_FOREACH(name, &names) {
        AUTO_FREE char *path = path_from(setting, *name);
        AUTO_TEXT struct text text = {0};
        char *unreadable = ini_read_file(path, &text);
        if (unreadable)
            return unreadable;
        AUTO_FREE char *problem = rules_parse(&config->rules, text.data);
        if (problem)
            return string_format("%s:%s", path, problem);
    }
    return NULL;
}

/* "/sys/fs/cgroup/a/b/" is "/a/b". */
static char *cgroup_pattern(const char *typed)
{
    if (string_matches(typed, CGROUP_MOUNT "|" CGROUP_MOUNT "/*"))
        typed += strlen(CGROUP_MOUNT);
    size_t length = strlen(typed);
    while (length && typed[length - 1] == '/')
        length--;
    return length ? string_copy_n(typed, length) : string_copy("*");
}

static void forget_selectors(selector_list *selectors, const struct selector *like)
{
    for (size_t i = selectors->count; i-- > 0;) {
        const struct selector *each = &selectors->items[i];
        if (!like || (each->selection == like->selection && each->kind == like->kind)) {
            free(each->pattern);
            VEC_REMOVE(selectors, i);
        }
    }
}

/* "alice bob" is two users, unless a directory has one of that name. */
static char *add_users(selector_list *selectors, struct selector selector, const char *names)
{
    if (accounts_find_users(names, &selector.first_uid, &selector.last_uid)) {
        VEC_PUSH(selectors, selector);
        return NULL;
    }
    AUTO_FREE char *words = string_copy(names);
    for (char *rest = words, *name; (name = strtok_r(rest, " \t", &rest));) {
        if (!accounts_find_users(name, &selector.first_uid, &selector.last_uid))
            return string_format("there is no user '%s'", name);
        VEC_PUSH(selectors, selector);
    }
    return NULL;
}

static char *add_selectors(struct config *config, const struct key *key,
                           const struct setting *setting)
{
    AUTO(string_list_clear) string_list items = {0};
    ini_split(setting->value, &items);
    if (!items.count)
        forget_selectors(&config->selectors, &key->selector);
    VEC_FOREACH(item, &items) {
        struct selector selector = key->selector;
        if (selector.kind == SELECT_USER) {
            char *problem = add_users(&config->selectors, selector, *item);
            if (problem)
                return problem;
        } else if (strpbrk(*item, " \t")) {
            /* A command line, or a list without commas, would match nothing and not say so. */
            return string_format("'%s' is not one name: use commas for a list, and ? for a space",
                                 *item);
        } else {
            selector.pattern = selector.kind == SELECT_CGROUP ? cgroup_pattern(*item) : TAKE(*item);
            VEC_PUSH(&config->selectors, selector);
        }
        if (config->selectors.count > MAX_SELECTORS)
            return string_format("there are more than %d things to watch or ignore", MAX_SELECTORS);
    }
    return NULL;
}

static char *set_admin_group(struct config *config, UNUSED const struct key *key,
                             const struct setting *setting)
{
    config->has_admin_group = *setting->value;
    if (config->has_admin_group && !accounts_find_group(setting->value, &config->admin_group))
        return string_format("there is no group '%s'", setting->value);
    return NULL;
}

static char *set_metrics_path(struct config *config, UNUSED const struct key *key,
                              const struct setting *setting)
{
    string_replace(&config->metrics_origin, string_copy(setting->origin));
    string_replace(&config->metrics_path,
                   *setting->value ? path_from(setting, setting->value) : NULL);
    return NULL;
}

static char *set_hook(struct config *config, const struct key *key, const struct setting *setting)
{
    struct hook_setting *hook = (struct hook_setting *)((char *)config + key->offset);
    string_list *command = &hook->command;
    string_list_clear(command);
    string_replace(&hook->origin, string_copy(setting->origin));
    /* The quotes around a path with a space have gone with those of the value. */
    AUTO_FREE char *whole = path_from(setting, setting->value);
    if (strchr(setting->value, '/') && access(whole, F_OK) == 0)
        VEC_PUSH(command, string_copy(setting->value));
    else if (!hook_command_split(setting->value, command))
        return string_copy("a quote is not closed");
    if (command->count && strchr(command->items[0], '/'))
        string_replace(&command->items[0], path_from(setting, command->items[0]));
    return NULL;
}

#define AT(member) offsetof(struct config, member)

static const struct key keys[] = {
    {"hang-after", set_duration, false, AT(hang_after), SHORTEST_HANG_AFTER},
    {"stall-after", set_stall_after, false, AT(stall_after), SHORTEST_HANG_AFTER},
    {"hangs", set_switch, true, AT(watch_hangs)},
    {"crashes", set_switch, true, AT(watch_crashes)},
    {"exceptions", set_switch, false, AT(watch_exceptions)},
    {"exception-messages", set_switch, false, AT(quote_exceptions)},
    {"exits", set_switch, false, AT(watch_exits)},
    {"dlopen", set_switch, false, AT(watch_loads)},
    {"kernel-log", set_switch, true, AT(watch_kernel_log)},
    {"sampling", set_switch, false, AT(sample_jobs)},
    {"stderr", set_switch, false, AT(quote_stderr)},
    {"watch-command", add_selectors, true, .selector = {SELECTION_WATCH, SELECT_COMMAND}},
    {"watch-user", add_selectors, true, .selector = {SELECTION_WATCH, SELECT_USER}},
    {"watch-cgroup", add_selectors, true, .selector = {SELECTION_WATCH, SELECT_CGROUP}},
    {"ignore-command", add_selectors, true, .selector = {SELECTION_IGNORE, SELECT_COMMAND}},
    {"ignore-user", add_selectors, true, .selector = {SELECTION_IGNORE, SELECT_USER}},
    {"ignore-cgroup", add_selectors, true, .selector = {SELECTION_IGNORE, SELECT_CGROUP}},
    {"rules", add_rules, false},
    {"admin-group", set_admin_group, true},
    {"metrics-file", set_metrics_path, true},
    {"on-incident", set_hook, true, AT(hooks[HOOK_ON_INCIDENT])},
    {"on-incident-timeout", set_duration, true, AT(hook_timeout), MILLISECOND},
    {"on-lasting-hang", set_hook, true, AT(hooks[HOOK_ON_LASTING_HANG])},
    {"lasting-hang-after", set_duration, true, AT(lasting_hang_after), SECOND},
};

static char *letters_of(const char *text)
{
    char *letters = string_lower(text), *end = letters;
    for (const char *at = letters; *at; at++)
        if (!strchr("-_. \t", *at))
            *end++ = *at;
    *end = '\0';
    return letters;
}

static const struct key *find_key(const char *typed)
{
    AUTO_FREE char *given = letters_of(typed);
    ARRAY_FOREACH(key, keys) {
        AUTO_FREE char *wanted = letters_of(key->name);
        if (string_equals(given, wanted))
            return key;
    }
    return NULL;
}

const char *config_nearest_key(const char *typed)
{
    AUTO_FREE char *given = letters_of(typed);
    const struct key *nearest = keys;
    uint32_t fewest_edits = UINT32_MAX;
    ARRAY_FOREACH(key, keys) {
        AUTO_FREE char *wanted = letters_of(key->name);
        const uint32_t edits = string_count_edits(given, wanted);
        if (edits < fewest_edits) {
            fewest_edits = edits;
            nearest = key;
        }
    }
    return nearest->name;
}

const char *config_find_key(const char *typed)
{
    const struct key *key = find_key(typed);
    return key ? key->name : NULL;
}

bool config_key_is_for_daemon(const char *name)
{
    const struct key *key = find_key(name);
    return key && key->is_for_daemon;
}

char *config_set(struct config *config, const struct setting *setting)
{
    const struct key *key = find_key(setting->key);
    return key ? key->set(config, key, setting) : string_copy("there is no such key");
}

void config_set_defaults(struct config *config)
{
    *config = (struct config){
        .hang_after = DEFAULT_HANG_AFTER,
        .watch_hangs = true,
        .watch_crashes = true,
        .watch_exceptions = true,
        .quote_exceptions = true,
        .watch_exits = true,
        .watch_loads = true,
        .watch_kernel_log = true,
        .quote_stderr = true,
        .sample_jobs = true,
        .hook_timeout = DEFAULT_HOOK_TIMEOUT,
        .lasting_hang_after = DEFAULT_LASTING_HANG_AFTER,
    };
    rules_add_builtin(&config->rules);
}

void config_clear(struct config *config)
{
    forget_selectors(&config->selectors, NULL);
    VEC_FREE(&config->selectors);
    rules_clear(&config->rules);
    ARRAY_FOREACH(hook, config->hooks) {
        string_list_clear(&hook->command);
        free(hook->origin);
    }
    string_list_clear(&config->files);
    free(config->metrics_path);
    free(config->metrics_origin);
    *config = (struct config){0};
}
