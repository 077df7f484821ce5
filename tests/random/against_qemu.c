/*
 * The interpreter against QEMU, on random programs.
 *
 *     against_qemu MACHINE FIRST_SEED SEEDS [SECTION.KEY=VALUE]...
 */
#include "program.h"

#include "../must.h"
#include "base/file.h"
#include "qemu_faults.h"
#include "sim/sim.h"
#include <assert.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_REPORTED = 10 };

static uint8_t *run_on_interpreter(const struct program *program, const ob_machine *machine)
{
    struct sim *sim;
    ob_stop stop;
    uint8_t *memory = malloc(MEMORY_SIZE);
    assert(memory);
    MUST(sim_open, &sim, machine, &(struct sim_options){.engine = OB_ENGINE_INTERP});
    MUST(sim_write, sim, ORIGIN, program->memory, MEMORY_SIZE);
    sim_boot(sim, ORIGIN);
    MUST(sim_run, sim, &(ob_wait){.cycle_limit = 100000000}, &stop);
    assert(stop.reason == OB_STOP_FINISHED);
    MUST(sim_read, sim, ORIGIN, memory, MEMORY_SIZE);
    sim_close(sim);
    return memory;
}

static const char *on_if(const struct isa *isa, enum extension extension)
{
    return isa_has(isa, extension) ? "true" : "false";
}

/* QEMU's RAM is a file that we share with it, so there is nothing to load or to dump. */
static uint8_t *run_on_qemu(const struct program *program)
{
    const struct isa *isa = program->isa;
    int file = memfd_create("ram", 0), status = -1;
    assert(write(file, program->memory, MEMORY_SIZE) == MEMORY_SIZE);
    bool whole = isa_has(isa, EXT_V), wide = isa_has(isa, EXT_ZVE64F);
    struct path qemu = path_format("qemu-system-riscv%u", isa->xlen);
    struct path ram = path_format("memory-backend-file,id=ram,size=%d,mem-path=/dev/fd/%d,share=on",
                                  MEMORY_SIZE, file);
    struct path cpu = path_format(
        "rv%u,h=false,a=%s,f=%s,d=%s,c=%s,zba=%s,zbb=%s,zbc=%s,zbs=%s,%s=%s,vext_spec=v1.0,vlen=%u,"
        "elen=%u",
        isa->xlen, on_if(isa, EXT_A), on_if(isa, EXT_F), on_if(isa, EXT_D), on_if(isa, EXT_C),
        on_if(isa, EXT_ZBA), on_if(isa, EXT_ZBB), on_if(isa, EXT_ZBC), on_if(isa, EXT_ZBS),
        whole  ? "v"
        : wide ? "Zve64f"
               : "Zve32f",
        on_if(isa, EXT_ZVE32F), MAX(isa->vlen, MIN_VLEN), 8 * isa_element_bytes(isa));
    const char *command[] = {
        "timeout", "20",       qemu.text, "-machine",    "virt,memory-backend=ram",
        "-object", ram.text,   "-cpu",    cpu.text,      "-bios",
        "none",    "-display", "none",    "-nodefaults", NULL};
    pid_t child;
    assert(posix_spawnp(&child, command[0], NULL, NULL, (char **)command, environ) == 0);
    assert(waitpid(child, &status, 0) == child);
    if (status)
        printf("QEMU did not finish, so the first record that differs is where it stopped\n");
    uint8_t *memory = malloc(MEMORY_SIZE);
    assert(memory && pread(file, memory, MEMORY_SIZE, 0) == MEMORY_SIZE);
    close(file);
    return memory;
}

static size_t count_disagreements(struct program *program, const ob_machine *machine)
{
    program_generate(program, program->style == SINGLES ? MAX_RECORDS : 300,
                     program->style == SINGLES ? 1 : 2);
    uint8_t *ours = run_on_interpreter(program, machine), *theirs = run_on_qemu(program);
    size_t count = 0;
    for (size_t i = 0; i < program->record_count && count < MAX_REPORTED; i++) {
        qemu_forgive(program, i, record_in(ours, i), record_in(theirs, i));
        count += !records_agree(program, i, record_in(ours, i), record_in(theirs, i));
    }
    free(ours);
    free(theirs);
    program_free(program);
    return count;
}

/* Those that stop the hart, return from a trap or abort QEMU have tests of their own. */
static size_t count_untried(const struct program *program)
{
    size_t count = 0;
    for (const struct row *row = isa_table; row < isa_table + isa_table_size; row++) {
        bool exists = isa_has(program->isa, row->extensions) &&
                      !(row->flags & (ONLY_CORAL | TOWARD_ZERO | TO_ODD |
                                      (program->isa->xlen == 32 ? ONLY_RV64 : ONLY_RV32)));
        if (exists && row->kind != KIND_SYSTEM && !program->uses[row - isa_table] &&
            isa_has(program->isa, EXT_V)) {
            printf("%s was never tried\n", row->name);
            count++;
        }
    }
    return count;
}

int main(int argc, char **argv)
{
    struct series series = series_from_arguments(argc, argv);
    static struct program program;
    ob_machine *machine = series.machine;
    program.isa = &machine->isa;
    program.shuns = qemu_gets_wrong;
    size_t failures = 0, records = 0;
    for (uint64_t seed = series.first; seed < series.first + series.count; seed++) {
        program.style = seed % 4 ? SINGLES : TAME;
        program.dice.state = hash_mix(seed, 0);
        size_t count = count_disagreements(&program, machine);
        if (count)
            printf("seed %" PRIu64 ": %zu records differ\n", seed, count);
        failures += count;
        records += program.record_count;
    }
    failures += series.count >= 8 ? count_untried(&program) : 0;
    printf("%zu records, %zu failures\n", records, failures);
    ob_machine_free(machine);
    return failures != 0;
}
