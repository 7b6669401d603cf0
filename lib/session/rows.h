/* Feeds tensors with the rows of files, for one computation on each row. */
#ifndef GTAPE_SESSION_ROWS_H
#define GTAPE_SESSION_ROWS_H

#include "io/values.h"
#include "session/session.h"

/* Cuts the model at a tensor that takes the rows of a file in turn. `spelling` is the VALUE of NAME=VALUE. */
void session_add_row_feed(Session *session, TensorId tensor, const Recipient *recipient, const char *spelling);

/* Returns the number of rows that each file has, or 0 if nothing is fed by rows. */
int64_t session_row_count(const Session *session);

/* Puts a row of each file into the session's inputs, and makes random ops draw the numbers that belong to that row. The
 * inputs stay as they are if the files have no such row. */
void session_load_row(const Session *session, int64_t row);

#endif
