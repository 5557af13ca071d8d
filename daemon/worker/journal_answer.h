/* Reads the journal for a user who may not. */
#pragma once

#include "base/cursor.h"

/* Answers the RECORD_REQUEST for the journal, on the client's socket. */
int journal_answer_send(struct cursor records, int client_fd);
