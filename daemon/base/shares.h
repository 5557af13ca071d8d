/* How much of a common limit each user holds. When the limit is reached, the one who holds the
 * most gives way, so that no user can crowd out another. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct share {
    uint32_t uid;
    uint64_t amount;
};

struct shares {
    VEC(struct share) users; /* none has 0 */
    uint64_t total;
};

void shares_add(struct shares *shares, uint32_t uid, uint64_t amount);

/* Stops at 0. */
void shares_subtract(struct shares *shares, uint32_t uid, uint64_t amount);

uint64_t shares_of(const struct shares *shares, uint32_t uid);

/* Zero if nobody holds anything. */
struct share shares_largest(const struct shares *shares);

void shares_clear(struct shares *shares);
