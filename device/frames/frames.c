/* The program that `outboard tile` runs. */
#include <outboard/board.h>
#include <outboard/device.h>
#include <outboard/frames.h>
#include <outboard/tile_signals.h>
#include <string.h>

#ifdef OB_BOARD
#pragma clang section text = ".text.ob_tiler"
#endif

struct ob_frames_job ob_frames_job = {.frames = 1}; /* in .data, which start-up code leaves alone */
struct ob_frames_report ob_frames_report;

struct stage {
    struct ob_frames_step *step;
    ob_tile_setup *setup;
    ob_vision_matrix matrix;
    int (*run)(const ob_tile *tile, void *context);
    void *context;
    uint64_t *cycles;
};

typedef ob_tile_kernel maker(struct stage *stage);

/*
 * One word of the counter is enough for a tile, and on RV32 is a third of the work. How it is read
 * is a signal to the profiler, which therefore costs nothing.
 */
#ifdef __riscv
#define LOW_CYCLES(instruction)                                                  \
    ({                                                                           \
        uintptr_t low;                                                           \
        __asm__ volatile(instruction " %0, mcycle, 0" : "=r"(low) : : "memory"); \
        low;                                                                     \
    })
#else
#define LOW_CYCLES(instruction) (uintptr_t)ob_cycles()
#endif

static int run_timed(const ob_tile *tile, void *context)
{
    const struct stage *stage = context;
    uintptr_t start = LOW_CYCLES("csrrsi"); /* OB_SIGNAL_TILE_START */
    int result = stage->run(tile, stage->context);
    *stage->cycles += LOW_CYCLES("csrrci") - start; /* OB_SIGNAL_TILE_END */
    return result;
}

static void make_chain(ob_tile_kernel *kernels, ob_tile_setup *setup)
{
    static struct stage stages[OB_TILE_MAX_KERNELS];
    for (size_t i = 0; i < setup->kernel_count; i++) {
        struct stage *stage = &stages[i];
        stage->step = &ob_frames_job.steps[i];
        stage->setup = setup;
        stage->cycles = &ob_frames_report.kernel_cycles[i];
        kernels[i] = ((maker *)(uintptr_t)stage->step->maker)(stage);
        stage->run = kernels[i].run;
        stage->context = kernels[i].context;
        kernels[i].run = stage->run ? run_timed : NULL;
        kernels[i].context = stage;
    }
}

/* The signal directly follows the read, so a profile covers just the cycles that are counted. */
#ifdef __riscv
#define CYCLES_AT(signal)                                 \
    ({                                                    \
        uint64_t near = ob_cycles();                      \
        uintptr_t low;                                    \
        __asm__ volatile("csrr %0, mcycle\n\t.insn 4, %1" \
                         : "=r"(low)                      \
                         : "i"(OB_SIGNAL_BITS(signal))    \
                         : "memory");                     \
        near + (uintptr_t)(low - (uintptr_t)near);        \
    })
#else
#define CYCLES_AT(signal) ob_cycles()
#endif

static void stream(ob_tiler *tiler, const struct ob_frames_job *job)
{
    ob_tile_image images[OB_TILE_MAX_IMAGES];
    for (size_t i = 0; i < job->image_count; i++) {
        const struct ob_frames_image *image = &job->images[i];
        images[i] = (ob_tile_image){(void *)(uintptr_t)image->address, (ob_tile_type)image->type,
                                    job->width, job->height, image->stride};
    }
    for (uint32_t i = 0; i < job->frames && tiler->error.status == OB_TILE_OK; i++) {
        uint64_t start = CYCLES_AT(OB_SIGNAL_FRAME_START);
        ob_tile_process(tiler, images, job->image_count);
        ob_frames_report.cycles += CYCLES_AT(OB_SIGNAL_FRAME_END) - start;
    }
}

int main(void)
{
    static ob_tiler tiler;
    const struct ob_frames_job *job = &ob_frames_job;
    struct ob_frames_report *report = &ob_frames_report;
    ob_tile_kernel kernels[OB_TILE_MAX_KERNELS];
    ob_tile_setup setup = {
        .width = job->width,
        .height = job->height,
        .kernels = kernels,
        .kernel_count = job->step_count,
        .dma = ob_board_dma(),
        .scratch = ob_board_scratch(),
        .scratch_size = ob_board_scratch_size(),
        .border = (ob_tile_border)job->border,
        .constant = job->constant,
        .mode = (ob_tile_mode)job->mode,
        .tile_width = job->tile_width,
        .tile_height = job->tile_height,
    };
    make_chain(kernels, &setup);
    if (ob_tile_create(&tiler, &setup) == OB_TILE_OK)
        stream(&tiler, job);
    ob_tile_delete(&tiler);

    report->is_done = 1;
    report->scratch_size = (uint32_t)setup.scratch_size;
    report->rim_x = (uint32_t)tiler.rim_x;
    report->rim_y = (uint32_t)tiler.rim_y;
    report->costs = setup.dma->costs;
    report->plan = tiler.plan;
    report->error = tiler.error;
    return tiler.error.status == OB_TILE_KERNEL_FAILED ? tiler.error.value
                                                       : tiler.error.status != OB_TILE_OK;
}

/* ---- The operations. Each has a section of its own, so that the unused ones are dropped. ---- */

#ifdef OB_BOARD
#pragma clang section text = ""
#endif

#define OPERATION(name, arguments)                       \
    maker ob_frames_##name;                              \
    ob_tile_kernel ob_frames_##name(struct stage *stage) \
    {                                                    \
        const struct ob_frames_step *step = stage->step; \
        (void)step;                                      \
        return ob_vision_##name arguments;               \
    }

/* The weights are read for each strip of each row, so they go at the end of scratch memory. */
static const ob_vision_matrix *with_near_weights(struct stage *stage)
{
    const struct ob_frames_step *step = stage->step;
    const int16_t *weights = (const int16_t *)(uintptr_t)step->data;
    size_t size = sizeof *weights * step->width * step->height;
    if (stage->setup->scratch_size >= size) {
        stage->setup->scratch_size = (stage->setup->scratch_size - size) & ~(size_t)1;
        weights = memcpy((char *)stage->setup->scratch + stage->setup->scratch_size, weights, size);
    }
    stage->matrix = (ob_vision_matrix){weights, step->width, step->height, step->shift};
    return &stage->matrix;
}

OPERATION(add, (step->inputs[0], step->inputs[1], step->result, step->overflow))
OPERATION(subtract, (step->inputs[0], step->inputs[1], step->result, step->overflow))
OPERATION(absdiff, (step->inputs[0], step->inputs[1], step->result))
OPERATION(threshold, (step->inputs[0], &step->range))
OPERATION(magnitude, ())
OPERATION(narrow, (step->shift))
OPERATION(box3x3, ())
OPERATION(gaussian3x3, ())
OPERATION(sobel3x3, ())
OPERATION(median3x3, ())
OPERATION(erode3x3, ())
OPERATION(dilate3x3, ())
OPERATION(convolve, (with_near_weights(stage), step->result))

maker ob_frames_own;

ob_tile_kernel ob_frames_own(struct stage *stage)
{
    return *(const ob_tile_kernel *)(uintptr_t)stage->step->data;
}
