/*
 * The code that an instance starts in. It has its number in a0 and its command's first slice in
 * a1, and finds all else in the state; so the same code serves every launch, and stays compiled.
 */
#include "launch/launcher.h"

enum { ZERO, GP = 3, TP, T0, T1, T2, A0 = 10, A1 };

#define R_TYPE(match, rd, rs1, rs2) ((match) | (rd) << 7 | (rs1) << 15 | (uint32_t)(rs2) << 20)
#define FIELD(member) ((uint32_t)offsetof(struct ob_state, member))

#define LUI(rd, address) (0x37 | (rd) << 7 | (address))
#define ADD(rd, rs1, rs2) R_TYPE(0x00000033, rd, rs1, rs2)
#define DIVU(rd, rs1, rs2) R_TYPE(0x02005033, rd, rs1, rs2)
#define REMU(rd, rs1, rs2) R_TYPE(0x02007033, rd, rs1, rs2)
#define ADDI(rd, rs1, amount) R_TYPE(0x00000013, rd, rs1, amount)
#define JR(rs1) R_TYPE(0x00000067, ZERO, rs1, 0)
#define LOAD(rd, member) R_TYPE(0x00003003, rd, T0, FIELD(member))
#define STORE(rs2, member) \
    (R_TYPE(0x00003023, FIELD(member) & 31, T0, rs2) | FIELD(member) >> 5 << 25)

static const uint32_t begin[] = {
    LUI(T0, OB_STATE_ADDRESS),
    LOAD(GP, global_pointer),
    ADDI(TP, T0, THREAD_VARIABLES - OB_STATE_ADDRESS),
};

/* It leaves the group's place in its slice in a0, and that slice in a1. */
static const uint32_t find_group[] = {
    LOAD(T1, group_count[0]), DIVU(T2, A0, T1),         REMU(A0, A0, T1), ADD(A1, A1, T2),
    STORE(A0, group_id[0]),   LOAD(T1, group_count[1]), REMU(T2, A1, T1), STORE(T2, group_id[1]),
    DIVU(T2, A1, T1),         STORE(T2, group_id[2]),
};

static const uint32_t pass_state[] = {LOAD(A0, arguments), ADDI(A1, T0, 0)};
static const uint32_t enter[] = {LOAD(T1, entry), JR(T1)};

_Static_assert(sizeof begin + sizeof find_group + sizeof pass_state + sizeof enter <=
                   MAX_STUB * sizeof(uint32_t),
               "there is room for the longest");

static void assemble(uint32_t code[MAX_STUB], enum stub stub)
{
    code = mempcpy(code, begin, sizeof begin);
    if (stub != STUB_ITEM)
        code = mempcpy(code, find_group, sizeof find_group);
    if (stub != STUB_SLICE)
        code = mempcpy(code, pass_state, sizeof pass_state);
    memcpy(code, enter, sizeof enter);
}

ob_status stubs_write(ob_launcher *launcher, ob_error *error)
{
    uint32_t stubs[STUB_COUNT][MAX_STUB] = {0};
    for (enum stub stub = 0; stub < STUB_COUNT; stub++)
        assemble(stubs[stub], stub);
    return ob_session_write(launcher->session, CONTROL(launcher, stubs), stubs, sizeof stubs,
                            error);
}
