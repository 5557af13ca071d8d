#include "cli/dump/blocks.h"

#include "base/hash.h"
#include "format/paint.h"

#define MAX_RANGES 16

typedef VEC(uint32_t) number_list;

struct block {
    uint64_t key;
    const struct process *first;
    number_list pids, ranks;
};

typedef VEC(struct block) block_list;

/* Below its Python, a running thread is somewhere else at each look. */
static uint64_t place_of(const struct stack *stack, bool is_running)
{
    uint64_t python = HASH_START, native = HASH_START;
    VEC_FOREACH(frame, &stack->frames) {
        VEC_FOREACH(variable, &frame->locals)
            python = hash_string(python, variable->value);
        if (frame->language == LANGUAGE_PYTHON)
            python = hash_number(hash_string(hash_string(python, frame->function), frame->file),
                                 frame->line);
        else if (frame->language != LANGUAGE_KERNEL)
            native = hash_number(hash_string(native, frame->function),
                                 frame->function ? 0 : frame->offset);
    }
    return is_running && python != HASH_START ? python : hash_number(python, native);
}

/* How many threads share a place does not count. */
static uint64_t key_of(const struct process *process)
{
    id_list places = {0};
    uint64_t key =
        hash_number(hash_string(HASH_START, process->exe), identity_is_rank(&process->identity));
    VEC_FOREACH(group, &process->groups)
        key = hash_number(hash_number(key, group->enqueued), group->completed);
    VEC_FOREACH(thread, &process->threads)
        id_list_add(&places,
                    place_of(process_stack_of(process, thread), thread->state == THREAD_RUNNING));
    VEC_FOREACH(group, &process->tasks)
        id_list_add(&places, place_of(&group->coroutines, false));
    VEC_FOREACH(place, &places)
        key += place->id;
    VEC_FREE(&places);
    return key;
}

static void add_to_block(block_list *blocks, const struct process *process)
{
    const uint64_t key = key_of(process);
    struct block *block = NULL;
    VEC_FOREACH(each, blocks)
        if (each->key == key)
            block = each;
    block = block ?: VEC_PUSH(blocks, (struct block){key, process});
    VEC_PUSH(&block->pids, process->pid);
    if (identity_is_rank(&process->identity)) {
        const uint32_t rank = strtoul(process->identity.rank, NULL, 10);
        VEC_INSERT(&block->ranks, VEC_COUNT_BEFORE(&block->ranks, each, *each < rank), rank);
    }
}

/* Ranks first, and the rarest of those first. */
static int compare_blocks(const void *left, const void *right)
{
    const struct block *a = left, *b = right;
    return COMPARE(!a->ranks.count, !b->ranks.count)
               ?: COMPARE(a->pids.count, b->pids.count) ?: COMPARE(a->first->pid, b->first->pid);
}

static void add_block(struct text *text, const struct block *block, struct text_style style)
{
    const size_t ranges = style.full ? SIZE_MAX : MAX_RANGES;
    AUTO_TEXT struct text title = {0};
    if (block->ranks.count) {
        text_format(&title, "rank%s ", plural(block->ranks.count));
        text_add_ranges(&title, block->ranks.items, block->ranks.count, ranges);
        text_add(&title, "; ");
    }
    text_format(&title, "pid%s ", plural(block->pids.count));
    text_add_ranges(&title, block->pids.items, block->pids.count, ranges);
    text_add(text, "\n");
    paint(text, style.colour, PAINT_STRONG, "=== %s%s", title.data,
          block->pids.count > 1 ? ": all at the same places as the first" : "");
    text_add(text, "\n");
    report_process(text, block->first, style);
}

void report_job_dump(struct text *text, const struct job_dump *job, struct text_style style)
{
    block_list blocks = {0};
    VEC_FOREACH(process, &job->processes)
        add_to_block(&blocks, process);
    VEC_SORT(&blocks, compare_blocks);
    paint(text, style.colour, PAINT_STRONG, "Job %s:", job->id);
    text_format(text, " %zu process%s on this node, in %zu block%s\n", job->processes.count,
                job->processes.count == 1 ? "" : "es", blocks.count, plural(blocks.count));
    VEC_FOREACH(remark, &job->remarks)
        text_format(text, "Note:   %s\n", *remark);
    VEC_FOREACH(block, &blocks) {
        add_block(text, block, style);
        VEC_FREE(&block->pids);
        VEC_FREE(&block->ranks);
    }
    VEC_FREE(&blocks);
}
