#include "cli/top/listing.h"

#include "cli/top/process_tree.h"

static void entry_clear(struct entry *entry)
{
    ARRAY_FOREACH(cell, entry->cells)
        free(cell->text);
    free(entry->branch);
}

static bool matches(const struct entry *entry, const struct text *filter)
{
    ARRAY_FOREACH(cell, entry->cells)
        if (!filter->length || (cell->text && strcasestr(cell->text, filter->data)))
            return true;
    return false;
}

static int compare_equal_states(const struct node_row *a, const struct node_row *b)
{
    return COMPARE(b->longest_wait_ms, a->longest_wait_ms)
               ?: COMPARE(b->is_job, a->is_job) ?: COMPARE(a->pid, b->pid);
}

static int compare_entries(const void *first, const void *second, void *context)
{
    const struct arrangement *arrangement = context;
    const struct entry *a = first, *b = second;
    const struct cell *left = &a->cells[arrangement->sort], *right = &b->cells[arrangement->sort];
    int order = COMPARE(right->weight, left->weight);
    if (!order && !columns[arrangement->sort].is_number)
        order = strcmp(string_or(left->text, ""), string_or(right->text, ""));
    if (!order)
        order = COMPARE(b->cells[COLUMN_STATE].weight, a->cells[COLUMN_STATE].weight)
                    ?: compare_equal_states(a->row, b->row);
    return arrangement->is_reversed ? -order : order;
}

void listing_fill(entry_list *entries, const struct node *node, const struct activities *activities,
                  const struct arrangement *arrangement)
{
    listing_clear(entries);
    VEC_FOREACH(row, &node->rows) {
        struct entry entry = {.row = row};
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            entry.cells[i] = columns[i].cell_of(row, activities);
        if (matches(&entry, &arrangement->filter))
            VEC_PUSH(entries, entry);
        else
            entry_clear(&entry);
    }
    if (!entries->count)
        return;
    qsort_r(entries->items, entries->count, sizeof(struct entry), compare_entries,
            (void *)arrangement);
    if (arrangement->is_tree)
        process_tree_arrange(entries, node);
}

void listing_clear(entry_list *entries)
{
    VEC_FOREACH(entry, entries)
        entry_clear(entry);
    VEC_FREE(entries);
}
