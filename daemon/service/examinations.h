/* Sends workers to suspects, and reports a hang once two looks, a scan apart, agree on it. */
#pragma once

#include "service/state.h"

struct examinations *examinations_new(struct service *service);
void examinations_free(struct examinations *examinations);

/* Call after each scan. */
void examinations_tick(struct examinations *examinations, uint64_t now);
