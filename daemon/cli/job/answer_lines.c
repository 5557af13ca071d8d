/* A node's answer as the short lines that node_answer.h describes. */
#include <inttypes.h>

#include "base/alloc.h"
#include "cli/job/node_answer.h"

#define MARK "mlmon-live "
/* srun cuts a line at 1,024 bytes. */
#define PIECE_SIZE 900
#define MAX_PIECES 500000
/* In their JSON. A value of three bytes can take a thousand in memory. */
#define MAX_VALUES_OF_ONE 250000
#define MAX_VALUES 8000000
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

struct piece {
    uint64_t sender, index, count;
    const char *start, *end;
};

typedef VEC(struct piece) piece_list;

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    return COMPARE(a->sender, b->sender) ?: COMPARE(a->start, b->start);
}

static bool parse_piece(char *line, struct piece *piece)
{
    char *at = strstr(line, MARK);
    if (!at)
        return false;
    piece->sender = strtoull(at + strlen(MARK), &at, 16);
    piece->index = strtoull(at, &at, 10);
    piece->count = strtoull(at, &at, 10);
    piece->end = strrchr(line, '|');
    piece->start = string_starts_with(at, " |") ? at + strlen(" |") : NULL;
    return piece->start && piece->end >= piece->start;
}

static void add_answer(const struct text *json, size_t *values_left, answer_list *answers,
                       string_list *chatter)
{
    size_t values = 0;
    for (size_t i = 0; i < json->length; i++)
        values += json->data[i] == ',';
    if (values > MIN(*values_left, MAX_VALUES_OF_ONE)) {
        string_list_add(chatter, string_copy("an answer was too large, and is left out"));
        return;
    }
    *values_left -= values;
    struct node_answer answer = {0};
    if (schema_from_text(&node_answer_schema, json->data, json->length, &answer) == 0 &&
        answer.host) {
        VEC_PUSH(answers, answer);
        return;
    }
    schema_clear(&node_answer_schema, &answer);
    string_list_add(chatter, string_copy("an answer was damaged on its way"));
}

/* A piece that comes out of turn is dropped, and its answer with it. */
static void join_pieces(piece_list *pieces, answer_list *answers, string_list *chatter)
{
    AUTO_TEXT struct text json = {0};
    size_t next = 0, values_left = MAX_VALUES;
    VEC_SORT(pieces, compare_pieces);
    VEC_FOREACH(piece, pieces) {
        if (piece == pieces->items || piece[-1].sender != piece->sender)
            json.length = next = 0;
        if (piece->index != next)
            continue;
        text_append(&json, piece->start, piece->end - piece->start);
        if (++next < piece->count)
            continue;
        add_answer(&json, &values_left, answers, chatter);
        next = SIZE_MAX;
    }
}

void node_answers_decode(char *output, answer_list *answers, string_list *chatter)
{
    piece_list pieces = {0};
    for (char *line; pieces.count < MAX_PIECES && (line = strsep(&output, "\r\n"));) {
        struct piece piece;
        if (parse_piece(line, &piece)) {
            VEC_PUSH(&pieces, piece);
        } else if (*line && chatter->count < MAX_CHATTER) {
            AUTO_FREE char *printable = string_printable(line);
            string_list_add(chatter, string_shorten(printable, MAX_CHATTER_BYTES));
        }
    }
    join_pieces(&pieces, answers, chatter);
    VEC_FREE(&pieces);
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
