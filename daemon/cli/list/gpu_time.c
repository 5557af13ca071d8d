#include "cli/list/gpu_time.h"

#include <inttypes.h>
#include <json-c/json.h>

#include "base/alloc.h"
#include "base/log.h"
#include "cli/cli.h"
#include "cli/grid.h"
#include "cli/list/users.h"

#define SECONDS_IN_HOUR 3600.0

enum key {
    KEY_CAUSE,
    KEY_USER,
    KEY_HOST,
    KEY_JOB,
    KEYS,
};

static const char *const key_names[KEYS] = {"cause", "user", "host", "job"};
static const char *const key_titles[KEYS] = {"CAUSE", "USER", "HOST", "JOB"};

struct total {
    char *values[KEYS]; /* of the chosen keys, in their order */
    uint64_t hangs, gpu_seconds;
};

struct totals {
    enum key keys[KEYS];
    size_t key_count;
    VEC(struct total) list; /* by their values */
    user_list users;
};

static void totals_clear(struct totals *totals)
{
    VEC_FOREACH(total, &totals->list)
        ARRAY_FOREACH(value, total->values)
            free(*value);
    VEC_FREE(&totals->list);
    users_clear(&totals->users);
}

static bool choose_keys(struct totals *totals, const char *typed)
{
    AUTO_FREE char *words = string_lower(typed);
    uint32_t chosen = 0;
    for (char *rest = words, *word; (word = strtok_r(rest, ", ", &rest));) {
        enum key key = 0;
        while (key < KEYS && !string_equals(word, key_names[key]))
            key++;
        if (key == KEYS)
            return false;
        if (!(chosen >> key & 1))
            totals->keys[totals->key_count++] = key;
        chosen |= 1U << key;
    }
    return chosen;
}

static int compare_values(const struct total *a, const struct total *b)
{
    int order = 0;
    for (size_t i = 0; i < KEYS && !order; i++)
        order = strcmp(string_or(a->values[i], ""), string_or(b->values[i], ""));
    return order;
}

static void count(struct totals *totals, const struct incident_row *row)
{
    const char *const values[KEYS] = {row->cause, users_name(&totals->users, row), row->host,
                                      incident_row_job(row)};
    struct total wanted = {0};
    for (size_t i = 0; i < totals->key_count; i++)
        wanted.values[i] = (char *)values[totals->keys[i]];
    const size_t at = VEC_COUNT_BEFORE(&totals->list, each, compare_values(each, &wanted) < 0);
    if (at == totals->list.count || compare_values(&totals->list.items[at], &wanted) != 0) {
        ARRAY_FOREACH(value, wanted.values)
            *value = string_copy(*value);
        VEC_INSERT(&totals->list, at, wanted);
    }
    totals->list.items[at].hangs++;
    totals->list.items[at].gpu_seconds += strtoull(string_or(row->gpu_seconds, "0"), NULL, 10);
}

static int compare_costs(const void *left, const void *right)
{
    const struct total *a = left, *b = right;
    return COMPARE(b->gpu_seconds, a->gpu_seconds) ?: compare_values(a, b);
}

static int print_json(const struct query *query, const struct totals *totals)
{
    struct json_object *array = json_object_new_array();
    VEC_FOREACH(total, &totals->list) {
        struct json_object *object = json_object_new_object();
        for (size_t i = 0; i < totals->key_count; i++)
            if (total->values[i])
                json_object_object_add(object, key_names[totals->keys[i]],
                                       json_object_new_string(total->values[i]));
        json_object_object_add(object, "hangs", json_object_new_uint64(total->hangs));
        json_object_object_add(object, "gpu_seconds", json_object_new_uint64(total->gpu_seconds));
        json_object_array_add(array, object);
    }
    return query_print_json(query, array);
}

static int print_table(const struct query *query, const struct totals *totals)
{
    AUTO(grid_clear) struct grid grid = {totals->key_count + 2};
    if (!query->no_legend) {
        grid_add(&grid, "GPU-HOURS");
        grid_add(&grid, "HANGS");
        for (size_t i = 0; i < totals->key_count; i++)
            grid_add(&grid, key_titles[totals->keys[i]]);
    }
    VEC_FOREACH(total, &totals->list) {
        AUTO_FREE char *hours = string_format("%.2f", (double)total->gpu_seconds / SECONDS_IN_HOUR);
        AUTO_FREE char *hangs = string_format("%" PRIu64, total->hangs);
        grid_add(&grid, hours);
        grid_add(&grid, hangs);
        for (size_t i = 0; i < totals->key_count; i++)
            grid_add(&grid, total->values[i]);
    }
    return grid_print(&grid, SIZE_MAX);
}

int list_gpu_time(const struct query *query)
{
    AUTO(totals_clear) struct totals totals = {0};
    if (!choose_keys(&totals, query->gpu_time_by))
        return cli_usage_error("list", "--gpu-time-by takes cause, user, host or job, not '%s'",
                               query->gpu_time_by);
    AUTO(reader_closep) struct reader *reader = NULL;
    AUTO(incident_row_clear) struct incident_row row = {0};
    int result = query_open(query, &reader);
    while (result >= 0 && (result = query_next(reader, &row)) > 0)
        if (incident_row_closes_hang(&row))
            count(&totals, &row);
    if (result < 0)
        return EXIT_FAILURE;
    VEC_SORT(&totals.list, compare_costs);
    if (query->json != JSON_OFF)
        return print_json(query, &totals);
    if (totals.list.count)
        return print_table(query, &totals);
    log_error("no hang that is over matches; its GPU time is in a 'recovered' or 'ended' entry");
    return EXIT_FAILURE;
}
