#include "base/shares.h"

#include "base/macros.h"

static struct share *find_share(const struct shares *shares, uint32_t uid)
{
    VEC_FOREACH(share, &shares->users)
        if (share->uid == uid)
            return share;
    return NULL;
}

void shares_add(struct shares *shares, uint32_t uid, uint64_t amount)
{
    struct share *share = find_share(shares, uid);
    if (share)
        share->amount += amount;
    else if (amount)
        VEC_PUSH(&shares->users, (struct share){uid, amount});
    shares->total += amount;
}

void shares_subtract(struct shares *shares, uint32_t uid, uint64_t amount)
{
    struct share *share = find_share(shares, uid);
    if (!share)
        return;
    amount = MIN(amount, share->amount);
    share->amount -= amount;
    shares->total -= amount;
    if (!share->amount)
        VEC_REMOVE(&shares->users, share - shares->users.items);
}

uint64_t shares_of(const struct shares *shares, uint32_t uid)
{
    const struct share *share = find_share(shares, uid);
    return share ? share->amount : 0;
}

struct share shares_largest(const struct shares *shares)
{
    struct share largest = {0};
    VEC_FOREACH(share, &shares->users)
        if (share->amount > largest.amount)
            largest = *share;
    return largest;
}

void shares_clear(struct shares *shares)
{
    VEC_FREE(&shares->users);
    shares->total = 0;
}
