/* What one node says of its ranks, and how that travels.
 *
 * srun, pdsh and their like put a prefix before each line, cut long ones and mix those of many
 * nodes. So the JSON goes in short lines: "mlmon-live SENDER INDEX COUNT |piece|". */
#pragma once

#include "base/text.h"
#include "cli/job/sightings.h"

struct node_answer {
    char *host;
    uint32_t uid, process_count;
    VEC(struct sighting) ranks;
    string_list remarks;
};

typedef VEC(struct node_answer) answer_list;

extern const struct schema node_answer_schema;

/* Reads the job's ranks on this node twice, and prints the answer. Returns the exit status.
 * `user_id` may be NULL. */
int node_answer_print(const char *job, const char *user_id, bool full);

void node_answer_encode(const struct node_answer *answer, uint64_t sender, struct text *lines);

/* Appends the whole answers in a command's output, and the first few of its other lines to
 * `chatter`. Overwrites the output. */
void node_answers_decode(char *output, answer_list *answers, string_list *chatter);

/* Moves those that can be believed. */
void node_answer_give_ranks(struct node_answer *answer, uint64_t time_us,
                            struct sightings *sightings);
