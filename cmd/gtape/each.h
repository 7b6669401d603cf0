/* --each: one computation for each row of some files. */
#ifndef GTAPE_CMD_EACH_H
#define GTAPE_CMD_EACH_H

#include "cmd/gtape/job.h"
#include "cmd/gtape/shard.h"
#include "io/values.h"

/* Cuts the model at a tensor that takes the rows of a file in turn. */
void each_feed(Job *job, TensorId tensor, const Recipient *recipient, const char *spelling);

/* The rows that this process computes. */
Share each_share(const Job *job);

/* Puts a row of each file into the job's inputs, and keys random draws by it. With no such row, they stay as they
 * are. */
void each_load(const Job *job, int64_t row);

#endif
