#include "config/rules_file.h"

#include <ctype.h>

#include "base/alloc.h"
#include "config/ini_file.h"

static const char *const verdict_names[ROLE_COUNT] = {
    "idle",       "pool",     "never-idle", "shutdown",   "suspicious", "result",
    "collective", "rank",     "waiting",    "worker",     "service",    "gpu",
    "device",     "backward", "rendezvous", "helper",     "task",       "message",
    "executor",   "child",    "fork",       "event-loop", "debugger",   "lock",
    "request",    "input",    "program",    "cluster",    "loader"};

__asm__(".pushsection .rodata\n"
        ".globl builtin_rules_text\n"
        "builtin_rules_text: .incbin \"daemon/config/builtin.rules\"\n"
        ".byte 0\n"
        ".popsection");

static char *as_slug(const char *text)
{
    char *slug = ini_unwrap(text, strlen(text));
    for (char *at = slug; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '-';
    return slug;
}

static char *set_verdict(struct stack_pattern *rule, const char *value)
{
    AUTO_FREE char *name = as_slug(value);
    AUTO_TEXT struct text known = {0};
    for (size_t i = 0; i < ROLE_COUNT; i++) {
        if (string_equals(name, verdict_names[i])) {
            rule->role = i;
            rule->has_role = true;
            return NULL;
        }
        text_separate(&known, ", ");
        text_add(&known, verdict_names[i]);
    }
    return string_format("unknown verdict '%s': use one of %s", value, known.data);
}

static char *on_setting(void *context, const struct ini_setting *setting)
{
    struct stack_patterns *added = context;
    const char *key = setting->key;
    AUTO_FREE char *name = as_slug(setting->section);
    if (!*name)
        return string_format("'%s' comes before any [rule-name]", key);
    struct stack_pattern *rule = added->list.count ? VEC_END(&added->list) - 1 : NULL;
    if (!rule || !string_equals(rule->name, name))
        rule = VEC_PUSH(&added->list,
                        (struct stack_pattern){.name = TAKE(name), .line = setting->line});

    if (strcasecmp(key, "verdict") == 0)
        return set_verdict(rule, setting->value);
    if (strcasecmp(key, "in") == 0)
        ini_split(setting->value, &rule->in);
    else if (strcasecmp(key, "under") == 0)
        ini_split(setting->value, &rule->under);
    else if (strcasecmp(key, "why") == 0)
        string_replace(&rule->why, string_copy(setting->sentence));
    else if (strcasecmp(key, "next") == 0)
        string_replace(&rule->next, string_copy(setting->sentence));
    else
        return string_format("unknown key '%s': use verdict, in, under, why or next", key);
    return NULL;
}

char *rules_parse(struct stack_patterns *rules, const char *text)
{
    AUTO(rules_clear) struct stack_patterns added = {0};
    char *error = ini_visit(text, on_setting, &added);
    if (error)
        return error;
    size_t count = rules->list.count;
    VEC_FOREACH(rule, &added.list) {
        if (!rule->has_role || !(rule->in.count + rule->under.count))
            return string_format("%d: [%s] needs a verdict, and 'in' or 'under'", rule->line,
                                 rule->name);
        if (++count > MAX_RULES)
            return string_format("%d: there are more than %d rules", rule->line, MAX_RULES);
    }
    for (size_t i = 0; i < added.list.count; i++)
        VEC_INSERT(&rules->list, i, TAKE(added.list.items[i]));
    return NULL;
}

void rules_add_builtin(struct stack_patterns *rules)
{
    free(rules_parse(rules, builtin_rules_text));
}

void rules_clear(struct stack_patterns *rules)
{
    VEC_FOREACH(rule, &rules->list) {
        string_list_clear(&rule->in);
        string_list_clear(&rule->under);
        free(rule->name);
        free(rule->why);
        free(rule->next);
    }
    VEC_FREE(&rules->list);
}
