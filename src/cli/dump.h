/* --dump and --disassemble. */
#ifndef CLI_DUMP_H
#define CLI_DUMP_H

#include "cli/memory.h"
#include <outboard/outboard.h>

/* Each shows a range of the file. It complains and returns the reason if it cannot. */
ob_status dump_image(const ob_image *image, const char *text);
ob_status disassemble_image(const ob_image *image, const char *text);

/* Before a run. It complains and returns false unless each range lies in memory. */
bool dumps_check(const struct list *ranges, const ob_image *image, const ob_machine *machine,
                 ob_session *session);

/* After it. */
bool dumps_print(const struct list *ranges, const ob_image *image, ob_session *session);

#endif
