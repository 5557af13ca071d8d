#include "cli/top/process_tree.h"

#include "base/alloc.h"

#define MAX_STEM_SIZE 64

/* One for each row of the node. */
struct member {
    const struct entry *entry; /* NULL if it is filtered out */
    struct member *first_child, *last_child, *next_sibling;
    bool is_linked, is_placed;
};

static void link_with_ancestors(struct member *member, struct member *members, struct member *root,
                                const struct node *node)
{
    while (!member->is_linked) {
        const struct node_row *row = node_find_row(node, member->entry->row->parent_pid);
        struct member *parent = row ? &members[row - node->rows.items] : root;
        if (!parent->entry)
            parent = root;
        *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = member;
        parent->last_child = member;
        member->is_linked = true;
        member = parent;
    }
}

/* `stem` is NULL for a member with no parent. */
static void place(entry_list *placed, struct member *member, const char *stem)
{
    if (member->is_placed || !member->entry)
        return;
    member->is_placed = true;
    struct entry *entry = VEC_PUSH(placed, *member->entry);
    if (stem)
        entry->branch = string_format("%s%s", stem, member->next_sibling ? "├─" : "└─");
    const bool grows = stem && strlen(stem) < MAX_STEM_SIZE;
    const char *growth = member->next_sibling ? "│ " : "  ";
    AUTO_FREE char *longer = string_format("%s%s", string_or(stem, ""), grows ? growth : "");
    for (struct member *child = member->first_child; child; child = child->next_sibling)
        place(placed, child, longer);
}

void process_tree_arrange(entry_list *entries, const struct node *node)
{
    AUTO_FREE struct member *members = alloc_zeroed(node->rows.count, sizeof(*members));
    struct member root = {.is_linked = true};
    VEC_FOREACH(entry, entries)
        members[entry->row - node->rows.items].entry = entry;
    VEC_FOREACH(entry, entries)
        link_with_ancestors(&members[entry->row - node->rows.items], members, &root, node);

    entry_list placed = {0};
    for (struct member *member = root.first_child; member; member = member->next_sibling)
        place(&placed, member, NULL);
    /* A reused pid can make a process its own ancestor. */
    for (size_t i = 0; i < node->rows.count; i++)
        place(&placed, &members[i], NULL);
    VEC_FREE(entries);
    *entries = placed;
}
