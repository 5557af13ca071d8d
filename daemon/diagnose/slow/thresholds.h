/* The numbers that a verdict on a slow job depends on. */
#pragma once

/* A slice is this part of stall-after, and has about so many samples. */
#define SLICES_IN_STALL_AFTER 10
#define SAMPLES_IN_A_SLICE 60

/* A large effect shows within the fewest slices, and a small one needs the most. */
#define FEWEST_SLICES 8
#define MOST_SLICES 18
/* Neighbours come and go, so a wait for a CPU must last for longer. */
#define SLICES_OF_A_CPU_WAIT 16
#define SLICES_OF_A_USUAL_PACE 4

/* A job that is 20% slower loses a sixth of its time. Both leave room for the error of samples. */
#define SMALLEST_SLOWDOWN 1.17
#define SMALLEST_LOSS 0.12

/* In standard errors. The service asks all day long, and a profile only once. */
#define SURE_FOR_A_NOTE 6
#define SURE_FOR_A_PROFILE 4

/* A call is to blame for as long as it has this part of the lost time. */
#define PART_OF_THE_BLAME 0.6
