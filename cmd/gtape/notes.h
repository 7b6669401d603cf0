/* Prints the notes, warnings and errors of the command on standard error. */
#ifndef GTAPE_CMD_NOTES_H
#define GTAPE_CMD_NOTES_H

#include "base/macros.h"

/* Prints one line that begins with "gtape: ". */
void note(const char *format, ...) PRINTF_LIKE(1);

/* Prints a warning, unless the same one was printed recently. */
void note_warning(const char *message);

/* Makes the notes that follow begin with a model's name, until this is called with NULL. Earlier warnings may then be
 * printed again. */
void note_about(const char *model);

#endif
