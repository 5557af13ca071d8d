/* Command lines and user names. A sick process or directory server can block the reader, so they
 * are read in the background, and until then a row makes do with its comm and its uid. */
#pragma once

#include "model/node.h"

/* Both return a printable copy at once. */
char *names_command(const struct node_row *row);
char *names_user(uint32_t uid);

/* Whether asking again shortly may give better names. */
bool names_are_coming(void);
