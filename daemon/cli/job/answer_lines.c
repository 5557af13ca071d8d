/* A node's answer as the short lines that node_answer.h describes. */
#include <inttypes.h>

#include "base/alloc.h"
#include "cli/job/node_answer.h"

#define MARK "mlmon-live "
/* srun cuts a line at 1,024 bytes. */
#define PIECE_SIZE 900
#define MAX_CHATTER 3
#define MAX_CHATTER_BYTES 200

static const struct field node_answer_fields[] = {
    FIELD(node_answer, host, STRING),
    FIELD(node_answer, uid, U32),
    FIELD(node_answer, process_count, U32),
    FIELD(node_answer, ranks, LIST, .schema = &whole_sighting_schema),
    FIELD(node_answer, remarks, STRING_LIST),
};
DEFINE_SCHEMA(node_answer);

/* Between characters, since some of those tools decode what they pass on. */
static size_t piece_size(const char *rest)
{
    size_t size = strnlen(rest, PIECE_SIZE);
    while ((rest[size] & 0xc0) == 0x80)
        size--;
    return size;
}

void node_answer_encode(const struct node_answer *answer, uint64_t sender, struct text *lines)
{
    AUTO_FREE char *json = schema_to_text(&node_answer_schema, answer);
    size_t count = 0, index = 0;
    for (const char *rest = json; *rest; rest += piece_size(rest))
        count++;
    for (const char *rest = json; *rest; rest += piece_size(rest))
        text_format(lines, MARK "%" PRIx64 " %zu %zu |%.*s|\n", sender, index++, count,
                    (int)piece_size(rest), rest);
}

struct arriving {
    uint64_t sender, pieces;
    struct text json;
};

typedef VEC(struct arriving) arriving_list; /* by sender */

static void add_answer(const struct text *json, answer_list *answers, string_list *chatter)
{
    struct node_answer answer = {0};
    if (schema_from_text(&node_answer_schema, json->data, json->length, &answer) == 0 &&
        answer.host) {
        VEC_PUSH(answers, answer);
        return;
    }
    schema_clear(&node_answer_schema, &answer);
    string_list_add(chatter, string_copy("an answer was damaged on its way"));
}

/* False if the line is no piece. One that comes out of turn is dropped, and its answer with it. */
static bool add_piece(char *line, arriving_list *arriving, answer_list *answers,
                      string_list *chatter)
{
    char *at = strstr(line, MARK);
    const uint64_t sender = at ? strtoull(at + strlen(MARK), &at, 16) : 0;
    const uint64_t index = at ? strtoull(at, &at, 10) : 0, count = at ? strtoull(at, &at, 10) : 0;
    const char *end = strrchr(line, '|');
    if (!string_starts_with(at, " |") || end <= at + 1)
        return false;
    const size_t place = VEC_COUNT_BEFORE(arriving, each, each->sender < sender);
    struct arriving *own = place < arriving->count && arriving->items[place].sender == sender
                               ? &arriving->items[place]
                               : VEC_INSERT(arriving, place, (struct arriving){sender});
    if (index != own->pieces)
        return true;
    text_append(&own->json, at + 2, end - at - 2);
    if (++own->pieces == count) {
        add_answer(&own->json, answers, chatter);
        text_clear(&own->json);
    }
    return true;
}

void node_answers_decode(char *output, answer_list *answers, string_list *chatter)
{
    arriving_list arriving = {0};
    for (char *line; (line = strsep(&output, "\r\n"));) {
        if (add_piece(line, &arriving, answers, chatter) || !*line || chatter->count >= MAX_CHATTER)
            continue;
        AUTO_FREE char *printable = string_printable(line);
        string_list_add(chatter, string_shorten(printable, MAX_CHATTER_BYTES));
    }
    VEC_FOREACH(each, &arriving)
        text_clear(&each->json);
    VEC_FREE(&arriving);
}

void node_answer_give_ranks(struct node_answer *answer, uint64_t time_us,
                            struct sightings *sightings)
{
    VEC_FOREACH(rank, &answer->ranks) {
        if (rank->rank_number >= MAX_RANKS || rank->world_size > MAX_RANKS)
            continue;
        struct sighting *taken = VEC_PUSH(&sightings->ranks, TAKE(*rank));
        string_replace(&taken->host, string_copy(answer->host));
        string_replace(&taken->id, NULL);
        taken->time_us = time_us;
    }
}
