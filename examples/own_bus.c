/*
 * An SoC's application core boots Coral. All that Outboard gets is a way to read and to write the
 * bus; loading, the boot sequence, the console and fault reports are built on those two.
 *
 *     outboard cc -m coral examples/scale.c -o scale.elf
 *     cc examples/own_bus.c -Iinclude -Lbuild/lib -loutboard -Wl,-rpath,build/lib -o own_bus
 *     ./own_bus scale.elf
 */
#include <outboard/outboard.h>
#include <stdio.h>
#include <stdlib.h>

static ob_error error;

static void check(ob_status status)
{
    if (status != OB_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

/*
 * ---- The hardware ----
 *
 * On a real SoC these two copy to and from the window at which Coral is mapped. Registers come as
 * aligned 32-bit words. Here a second session plays the chip, and runs a little at each read.
 */

static ob_status bus_read(void *chip, uint64_t address, void *data, size_t size, ob_error *failure)
{
    const ob_result *result;
    ob_run_options moment = OB_RUN_OPTIONS_INIT;
    moment.timeout = 0.001;
    ob_session_resume(&result, chip, &moment, NULL); /* refused while the core is in reset */
    return ob_session_read(chip, address, data, size, failure);
}

static ob_status bus_write(void *chip, uint64_t address, const void *data, size_t size,
                           ob_error *failure)
{
    return ob_session_write(chip, address, data, size, failure);
}

/* Its memory starts empty, and it answers none of the program's calls. */
static ob_session *power_on(const ob_machine *machine, const ob_image *image)
{
    ob_session *chip;
    check(ob_session_open(&chip, machine, NULL, &error));
    check(ob_session_load_symbols(chip, image, &error));
    return chip;
}

/* ---- The application ---- */

static void print(void *context, int stream, const void *bytes, size_t size)
{
    (void)context;
    fwrite(bytes, 1, size, stream == 2 ? stderr : stdout);
}

static int scale(ob_session *coral)
{
    const ob_result *result;
    const int16_t input[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    float gain = 1.5F, output[8];
    ob_run_options limits = OB_RUN_OPTIONS_INIT;
    limits.timeout = 10;
    check(ob_session_write_symbol(coral, "input", input, sizeof input, &error));
    check(ob_session_write_symbol(coral, "gain", &gain, sizeof gain, &error));
    check(ob_session_run(&result, coral, &limits, &error));
    if (result->outcome != OB_OUTCOME_EXIT) {
        fprintf(stderr, "%s\n%s", result->summary,
                result->fault.report ? result->fault.report : "");
        return ob_result_exit_status(result);
    }
    check(ob_session_read_symbol(coral, "output", output, sizeof output, &error));
    for (int i = 0; i < 8; i++)
        printf("%g%c", output[i], i < 7 ? ' ' : '\n');
    return ob_result_exit_status(result);
}

int main(int argc, char **argv)
{
    ob_image *image;
    ob_machine *machine;
    check(ob_image_open(&image, argc > 1 ? argv[1] : "scale.elf", &error));
    check(ob_machine_for_image(&machine, image, NULL, &error));
    ob_session *chip = power_on(machine, image), *coral;

    ob_session_options options = OB_SESSION_OPTIONS_INIT;
    options.target_ops = &(ob_target_ops){sizeof(ob_target_ops), bus_read, bus_write};
    options.target = chip;
    options.output = print;
    check(ob_session_open(&coral, machine, &options, &error));
    check(ob_session_load(coral, image, &error));
    int status = scale(coral);

    ob_session_free(coral);
    ob_session_free(chip);
    ob_machine_free(machine);
    ob_image_free(image);
    return status;
}
