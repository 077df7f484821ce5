/*
 * Prints the nanoseconds of a native indirect call, of an instance of the empty kernel, and of a
 * launch of it: a line for one thread, and a line for two.
 */
#include <outboard/outboard.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TRIES = 7, CALLS = 20000000, INSTANCES = 1000000, LAUNCHES = 20000 };

struct subject {
    ob_launcher *launcher;
    ob_launch launch;
};

static ob_error error;

static void must(ob_status status)
{
    if (status == OB_OK)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static void nothing(void)
{
}

static void call(struct subject *subject)
{
    static void (*volatile const function)(void) = nothing;
    (void)subject;
    for (int i = 0; i < CALLS; i++)
        function();
}

static void launch(struct subject *subject, uint64_t instances)
{
    const ob_result *result;
    subject->launch.global[0] = instances;
    must(ob_launcher_run(&result, subject->launcher, &subject->launch, NULL, &error));
    if (ob_result_exit_status(result))
        exit(1);
}

static void launch_wide(struct subject *subject)
{
    launch(subject, INSTANCES);
}

static void launch_often(struct subject *subject)
{
    for (int i = 0; i < LAUNCHES; i++)
        launch(subject, 1);
}

static double nanoseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static double best_of(void (*work)(struct subject *), struct subject *subject)
{
    double best = 0;
    for (int i = 0; i < TRIES; i++) {
        double start = nanoseconds_now();
        work(subject);
        double taken = nanoseconds_now() - start;
        best = i && best < taken ? best : taken;
    }
    return best;
}

static void measure(const ob_machine *machine, const ob_kernel *kernel, unsigned threads)
{
    struct subject subject = {NULL, OB_LAUNCH_INIT};
    ob_session_options options = OB_SESSION_OPTIONS_INIT;
    ob_session *session;
    options.threads = threads;
    subject.launch.kernel = kernel;
    must(ob_session_open(&session, machine, &options, &error));
    must(ob_launcher_open(&subject.launcher, session, 0, &error));
    must(ob_launcher_load(subject.launcher, kernel->image, &error));
    double instance = best_of(launch_wide, &subject) / INSTANCES;
    double whole = best_of(launch_often, &subject) / LAUNCHES;
    double native = best_of(call, NULL) / CALLS;
    printf("%f %f %f\n", native, instance, whole);
    ob_launcher_free(subject.launcher);
    ob_session_free(session);
}

int main(int argc, char **argv)
{
    ob_image *image;
    ob_machine *machine;
    ob_kernel kernel;
    if (argc != 2)
        return 2;
    must(ob_image_open(&image, argv[1], &error));
    must(ob_machine_for_kernels(&machine, image, NULL, &error));
    must(ob_kernel_find(&kernel, image, "empty", &error));
    measure(machine, &kernel, 1);
    measure(machine, &kernel, 2);
    ob_machine_free(machine);
    ob_image_free(image);
    return 0;
}
