#include "report/queue.h"

#include <syslog.h>

#include "base/alloc.h"
#include "base/text.h"

static size_t string_bytes(const char *string)
{
    return string ? strlen(string) + 1 : 0;
}

static size_t object_bytes(const struct schema *schema, const void *object);

/* What a field owns on the heap. */
static size_t field_bytes(const struct field *field, const void *value)
{
    size_t bytes = 0;
    if (field->type == FIELD_STRING) {
        bytes = string_bytes(*(char *const *)value);
    } else if (field->type == FIELD_OBJECT) {
        bytes = object_bytes(field->schema, value);
    } else if (field->type == FIELD_STRING_LIST) {
        VEC_FOREACH(string, (const string_list *)value)
            bytes += sizeof(*string) + string_bytes(*string);
    } else if (field->type == FIELD_LIST) {
        const size_t size = field->schema->size;
        VEC(char) list;
        memcpy(&list, value, sizeof(list));
        for (size_t i = 0; i < list.count; i++)
            bytes += size + object_bytes(field->schema, list.items + i * size);
    }
    return bytes;
}

static size_t object_bytes(const struct schema *schema, const void *object)
{
    size_t bytes = 0;
    for (size_t i = 0; i < schema->field_count; i++)
        bytes += field_bytes(&schema->fields[i], (const char *)object + schema->fields[i].offset);
    return bytes;
}

struct letter *letter_of_incident(struct incident *incident)
{
    struct letter *letter = NEW(struct letter);
    letter->bytes = sizeof(*letter) + object_bytes(&incident_schema, incident);
    letter->incident = TAKE(*incident);
    return letter;
}

struct letter *letter_of_line(int priority, const char *line)
{
    struct letter *letter = NEW(struct letter);
    letter->line = string_copy(line);
    letter->priority = priority;
    return letter;
}

static void letter_free(struct letter *letter)
{
    incident_clear(&letter->incident);
    free(letter->line);
    free(letter);
}

void queue_init(struct queue *queue)
{
    *queue = (struct queue){0};
    STAILQ_INIT(&queue->letters);
}

static bool has_room(const struct queue *queue, const struct letter *letter)
{
    if (letter->line)
        return queue->lines < SINK_MAX_LINES;
    return !queue->incidents || (queue->incidents < SINK_MAX_INCIDENTS &&
                                 queue->incident_bytes + letter->bytes <= SINK_MAX_INCIDENT_BYTES);
}

void queue_push(struct queue *queue, struct letter *letter)
{
    if (!has_room(queue, letter)) {
        ++*(letter->line ? &queue->lost_lines : &queue->lost_incidents);
        queue->all_lost_incidents += !letter->line;
        letter_free(letter);
        return;
    }
    ++*(letter->line ? &queue->lines : &queue->incidents);
    queue->incident_bytes += letter->bytes;
    STAILQ_INSERT_TAIL(&queue->letters, letter, link);
}

const struct letter *queue_peek(const struct queue *queue)
{
    return STAILQ_FIRST(&queue->letters);
}

static void remove_oldest(struct queue *queue)
{
    struct letter *letter = STAILQ_FIRST(&queue->letters);
    STAILQ_REMOVE_HEAD(&queue->letters, link);
    --*(letter->line ? &queue->lines : &queue->incidents);
    queue->incident_bytes -= letter->bytes;
    letter_free(letter);
}

/* Waiting for half the room keeps a storm from getting a notice after every incident. */
static bool is_half_empty(const struct queue *queue)
{
    return queue->lines <= SINK_MAX_LINES / 2 && queue->incidents <= SINK_MAX_INCIDENTS / 2 &&
           queue->incident_bytes <= SINK_MAX_INCIDENT_BYTES / 2;
}

void queue_pop(struct queue *queue)
{
    remove_oldest(queue);
    if (!(queue->lost_incidents || queue->lost_lines) || !is_half_empty(queue))
        return;
    const size_t incidents = TAKE(queue->lost_incidents), lines = TAKE(queue->lost_lines);
    AUTO_FREE char *notice =
        string_format("lost %zu incident%s and %zu log line%s: the output could not keep up",
                      incidents, plural(incidents), lines, plural(lines));
    queue_push(queue, letter_of_line(LOG_WARNING, notice));
}

void queue_clear(struct queue *queue)
{
    while (queue_peek(queue))
        remove_oldest(queue);
}
