/* A result as JSON, for callers that add keys to what ob_result_save would write. */
#ifndef RUN_RESULT_H
#define RUN_RESULT_H

#include <jansson.h>
#include <outboard/session.h>

json_t *result_to_json(const ob_result *result);

/* Takes the object. */
ob_status result_write(json_t *root, const char *path, ob_error *error);

#endif
