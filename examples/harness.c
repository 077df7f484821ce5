/*
 * A test harness on the host: it loads scale.c once, and runs it on several inputs.
 *
 *     outboard cc -m coral examples/scale.c -o scale.elf
 *     cc examples/harness.c -Iinclude -Lbuild/lib -loutboard -Wl,-rpath,build/lib -o harness
 *     ./harness scale.elf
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

int main(int argc, char **argv)
{
    ob_image *image;
    ob_machine *machine;
    ob_session *session;
    check(ob_image_open(&image, argc > 1 ? argv[1] : "scale.elf", &error));
    check(ob_machine_for_image(&machine, image, NULL, &error));
    check(ob_session_open(&session, machine, NULL, &error));
    check(ob_session_load(session, image, &error));

    const int16_t input[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    check(ob_session_write_symbol(session, "input", input, sizeof input, &error));
    for (int round = 1; round <= 3; round++) {
        const ob_result *result;
        float gain = (float)round / 2, output[8];
        check(ob_session_write_symbol(session, "gain", &gain, sizeof gain, &error));
        check(ob_session_run(&result, session, NULL, &error));
        check(ob_session_read_symbol(session, "output", output, sizeof output, &error));
        printf("gain %g: output[7] = %g, in %llu cycles\n", gain, output[7],
               (unsigned long long)result->counters.cycles);
    }

    ob_session_free(session);
    ob_machine_free(machine);
    ob_image_free(image);
    return 0;
}
