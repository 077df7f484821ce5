/* Machine files. One that is accepted has to survive being recorded, and has to run a program. */
#include "../fuzz.h"

#include "machine/entries.h"
#include "sim/sim.h"

static void add_file(const char *path)
{
    struct bytes file = read_source_file(path);
    add_seed(file.data, file.size);
    free(file.data);
}

static void prepare(void)
{
    struct strings names = {0};
    builtin_machine_names(&names);
    for (size_t i = 0; i < names.count; i++)
        add_file(path_format("machines/%s.ini", names.items[i]).text);
    strings_free(&names);
    add_file("tests/samples/machine-format-1.ini");
}

/* An ELF file holds this text in place of the machine. */
static void check_recording(const ob_machine *machine)
{
    ob_machine *again;
    MUST(machine_parse, &again, machine->text, "recorded.ini", NULL);
    assert(strcmp(again->name, machine->name) == 0 &&
           strcmp(again->description, machine->description) == 0);
    ob_machine_free(again);
}

static void run_a_loop(const ob_machine *machine, const struct region *code)
{
    static const uint32_t loop[] = {
        0x00000417, /* auipc s0, 0 */
        0x20000293, /* li t0, 0x200 */
        0x3002a073, /* csrs mstatus, t0 */
        0x00042503, /* lw a0, 0(s0) */
        0x00a585b3, /* add a1, a1, a0 */
        0x02a5c633, /* div a2, a1, a0 */
        0x0d1072d7, /* vsetvli t0, zero, e32, m2, ta, ma */
        0x02046107, /* vle32.v v2, (s0) */
        0x96212257, /* vmul.vv v4, v2, v2 */
        0xfe9ff06f, /* j to the lw */
    };
    struct sim *sim;
    ob_error error = {0};
    if (!succeeded(sim_open(&sim, machine, &(struct sim_options){OB_ENGINE_INTERP}, &error),
                   &error))
        return;
    MUST(sim_write, sim, code->base, loop, MIN(sizeof loop, code->size));
    sim_boot(sim, code->base);
    MUST(sim_run, sim, &(ob_wait){200}, &(ob_stop){0});
    sim_close(sim);
}

static bool run(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    assert(text);

    ob_machine *machine;
    ob_error error = {0};
    bool accepted = succeeded(machine_parse(&machine, text, "input.ini", NULL, &error), &error);
    free(text);
    if (!accepted)
        return false;
    check_recording(machine);
    if (!machine->variant && machine->toolchain.code)
        run_a_loop(machine, machine->toolchain.code);
    ob_machine_free(machine);
    return true;
}

const struct fuzzer fuzz_machine = {prepare, run, 1000};
