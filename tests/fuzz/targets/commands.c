/*
 * Command buffers for RefSi. An input lies at the start of DRAM, where it may also serve as a
 * kernel's code. Whatever it does, the device has to be fit for the next buffer.
 */
#include "../fuzz.h"

enum { TCDM = 0x10000000, DRAM = 0x40000000, DATA = DRAM + 0x8000, WINDOW = 0x14000000 };
enum { DMA = 0x20002000, COUNTERS = 0x20100000 };

static ob_machine *machine;

static void add_command(struct packer *seed, ob_opcode opcode, uint32_t operand,
                        const uint64_t *payload, size_t size)
{
    pack_bytes(seed, &(uint64_t){ob_command_header(opcode, size / 8, operand)}, 8);
    pack_bytes(seed, payload, size);
}

#define ADD(opcode, operand, ...)                                               \
    add_command(&seed, OB_COMMAND_##opcode, operand, (uint64_t[]){__VA_ARGS__}, \
                sizeof((uint64_t[]){__VA_ARGS__}))

static void prepare(void)
{
    /* Small memories bound what one copy can cost. */
    machine = machine_named("refsi", (const char *[]){"tcdm.size=64K", "dram.size=64K", NULL});
    struct packer seed = {0};

    ADD(STORE_IMM64, DATA, 11);
    ADD(LOAD_REG64, OB_CMP_SCRATCH, DATA);
    ADD(STORE_REG64, OB_CMP_SCRATCH, TCDM);
    ADD(COPY_MEM64, 4, DATA, DATA + 8, 0);
    ADD(COPY_MEM64, 2, COUNTERS, DATA, OB_UNIT_HART << 24 | 1);
    add_command(&seed, OB_COMMAND_SYNC_CACHE, 3, NULL, 0);
    add_command(&seed, OB_COMMAND_FINISH, 0, NULL, 0);
    add_packed_seed(&seed);

    /* Source, destination, three sizes and four strides; then the start, and a wait. */
    const uint64_t transfer[] = {DATA, TCDM, 16, 4, 2, 32, 256, 16, 64};
    for (unsigned i = 0; i < COUNT_OF(transfer); i++)
        ADD(STORE_IMM64, DMA + 24 + 8 * i, transfer[i]);
    ADD(STORE_IMM64, DMA, 0xf1);
    ADD(STORE_IMM64, DMA + 16, 1);
    add_packed_seed(&seed);

    /* The kernel is: sd a0, -8(sp); ld a1, -8(sp); add a0, a0, a1; ret. */
    ADD(NOP, 0, 0xff813583fea13c23, 0x0000806700b50533);
    ADD(WRITE_REG64, OB_CMP_ENTRY, DRAM + 8);
    ADD(WRITE_REG64, OB_CMP_UNIFORM_BLOCK, DATA);
    ADD(WRITE_REG64, OB_CMP_THREAD_DATA, (uint64_t)16 << 40 | 8 << 16);
    ADD(RUN_KERNEL_SLICE, 2, 5, 0);
    ADD(WRITE_REG64, OB_CMP_WINDOW_BASE, WINDOW);
    ADD(WRITE_REG64, OB_CMP_WINDOW_TARGET, TCDM);
    ADD(WRITE_REG64, OB_CMP_WINDOW_SCALE, 13);
    ADD(WRITE_REG64, OB_CMP_WINDOW_MODE,
        (uint64_t)0xfff << 32 | OB_WINDOW_ACTIVE | OB_WINDOW_PER_HART);
    ADD(WRITE_REG64, OB_CMP_STACK_TOP, WINDOW + 0x1000);
    ADD(RUN_INSTANCES, 2 << 8, 6, DATA, DMA);
    add_packed_seed(&seed);
}

static bool execute(ob_session *session, size_t size)
{
    const ob_result *result;
    ob_run_options options = OB_RUN_OPTIONS_INIT;
    options.max_cycles = 2000;
    MUST(ob_session_execute, &result, session, (ob_range){DRAM, size}, &options);
    return result->outcome == OB_OUTCOME_EXIT;
}

static bool run(const uint8_t *data, size_t size)
{
    ob_session *session;
    ob_session_options options = OB_SESSION_OPTIONS_INIT;
    options.engine = OB_ENGINE_INTERP;
    MUST(ob_session_open, &session, machine, &options);
    MUST(ob_session_write, session, DRAM, data, size);
    bool accepted = execute(session, size);
    bool is_fit = execute(session, 0);
    assert(is_fit);
    ob_session_free(session);
    return accepted;
}

const struct fuzzer fuzz_commands = {prepare, run, 1000};
