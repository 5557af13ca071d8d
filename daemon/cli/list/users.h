/* The names of the users of incidents. */
#pragma once

#include "base/vec.h"
#include "journal/row.h"

struct known_user {
    char *uid, *name;
};

/* Each is looked up once: that may ask a directory server. */
typedef VEC(struct known_user) user_list;

/* The name that the incident's own host gave, or else the uid's here, or else the uid; or NULL. */
const char *users_name(user_list *users, const struct incident_row *row);
void users_clear(user_list *users);
