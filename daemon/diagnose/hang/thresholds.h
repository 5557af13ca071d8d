/* The numbers that a verdict on a hang depends on. Those that tell work from a heartbeat are in
 * service/process/motion.c. */
#pragma once

#define MINUTE_MS (60 * 1000ULL)

/* A longer sleep or timeout is how programs spell "for ever". */
#define LONGEST_TIMER_MS (24 * 60 * MINUTE_MS)
/* A threading.Timer that is further off is housekeeping, and not what the job waits for. */
#define LONGEST_CALLBACK_TIMER_MS (60 * MINUTE_MS)
/* A server that sleeps for longer than this many times stall-after is not about to answer. */
#define NEAR_TIMER_IN_STALL_AFTERS 2
/* A report comes this long before a collective times out, or else in the last quarter. */
#define TIME_TO_REPORT_MS MINUTE_MS
/* PyTorch's defaults, for ranks whose own timeout could not be read. */
#define NCCL_TIMEOUT_MS (10 * MINUTE_MS)
#define GLOO_TIMEOUT_MS (30 * MINUTE_MS)
/* A parent may collect a dead worker's result well after the death. */
#define LOST_CHILD_REACH_MS (10 * MINUTE_MS)
/* Two things that are this close in time may have one cause. A scan can be 4 s late. */
#define SAME_MOMENT_MS 5000
/* So many dead workers in a row show that each new one dies too. */
#define LOSSES_OF_A_RESPAWN_LOOP 3
/* A GPU call that lasts for so many of the job's usual steps is as good as stuck. */
#define STEPS_OF_A_STUCK_CALL 100
/* There are at least so many scans within hang-after, so times are only that exact. */
#define SCANS_IN_HANG_AFTER 6

/* How many looks in a row must agree. The more a thread moves, the likelier a coincidence. */
#define LOOKS_AT_BLOCKED 2
#define LOOKS_AT_MOVING 3
#define LOOKS_WITHOUT_TRIPWIRE 6
