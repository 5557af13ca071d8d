/* Lists of hosts, as Slurm and pdsh write them: "gpu[01-03,07],login". */
#pragma once

#include "base/vec.h"

#define MAX_HOSTS 65536

/* Appends the names, which spaces can also separate. Returns NULL, or what is wrong. */
const char *host_list_expand(const char *list, string_list *hosts);
