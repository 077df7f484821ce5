/* A report as JSON. docs/formats.md lists the keys. */
#include "run/result.h"

#include <outboard/tiling.h>

const char *ob_buffering_name(ob_buffering buffering)
{
    static const char *const names[] = {"double", "single", "direct"};
    return names[buffering];
}

static json_t *measures_of(const ob_tiling_report *report)
{
    json_t *operations = json_array();
    for (size_t i = 0; i < OB_MAX_OPERATIONS && report->operations[i].name; i++)
        json_array_append_new(
            operations, json_pack("{s:o?, s:I}", "name", json_string(report->operations[i].name),
                                  "cycles", (json_int_t)report->operations[i].cycles));
    json_t *tile =
        json_pack("{s:i, s:i, s:i, s:i, s:i, s:i}", "width", report->tile_width, "height",
                  report->tile_height, "columns", report->columns, "rows", report->rows,
                  "scratch_used", report->scratch_used, "scratch_size", report->scratch_size);
    return json_pack(
        "{s:s, s:o, s:I, s:I, s:I, s:s, s:o}", "mode", ob_buffering_name(report->buffering), "tile",
        tile, "cycles", (json_int_t)report->cycles, "compute_cycles",
        (json_int_t)report->compute_cycles, "dma_cycles", (json_int_t)report->dma_cycles, "bound",
        report->dma_cycles > report->compute_cycles ? "dma" : "compute", "operations", operations);
}

static void add_comparison(json_t *root, const ob_tiling_comparison *comparison)
{
    if (comparison->trial_count)
        json_object_set_new(root, "sweep", json_array());
    for (size_t i = 0; i < comparison->trial_count; i++) {
        const ob_tiling_trial *trial = &comparison->trials[i];
        json_array_append_new(json_object_get(root, "sweep"),
                              json_pack("{s:i, s:i, s:I, s:b, s:b}", "width", trial->width,
                                        "height", trial->height, "cycles",
                                        (json_int_t)trial->cycles, "planned", trial->is_planned,
                                        "ti_rule", trial->is_by_ti_rule));
    }
    if (comparison->mode_count)
        json_object_set_new(root, "modes", json_array());
    for (size_t i = 0; i < comparison->mode_count; i++)
        json_array_append_new(json_object_get(root, "modes"), measures_of(&comparison->modes[i]));
}

ob_status ob_tiling_save(const ob_tiling_report *report, const ob_tiling_comparison *comparison,
                         const char *path, ob_error *error)
{
    json_t *root = result_to_json(report->result);
    json_object_update_new(root, json_pack("{s:i, s:i, s:I}", "width", report->width, "height",
                                           report->height, "frames", (json_int_t)report->frames));
    if (report->is_complete)
        json_object_update_new(root, measures_of(report));
    if (*report->failure)
        json_object_set_new(root, "failure", json_string(report->failure));
    if (comparison)
        add_comparison(root, comparison);
    return result_write(root, path, error);
}
