/* Every process of a live job on this node. */
#pragma once

#include "model/node.h"
#include "model/request.h"

struct job_dump {
    char *id;
    VEC(struct process) processes; /* by pid */
    string_list remarks;           /* on those that could not be read */
};

extern const struct schema job_dump_schema;

struct job_members {
    const char *user_id;     /* in decimal, if only that user's job is wanted */
    const char *socket_path; /* of the service that knows them */
    struct node node;
    VEC(const struct node_row *) rows; /* the ranks first */
    const char *id;
};

/* `name` is any of the job's names, or the pid of one of its processes, which comes first. With
 * `is_only_name` it is no pid, and to find nothing is no failure. Logs why it fails. */
int job_members_find(const char *name, bool is_only_name, struct job_members *members);
void job_members_clear(struct job_members *members);

/* Those that cannot be read are remarked. */
void job_dump_read(const struct job_members *members, enum dump_depth depth, struct job_dump *job);
void job_dump_clear(struct job_dump *job);
