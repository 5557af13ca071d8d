/* Has workers read the records of deaths, and publishes what they find. */
#pragma once

#include "service/death.h"

struct autopsies;

struct autopsies *autopsies_new(struct service *service);

/* The workers must have been ended. */
void autopsies_free(struct autopsies *autopsies);

/* Takes the death. If its user has too many waiting, it is published unread. */
void autopsies_add(struct autopsies *autopsies, struct death *death);

bool autopsies_are_busy(const struct autopsies *autopsies);
