/*
 * A random program: fragments of random code, and records of state to run them on.
 *
 * The program takes each record in turn, loads every register from it, runs its fragment, and
 * stores every register back. A trap is noted in the record and the instruction skipped. So the
 * records are both the question and the answer, and one wrong answer does not spoil the next.
 */
#ifndef TESTS_RANDOM_PROGRAM_H
#define TESTS_RANDOM_PROGRAM_H

#include "assembler.h"
#include "dice.h"
#include "machine/machine.h"
#include "sim/isa/vector.h"

/* Places in the program's memory, which starts at ORIGIN. The last of it is RAM. */
#define ORIGIN 0x80000000U
enum {
    POOLS_AT = 3 << 20,
    POOL_SIZE = 4096,
    RAM_AT = 4 << 20,
    RECORDS_AT = 5 << 20,
    MEMORY_SIZE = 32 << 20,
    MAX_RECORDS = 2500,
};
enum { FINISHER = 0x100000, CLINT = 0x2000000, NOWHERE = 0x18000000 };

/* No random instruction writes these. */
enum { X_RECORD = 3, X_LOOPS = 4 };

enum { SCRATCH_SIZE = 4096, MAX_DEPTH = 3 };

/* X_RECORD points at `x`, so the scratch memory is at negative offsets. */
struct record {
    uint8_t scratch[SCRATCH_SIZE];
    uint64_t x[32], f[32];
    uint64_t vl, vtype, vstart, vxrm, vxsat, fcsr, mscratch;
    uint64_t traps, cause, value, history; /* how many; the last one; a hash of them all */
    uint64_t entry, spills[2], return_addresses[MAX_DEPTH];
    uint8_t v[32 * MAX_VLENB];
};

#define FIELD(name) (offsetof(struct record, name) - offsetof(struct record, x))

enum style {
    SINGLES, /* each fragment is one instruction, legal or not, and whatever sets it up */
    TAME,    /* loops, branches and calls, in which vtype is always known */
    WILD,    /* also what only our own engines agree on: timers, counters, any vtype anywhere */
};

struct fragment {
    uint32_t start, end;
    struct insn subject; /* of SINGLES */
    unsigned vstart;     /* that it starts from */
};

struct program {
    const struct isa *isa;
    enum style style;
    struct dice dice;
    /* If set, it keeps an instruction out. `vtype` is what it would run under. */
    bool (*shuns)(const struct program *program, const struct insn *insn, unsigned vtype);

    uint8_t *memory;
    struct assembler code;
    struct fragment fragments[MAX_RECORDS]; /* one for each record */
    size_t record_count;
    uint32_t uses[512]; /* of each row of the table */
};

/* Seeds to try, and a machine that has the memory and the devices that a program needs. */
struct series {
    ob_machine *machine;
    uint64_t first, count;
};

/* From MACHINE FIRST_SEED SEEDS [SECTION.KEY=VALUE]... */
struct series series_from_arguments(int argc, char **argv);

/* The caller fills in the first four fields. Each fragment gets `runs` records. */
void program_generate(struct program *program, size_t fragment_count, size_t runs);
void program_free(struct program *program);

static inline struct record *record_in(uint8_t *memory, size_t index)
{
    return (struct record *)(memory + RECORDS_AT) + index;
}

static inline uint32_t pool_place(enum flavour flavour, unsigned size)
{
    return POOLS_AT + (4 * flavour + bit_length(size) - 1) * POOL_SIZE;
}

/* ---- fragment.c ---- */

unsigned roll_vtype(struct dice *dice, const struct isa *isa);

/* Writes random code that starts under `vtype`. */
void write_fragment(struct program *program, struct fragment *fragment, unsigned vtype, bool calm);

/* ---- instruction.c ---- */

struct writer {
    struct program *program;
    struct assembler *a;
    struct dice *dice;
    unsigned vtype;
    bool calm;
    uint32_t reserved;   /* x registers that must not be written */
    unsigned favourites; /* half of all register fields are this or the next three */
    unsigned vstart;     /* of the last instruction */
};

/* A register that may be written, other than x0. */
unsigned roll_free_register(struct writer *w);

/* Writes one instruction, after whatever gives it something to work on. */
struct insn write_instruction(struct writer *w);

/* A load or a store of any kind off `base`, with nothing to set it up. */
void write_access(struct writer *w, unsigned base);

/* ---- report.c ---- */

/* If two outcomes of one record differ, it prints how, and the record's fragment. */
bool records_agree(const struct program *program, size_t index, const struct record *ours,
                   const struct record *theirs);

/* The same for one number, and for all of a hart's registers and counters. */
struct hart;
bool same(const char *name, size_t index, uint64_t ours, uint64_t theirs);
bool harts_agree(const struct hart *ours, const struct hart *theirs);

#endif
