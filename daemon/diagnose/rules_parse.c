/* The text of a rules file. */
#include <ctype.h>
#include <ini.h>

#include "base/alloc.h"
#include "base/text.h"
#include "diagnose/rules.h"

static const char *const verdict_names[RULE_VERDICT_COUNT] = {
    "idle", "pool", "never-idle", "shutdown", "suspicious", "result", "collective", "rank"};

__asm__(".pushsection .rodata\n"
        ".globl builtin_rules_text\n"
        "builtin_rules_text: .incbin \"daemon/diagnose/builtin.rules\"\n"
        ".byte 0\n"
        ".popsection");

struct parser {
    const char *rest;
    int line;
    struct rules rules;
    char *error;
};

/* Keeps the first error. Returns inih's word for failure. */
static int fail(struct parser *parser, int line, char *problem)
{
    if (!parser->error)
        parser->error = string_format("%d: %s", line, problem);
    free(problem);
    return 0;
}

/* Counts lines, and drops the indentation that inih would take for a continuation. */
static char *read_line(char *line, int size, void *context)
{
    struct parser *parser = context;
    if (!*parser->rest || parser->error)
        return NULL;
    parser->line++;
    parser->rest += strspn(parser->rest, " \t");
    const size_t length = strcspn(parser->rest, "\r\n");
    if (length >= (size_t)size - 1) {
        fail(parser, parser->line,
             string_format("the line is longer than %d bytes: repeat the key to go on", size - 2));
        return NULL;
    }
    memcpy(line, parser->rest, length);
    line[length] = '\0';
    /* Text pasted from a web page has no-break spaces, which would hide in a pattern. */
    for (char *at = line; (at = strstr(at, "\xc2\xa0"));)
        at[0] = at[1] = ' ';
    parser->rest += length;
    parser->rest += *parser->rest == '\r';
    parser->rest += *parser->rest == '\n';
    return line;
}

/* Without the spaces or the quotes around it. */
static char *unwrap(const char *text, size_t length)
{
    while (length && isspace((unsigned char)*text))
        text++, length--;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (length >= 2 && strchr("\"'", *text) && !memchr(text + 1, *text, length - 2) &&
        text[length - 1] == *text)
        text++, length -= 2;
    return string_copy_n(text, length);
}

static char *as_slug(const char *text)
{
    char *slug = unwrap(text, strlen(text));
    for (char *at = slug; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '-';
    return slug;
}

static void add_patterns(string_list *patterns, const char *text)
{
    while (*text) {
        const size_t length = strcspn(text, ",");
        AUTO_FREE char *pattern = unwrap(text, length);
        if (*pattern)
            VEC_PUSH(patterns, TAKE(pattern));
        text += length + (text[length] == ',');
    }
}

static int set_verdict(struct parser *parser, struct rule *rule, const char *value)
{
    AUTO_FREE char *name = as_slug(value);
    AUTO_TEXT struct text known = {0};
    for (size_t i = 0; i < RULE_VERDICT_COUNT; i++) {
        if (string_equals(name, verdict_names[i])) {
            rule->verdict = i;
            return rule->has_verdict = true;
        }
        text_separate(&known, ", ");
        text_add(&known, verdict_names[i]);
    }
    return fail(parser, parser->line,
                string_format("unknown verdict '%s': use one of %s", value, known.data));
}

/* inih knows only ';' for a comment after a value. A sentence may have a '#' of its own. */
static size_t length_of_value(const char *key, const char *value)
{
    const bool is_sentence = strcasecmp(key, "why") == 0 || strcasecmp(key, "next") == 0;
    for (const char *at = value; !is_sentence && *at; at++)
        if (isspace((unsigned char)at[0]) && at[1] == '#')
            return at - value;
    return strlen(value);
}

static int on_setting(void *context, const char *section, const char *key, const char *raw_value)
{
    struct parser *parser = context;
    AUTO_FREE char *name = as_slug(section);
    AUTO_FREE char *value = unwrap(raw_value, length_of_value(key, raw_value));
    if (!*name)
        return fail(parser, parser->line, string_format("'%s' comes before any [rule-name]", key));
    struct rule *rule = parser->rules.list.count ? VEC_END(&parser->rules.list) - 1 : NULL;
    if (!rule || !string_equals(rule->name, name))
        rule =
            VEC_PUSH(&parser->rules.list, (struct rule){.name = TAKE(name), .line = parser->line});

    if (strcasecmp(key, "verdict") == 0)
        return set_verdict(parser, rule, value);
    if (strcasecmp(key, "in") == 0)
        add_patterns(&rule->in, value);
    else if (strcasecmp(key, "under") == 0)
        add_patterns(&rule->under, value);
    else if (strcasecmp(key, "why") == 0)
        string_replace(&rule->why, TAKE(value));
    else if (strcasecmp(key, "next") == 0)
        string_replace(&rule->next, TAKE(value));
    else
        return fail(parser, parser->line,
                    string_format("unknown key '%s': use verdict, in, under, why or next", key));
    return 1;
}

char *rules_parse(struct rules *rules, const char *text)
{
    struct parser parser = {.rest = text};
    const int bad_line = ini_parse_stream(read_line, &parser, on_setting, &parser);
    if (bad_line && bad_line < parser.line)
        string_replace(&parser.error, NULL);
    if (bad_line)
        fail(&parser, bad_line, string_copy("expected [rule-name] or key = value"));
    VEC_FOREACH(rule, &parser.rules.list)
        if (!rule->has_verdict || !(rule->in.count + rule->under.count))
            fail(&parser, rule->line,
                 string_format("[%s] needs a verdict, and 'in' or 'under'", rule->name));
    if (rules->list.count + parser.rules.list.count > MAX_RULES)
        fail(&parser, parser.line, string_format("there are more than %d rules", MAX_RULES));

    for (size_t i = 0; !parser.error && i < parser.rules.list.count; i++)
        VEC_INSERT(&rules->list, i, TAKE(parser.rules.list.items[i]));
    rules_clear(&parser.rules);
    return parser.error;
}

void rules_add_builtin(struct rules *rules)
{
    free(rules_parse(rules, builtin_rules_text));
}

void rules_clear(struct rules *rules)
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
