/* Computes a group of results on the session's inputs. A Jacobian takes forward or reverse mode, whichever has fewer
 * rows. Reverse mode is always built, and has the last word wherever forward mode fails or meets a singular point. */
#ifndef GTAPE_SESSION_GROUP_PROGRAM_H
#define GTAPE_SESSION_GROUP_PROGRAM_H

#include "session/row_program.h"

typedef struct GroupProgram GroupProgram;

GroupProgram *group_program_new(SessionRun *run, const ResultGroup *group);

/* Lists the results of all the session's groups, without their tensors. */
NamedTensors session_result_names(Arena *arena, const Session *session);

/* Runs the program of each group, and sets the tensors in such a list. They last until the next run. */
void group_programs_run(const Session *session, GroupProgram *const *programs, const NamedTensors *results);

typedef VECTOR(RowComputation) RowComputations;

/* Appends computations on the session's inputs whose results are the group's, so that they can be batched over the rows
 * of files. It returns false for a matrix that is large enough to fill blocks by itself. It fails if the rows of a
 * matrix cannot be batched. */
bool group_program_computations(GroupProgram *p, RowComputations *computations);

/* Tells whether a result of those that is not finite must be computed again by the program itself. */
bool group_program_minds_nans(const GroupProgram *p);

#endif
