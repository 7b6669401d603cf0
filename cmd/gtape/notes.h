/* What the command says on standard error. */
#ifndef GTAPE_CMD_NOTES_H
#define GTAPE_CMD_NOTES_H

#include "base/macros.h"

/* One line. */
void note(const char *format, ...) PRINTF_LIKE(1);

void note_warning(const char *message);

/* Makes the notes that follow begin with this model's name; NULL ends that. */
void note_about(const char *model);

#endif
