/* From facts to a verdict. Each function takes an incident that has only its processes, and fills
 * in its kind, cause, confidence, culprits, four lines and fingerprint. No I/O. */
#pragma once

#include "diagnose/stack_patterns.h"
#include "model/incident.h"

void diagnose_crash(struct incident *incident);
void diagnose_kill(struct incident *incident);
/* Without `keeps_messages`, those of exceptions are read for advice, and then dropped. The first
 * needs a process that has an exception. */
void diagnose_exception(struct incident *incident, bool keeps_messages);
void diagnose_exit(struct incident *incident, bool keeps_messages);

/* Call after those. If the process died of a collective's timeout, this adds copies of its peers,
 * which were read as it died, and says which of them was late. */
void diagnose_timeout(struct incident *incident, const process_reports *peers,
                      const struct stack_patterns *patterns);

/* For an incident that any function here has filled in. Ask again when more is known of it. */
uint32_t diagnose_death_priority(const struct incident *incident);

/* Whether its error is one that a rank gets when another has failed. */
bool diagnose_blames_peer(const struct process *process);
/* Whether its words name a known error, such as a full disk, that no other process's end explains.
 */
bool diagnose_has_error_of_its_own(const struct process *process);
bool diagnose_aborts_mpi(const struct process *process);

/* `exit_code` is 0 while the process lives. */
void diagnose_load_failure(struct incident *incident, int exit_code);
/* Whether the first of its failed loads is why the process exited. */
bool diagnose_exits_for_load(const struct process *process);
/* Whether jobs try this library as a matter of course, and do without it. */
bool diagnose_is_optional_load(const char *library);
/* Beside a crash, a failure that every run has would look like its cause. */
void diagnose_drop_routine_loads(struct process *process);
bool diagnose_is_gpu_load(const char *library, const char *reason);
