#include "cli/list/users.h"

#include "base/alloc.h"
#include "base/text.h"
#include "sys/accounts.h"

const char *users_name(user_list *users, const struct incident_row *row)
{
    if (row->user || !row->uid)
        return row->user;
    VEC_FOREACH(user, users)
        if (string_equals(user->uid, row->uid))
            return user->name;
    char *end;
    const uid_t number = strtoul(row->uid, &end, 10);
    char *name = end > row->uid && !*end ? accounts_user_name(number) : NULL;
    return VEC_PUSH(users,
                    (struct known_user){string_copy(row->uid), name ?: string_copy(row->uid)})
        ->name;
}

void users_clear(user_list *users)
{
    VEC_FOREACH(user, users) {
        free(user->uid);
        free(user->name);
    }
    VEC_FREE(users);
}
