#include "cli/tile_text.h"

#include "cli/messages.h"
#include <inttypes.h>
#include <stdio.h>

struct shape {
    char text[24];
};

static struct shape shape_of(uint32_t width, uint32_t height)
{
    struct shape shape;
    snprintf(shape.text, sizeof shape.text, "%ux%u", width, height);
    return shape;
}

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 1;
}

static void print_cycles(const ob_tiling_report *report, const char *name, uint64_t cycles)
{
    fprintf(stderr, "%-10s%12" PRIu64 " cycles %9.3f a pixel", name, cycles,
            ratio(cycles, (uint64_t)report->width * report->height));
}

void print_tiling(const ob_tiling_report *report)
{
    static const char *const modes[] = {"double-buffered", "single-buffered", "without DMA"};
    uint64_t compute = report->compute_cycles, dma = report->dma_cycles;
    flush_stdout();
    fprintf(stderr, "%ux%u in %ux%u tiles of %ux%u, %s, in %u of %u bytes of scratch\n",
            report->width, report->height, report->columns, report->rows, report->tile_width,
            report->tile_height, modes[report->buffering], report->scratch_used,
            report->scratch_size);
    print_cycles(report, "compute", compute);
    for (size_t i = 0; report->operations[1].name && i < OB_MAX_OPERATIONS; i++)
        if (report->operations[i].name)
            fprintf(stderr, "%s %s %.0f%%", i ? "," : " ", report->operations[i].name,
                    100 * ratio(report->operations[i].cycles, compute));
    fputc('\n', stderr);
    print_cycles(report, "DMA", dma);
    bool has_no_engine = compute && !dma && report->buffering != OB_BUFFERING_DIRECT;
    fputs(has_no_engine ? "  there is no engine, so the core copies\n" : "\n", stderr);
    print_cycles(report, report->frames > 1 ? "each frame" : "total", report->cycles);
    fprintf(stderr, "  %s is the limit, and this is %.3f times that\n",
            dma > compute ? "DMA" : "compute",
            ratio(report->cycles, dma > compute ? dma : compute));
}

static void print_trial(const ob_tiling_trial *trial, uint64_t best)
{
    fprintf(stderr, "  %-14s%12" PRIu64 " %+8.1f%%%s%s\n",
            shape_of(trial->width, trial->height).text, trial->cycles,
            100 * (ratio(trial->cycles, best) - 1), trial->is_planned ? "  planned" : "",
            trial->is_by_ti_rule ? "  TI's rule" : "");
}

void print_plan(const ob_tiling_report *report, const ob_tiling_trial *trials, size_t count)
{
    enum { RIVALS = 5 };
    fprintf(stderr,
            "\nA tile needs a halo of %ux%u. A transfer takes %u cycles, %u more for each row, and "
            "one for\nevery %u bytes. Of the shapes that fit, the planner takes the one with the "
            "least score:\n",
            report->halo_x, report->halo_y, report->transfer_cycles, report->row_cycles,
            report->bandwidth);
    fprintf(stderr,
            "  %-14s%12.0f  the engine's time; small tiles add transfers and halos\n"
            "  %-14s%12.0f  that of it which computing cannot hide; large tiles add to this\n"
            "  %-14s%12.0f  the core's, for each tile, each row and each pixel computed twice\n"
            "Some other scores:\n",
            "DMA", report->planned_dma, "exposed", report->planned_exposed, "overhead",
            report->planned_overhead);
    for (size_t i = 0; i < count; i++)
        if (i <= RIVALS || trials[i].is_planned || trials[i].is_by_ti_rule)
            print_trial(&trials[i], trials->cycles);
}

void print_sweep(const ob_tiling_trial *trials, size_t count)
{
    fprintf(stderr, "\n  %-14s%12s %9s\n", "tile", "cycles", "over best");
    for (size_t i = 0; i < count; i++)
        print_trial(&trials[i], trials->cycles);
}

void print_modes(const ob_tiling_report *reports, size_t count)
{
    fprintf(stderr, "\n  %-8s%-14s%12s%12s%12s\n", "mode", "tile", "compute", "DMA", "total");
    for (const ob_tiling_report *at = reports; at < reports + count; at++)
        fprintf(stderr, "  %-8s%-14s%12" PRIu64 "%12" PRIu64 "%12" PRIu64 " %8.2f times\n",
                ob_buffering_name(at->buffering), shape_of(at->tile_width, at->tile_height).text,
                at->compute_cycles, at->dma_cycles, at->cycles, ratio(at->cycles, reports->cycles));
}
