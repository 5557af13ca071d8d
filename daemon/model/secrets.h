/* Keeps passwords and tokens on a command line out of the journal. */
#pragma once

/* A copy with *** for the value of each option or variable whose name says that it is a secret,
 * for the password in a URL, and for a word that is shaped like a well-known token. */
char *secrets_mask(const char *command);
