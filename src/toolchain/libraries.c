/* The libraries under device/, which a program gets just by calling them. */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include <inttypes.h>

/* ORDER: device/board/board.c */
static void describe_board(struct strings *options, const ob_machine *machine)
{
    const struct region *engine = machine_dma(machine);
    if (machine->hart_memory)
        strings_add(options, "-DOB_SEVERAL_HARTS");
    if (!engine)
        return;
    strings_add(options, "-DOB_DMA_%s=0x%" PRIx64,
                engine->type == REGION_REFSI_DMA ? "REFSI" : "CORAL", engine->base);
    strings_add(options, "-DOB_DMA_HARDWARE_CHANNELS=%" PRIu64, engine->dma.channels);
    strings_add(options, "-DOB_DMA_BANDWIDTH=%" PRIu64, engine->dma.bandwidth);
    strings_add(options, "-DOB_DMA_TRANSFER_CYCLES=%" PRIu64, engine->dma.transfer_cycles);
    strings_add(options, "-DOB_DMA_ROW_CYCLES=%" PRIu64, engine->dma.row_cycles);
}

static void favour_speed(struct strings *options, const ob_machine *machine)
{
    strings_add(options, "-fno-math-errno");
    if (machine->toolchain.libc != LIBC_SMALL)
        strings_add(options, "-O2");
}

/*
 * The library NAME is device/NAME/NAME*.c. Its headers are in device/NAME/outboard/, and its
 * symbols start with ob_NAME_.
 */
static const struct library {
    const char *name;
    const char *calls; /* another library; naming it saves a link */
    void (*add_options)(struct strings *options, const ob_machine *machine);
} libraries[] = {
    {"board", "dma", describe_board},
    {"dma", NULL, favour_speed},
    {"fat"},
    {"frames"},
    {"module"},
    {"runner"},
    {"sampler"},
    {"tile", "dma", favour_speed},
    {"vision", NULL, favour_speed},
};

unsigned libraries_named(const char *name)
{
    for (unsigned i = 0; name && i < COUNT_OF(libraries); i++)
        if (strcmp(name, libraries[i].name) == 0)
            return 1U << i;
    return 0;
}

unsigned libraries_missed(const char *line)
{
    static const char start[] = "undefined symbol: ob_";
    const char *name = strstr(line, start);
    if (!name)
        return 0;
    name += strlen(start);
    return libraries_named(path_format("%.*s", (int)strcspn(name, "_"), name).text);
}

void libraries_add_headers(struct strings *command, const char *device)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        strings_add(command, "-idirafter%s/%s", device, libraries[i].name);
}

static ob_status add_library(struct strings *link, const struct library *library,
                             const struct build *build, ob_error *error)
{
    struct strings sources = {0}, options = {0};
    glob_t found;
    path_glob(&found, path_of_resource("device").text,
              path_format("%s/%s*.c", library->name, library->name).text);
    strings_add(link, "-Wl,--start-lib");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        strings_add(&sources, "%s/%s", library->name, basename(found.gl_pathv[i]));
        strings_add(link, "%s", build_object_of(build, found.gl_pathv[i]).text);
    }
    strings_add(link, "-Wl,--end-lib");
    globfree(&found);

    strings_add(&options, "-DOB_BOARD");
    if (library->add_options)
        library->add_options(&options, build->machine);
    ob_status status = build_objects(&sources, &options, build, error);
    strings_free(&sources);
    strings_free(&options);
    return status;
}

ob_status libraries_add(struct strings *link, const struct build *build, ob_error *error)
{
    unsigned wanted = build->libraries;
    for (unsigned i = 0; i < COUNT_OF(libraries); i++)
        if (build->libraries >> i & 1)
            wanted |= libraries_named(libraries[i].calls);
    for (unsigned i = 0; i < COUNT_OF(libraries); i++)
        if (wanted >> i & 1)
            TRY(add_library(link, &libraries[i], build, error));
    return wanted & libraries_named("sampler") ? sampler_add(link, build, error) : OB_OK;
}
