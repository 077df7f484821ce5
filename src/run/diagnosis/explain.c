/* What a trap most likely means, and what to try. */
#include "run/diagnosis/scene.h"

#include "base/error.h"
#include "sim/code.h"
#include "sim/csr.h"
#include "sim/isa/integer.h"
#include <ctype.h>
#include <inttypes.h>

enum { NEARBY = 1 << 20, X_A7 = 17, PROLOGUE_LENGTH = 64 };

#define SAY(...) error_append(&scene->detail, __VA_ARGS__)
#define ADVISE(...) error_set(&scene->advice, OB_OK, __VA_ARGS__)

/* ---- Addresses ---- */

static bool in_range(ob_range range, uint64_t address)
{
    return range.size && range_holds(range.address, range.size, address, 0);
}

struct listed address_meaning(const ob_session *session, uint64_t address)
{
    const struct region *region = session_region_at(session, address);
    struct listed meaning = address_name(session->image, address);
    const char *area = in_range(session->symbols.stack, address)  ? "the stack"
                       : in_range(session->symbols.heap, address) ? "the heap"
                                                                  : NULL;
    if (!meaning.text[0] && (area || region))
        snprintf(meaning.text, sizeof meaning.text, "in %s",
                 area ? area : shouted(region->name).text);
    return meaning;
}

/* The memory whose edge is nearest, if any is near. */
static const struct region *memory_near(const ob_machine *machine, uint64_t address,
                                        uint64_t *distance)
{
    const struct region *nearest = NULL;
    *distance = NEARBY;
    for (const struct region *at = machine->regions; at < machine->regions + machine->region_count;
         at++) {
        uint64_t gap = address < at->base ? at->base - address : address - at->base - at->size;
        if (at->type == REGION_MEMORY && gap < *distance) {
            *distance = gap;
            nearest = at;
        }
    }
    return nearest;
}

static bool is_text(uint64_t value)
{
    for (unsigned byte = 0; byte < 4; byte++)
        if (!isprint((int)(value >> 8 * byte & 0xff)))
            return false;
    return true;
}

/* `base` is the register that it came from, or 0. */
static void say_where_nothing_is(struct scene *scene, uint64_t address, unsigned base)
{
    const ob_machine *machine = scene->session->machine;
    int64_t offset = sign_extend(address, machine->isa.xlen);
    uint64_t distance;
    const struct region *memory = memory_near(machine, address, &distance);
    if ((offset > -NULL_PAGE && offset < NULL_PAGE) || (base && !scene->at.x[base])) {
        SAY("null");
        if (offset)
            SAY(" %s 0x%" PRIx64, offset < 0 ? "minus" : "plus",
                offset < 0 ? -(uint64_t)offset : address);
        ADVISE("A pointer was never set, or an allocation has failed.");
    } else if (memory && address < memory->base) {
        SAY("%s bytes before the start of %s", grouped(distance).text, shouted(memory->name).text);
        ADVISE("Look for a negative index, or a stack that has run out.");
    } else if (memory) {
        SAY("%s%s past the end of %s", distance ? grouped(distance).text : "just",
            distance ? " bytes" : "", shouted(memory->name).text);
        ADVISE("Look for an index or a length that is too large.");
    } else {
        SAY("in none of the memories or devices of %s", machine->name);
        if (is_text(address))
            ADVISE("Its bytes spell \"%.4s\", so text has probably been written over it.",
                   (const char *)&address);
        else
            ADVISE(
                "If something should be there, add it to the machine: see `outboard machines %s`.",
                machine->name);
    }
}

static void explain_access(struct scene *scene, bool stores)
{
    const struct insn *insn = &scene->insn;
    uint64_t address = scene->at.value;
    unsigned base = scene->has_registers && insn->rs1_role == ROLE_X ? insn->rs1 : 0;
    const struct region *region = session_region_at(scene->session, address);
    struct listed name = address_name(scene->session->image, address);
    SAY("The address is ");
    /* Code may reach a constant that lies near address 0 from a register that holds 0. */
    if (!region || address < scene->session->symbols.null_code ||
        (base && !scene->at.x[base] && !name.text[0])) {
        say_where_nothing_is(scene, address, base);
    } else if (region->type != REGION_MEMORY) {
        SAY("%s+0x%" PRIx64, region->name, address - region->base);
        if (region->type == REGION_CORAL_CONTROL || scene->at.refusal)
            ADVISE("The device refuses the %s: %s.", stores ? "store" : "load",
                   scene->at.refusal ? scene->at.refusal : "only the host can reach it");
    } else {
        SAY("%s%sin %s, which is read-only", name.text, name.text[0] ? ", " : "",
            shouted(region->name).text);
        ADVISE("Constants and string literals lie there, with the code.");
    }
    if (base)
        SAY(", from %s", register_name(base).text);
    if (base && scene->at.x[base] && insn_is_vector(insn) && name.text[0] == '\0' &&
        address_name(scene->session->image, scene->at.x[base]).text[0])
        SAY(", which is %s", address_name(scene->session->image, scene->at.x[base]).text);
    SAY(".");
}

/* How the pc came to be somewhere that it should not be. */
static void explain_arrival(struct scene *scene)
{
    uint64_t from = scene->at.jumped_from;
    bool returned = scene->has_registers && (scene->at.x[scene->session->machine->family->ra] &
                                             ~(uint64_t)1) == scene->at.pc;
    if (from) {
        ob_frame frame = frame_at(scene->session, from);
        SAY("\nIt was reached by the %s at 0x%" PRIx64, returned ? "return" : "jump", from);
        append_place(&scene->detail, &frame);
        SAY(".");
    }
    if (returned)
        ADVISE("The saved return address has been overwritten%s. Look for an array on the stack "
               "that was overrun.",
               is_text(scene->at.x[X_RA]) ? " with text" : "");
}

static void explain_fetch(struct scene *scene)
{
    uint64_t address = scene->at.value;
    const struct region *region = session_region_at(scene->session, address);
    struct listed name = address_name(scene->session->image, address);
    SAY("The pc is ");
    if (region && address >= scene->session->symbols.null_code)
        SAY("%s%sin %s, which cannot be executed", name.text, name.text[0] ? ", " : "",
            shouted(region->name).text);
    else
        say_where_nothing_is(scene, address, 0);
    SAY(".");
    if (region || !address)
        ADVISE("Look for a function pointer that is wrong, or was never set.");
    explain_arrival(scene);
}

void explain_null_jump(struct scene *scene)
{
    bool returned = insn_is_return(&scene->insn);
    SAY("The %s is null, and the program starts there, so it would begin again.",
        returned ? "return address" : "target");
    ADVISE(returned ? "The saved return address has been overwritten. Look for an array on the "
                      "stack that was overrun."
                    : "Look for a function pointer that was never set. To restart on purpose, call "
                      "_start by name.");
}

/* ---- Illegal instructions ---- */

static struct short_text titled(const char *name)
{
    struct short_text title;
    snprintf(title.text, sizeof title.text, "%c%s", toupper((unsigned char)*name), name + 1);
    return title;
}

static void say_lacks(struct scene *scene, const char *extension, bool can_be_added)
{
    const ob_machine *machine = scene->session->machine;
    SAY("It needs the %s extension, which %s lacks (%s).", titled(extension).text, machine->name,
        machine->isa_text.text);
    ADVISE("Build with `outboard cc -m %s`, which chooses -march", machine->name);
    if (can_be_added)
        error_append(&scene->advice, ", or add it with --set core.isa=%s_%s",
                     machine->isa_text.text, extension);
    error_append(&scene->advice, ".");
}

/* The first extension that would make the instruction legal, under the scene's vtype. */
static bool name_missing_extension(struct scene *scene, unsigned vtype)
{
    const struct isa *own = &scene->session->machine->isa;
    static const enum extension candidates[] = {
        EXT_M,   EXT_A,   EXT_C,      EXT_F,      EXT_D,      EXT_ZIFENCEI, EXT_ZBA,    EXT_ZBB,
        EXT_ZBC, EXT_ZBS, EXT_ZVE32X, EXT_ZVE32F, EXT_ZVE64X, EXT_ZVE64F,   EXT_ZVE64D, EXT_V};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        struct isa more = *own;
        const char *name = extension_name(candidates[i]);
        isa_parse(&more, path_format("%s_%s", scene->session->machine->isa_text.text, name).text,
                  NULL);
        more.vlen = MAX(own->vlen, MIN_VLEN);
        struct insn insn = decode(&more, scene->insn.bits);
        bool was_decoded = scene->insn.kind != KIND_ILLEGAL;
        if (insn.kind != KIND_ILLEGAL &&
            (!was_decoded || vector_layout_of(&more, &insn, vtype).legal)) {
            bool is_vector = !own->vlen && candidates[i] >= EXT_ZVE32X;
            say_lacks(scene, is_vector ? "v" : name, true);
            return true;
        }
    }
    return false;
}

static void explain_vector(struct scene *scene)
{
    const ob_machine *machine = scene->session->machine;
    const struct insn *insn = &scene->insn;
    unsigned vtype = scene->at.vtype & 0xff, eighths = vtype_eighths(vtype);
    if (scene->at.vtype >> (machine->isa.xlen - 1) && !insn_ignores_vtype(insn)) {
        SAY("vtype is illegal: no vsetvli has run, or the last one asked for a SEW and LMUL that "
            "%s lacks. Its elements have up to %u bits.",
            machine->name, 8 * isa_element_bytes(&machine->isa));
        if (isa_element_bytes(&machine->isa) < 8)
            ADVISE("64-bit elements, and fractions of a register such as e32 with mf2, need the "
                   "Zve64x extension.");
    } else if (vector_layout_of(&machine->isa, insn, vtype).legal) {
        SAY("Either vstart is not 0, or frm holds a reserved rounding mode.");
    } else if (!name_missing_extension(scene, vtype)) {
        SAY("It is not legal at SEW %u and LMUL %s%u.", 8 * vtype_element_size(vtype),
            eighths < 8 ? "1/" : "", eighths < 8 ? 8 / eighths : eighths / 8);
        ADVISE(insn_is_float(insn) && vtype_element_size(vtype) < 4
                   ? "Half-precision vectors need the Zvfh extension, which Outboard does not have."
                   : "A register group has to start at a multiple of its size, hold no more than 8 "
                     "registers, and overlap its sources or v0 only as the specification allows.");
    }
}

static void explain_unknown(struct scene *scene)
{
    ob_session *session = scene->session;
    uint32_t bits = scene->insn.bits;
    struct listed listed = listing_line(session_listing(session), scene->at.pc, bits);
    const struct symbol *object = image_object_at(session->image, scene->at.pc);
    struct isa everything = isa_with_everything(session->machine->isa.xlen),
               other_width = isa_with_everything(everything.xlen == 32 ? 64 : 32);
    const char *extension;
    size_t size;
    if ((object && !object->code) ||
        (session->image->segment_count && !image_bytes_at(session->image, scene->at.pc, &size)) ||
        (!(uint16_t)bits && !image_function_at(session->image, scene->at.pc) &&
         session->image->symbol_count)) {
        SAY("This is not the program's code, but lies %s%s.", object ? "at " : "",
            address_meaning(session, scene->at.pc).text);
        ADVISE("Look for a function pointer that is wrong, or for code that runs on past its end.");
        explain_arrival(scene);
    } else if (!(uint16_t)bits) {
        SAY("All zeros is `unimp`, which compilers emit for __builtin_trap and where they have "
            "proved that code cannot be reached.");
    } else if (name_missing_extension(scene, 0)) {
        return;
    } else if (decode(&everything, bits).row->flags & ONLY_CORAL) {
        SAY("It is one of Coral's own instructions, which %s lacks.", session->machine->name);
        ADVISE("Run it with -m coral, or build it for %s.", session->machine->name);
    } else if (!listed.length && decode(&other_width, bits).kind != KIND_ILLEGAL) {
        scene->fault->instruction = decode(&other_width, bits).row->name;
        SAY("It is an RV%u instruction, and %s is RV%u.", other_width.xlen, session->machine->name,
            everything.xlen);
        ADVISE("Build with `outboard cc -m %s`, which chooses -march.", session->machine->name);
    } else if (listed.length) {
        SAY("%s does not have it. Its core runs in machine mode only.", session->machine->name);
    } else if ((extension = listing_foreign_extension(session_listing(session), bits, &listed))) {
        scene->fault->instruction = notes_keep(session, listed.text);
        say_lacks(scene, extension, false);
    } else {
        SAY("It is in no standard extension.");
        ADVISE(
            "If it is not a vendor's own, something may have written over the code: try --check.");
    }
}

static bool serves_other_modes(unsigned csr)
{
    enum { MEDELEG = 0x302, MIDELEG = 0x303, MCOUNTEREN = 0x306, SUPERVISOR = 1, HYPERVISOR = 2 };
    uint64_t level = bit_field(csr, 9, 8);
    return level == SUPERVISOR || level == HYPERVISOR || csr == MEDELEG || csr == MIDELEG ||
           csr == MCOUNTEREN;
}

static void explain_illegal(struct scene *scene)
{
    enum { UNIMP = 0xc0001073 };
    const struct insn *insn = &scene->insn;
    const char *name = scene->session->machine->name;
    bool is_csr = insn->kind == KIND_CSR, float_csr = is_csr && insn->imm >= 1 && insn->imm <= 3;
    bool float_off = (insn_is_float(insn) || float_csr) &&
                     isa_has(&scene->session->machine->isa, EXT_F) &&
                     !(scene->at.mstatus & MSTATUS_FS);
    bool vector_off =
        (insn_is_vector(insn) || insn->kind == KIND_VSET) && !(scene->at.mstatus & MSTATUS_VS);
    if (insn->kind == KIND_ILLEGAL) {
        explain_unknown(scene);
    } else if (insn->bits == UNIMP) {
        SAY("This is `unimp`, which compilers emit for __builtin_trap and where they have proved "
            "that code cannot be reached.");
    } else if (float_off || vector_off) {
        SAY("The %s unit is off.", vector_off ? "vector" : "floating-point");
        ADVISE("Start-up code has to set mstatus.%s, as with `li t0, 0x2200; csrs mstatus, t0`.",
               vector_off ? "VS" : "FS");
    } else if (is_csr && serves_other_modes((unsigned)insn->imm)) {
        SAY("That CSR is for a core with supervisor or user mode, and %s has only machine mode.",
            name);
        ADVISE("Leave out the start-up code that sets those modes up.");
    } else if (is_csr) {
        SAY("%s has no CSR 0x%03x%s.", name, (unsigned)insn->imm,
            insn->imm >= 0xc00 ? " that can be accessed in this way" : "");
    } else if (insn_is_vector(insn)) {
        explain_vector(scene);
    } else {
        SAY("frm holds a reserved rounding mode.");
    }
}

/* ---- The rest ---- */

static void explain_ecall(struct scene *scene)
{
    enum { FIRST_LINUX_CALL = 56, LAST_LINUX_CALL = 1100 };
    uint64_t number = scene->at.x[X_A7];
    SAY(scene->fault->in_kernel
            ? "a7 is %" PRIu64 ", and a kernel has only 0 to exit, 1 to print and 2 for a barrier."
            : "a7 is %" PRIu64 ", and there is no operating system to take it.",
        number);
    if (number >= FIRST_LINUX_CALL && number <= LAST_LINUX_CALL)
        ADVISE("That is a system call of Linux or of Spike's pk. Build for bare metal, with "
               "`outboard cc`.");
}

/* The target has said what the core's own registers mean. */
static void explain_described(struct scene *scene)
{
    uint64_t cause = scene->at.cause;
    bool is_access = cause == CAUSE_LOAD_FAULT || cause == CAUSE_STORE_FAULT;
    SAY("%s%s", scene->at.account, is_access || cause == CAUSE_FETCH_FAULT ? "\n" : "");
    if (is_access)
        explain_access(scene, cause == CAUSE_STORE_FAULT);
    else if (cause == CAUSE_FETCH_FAULT)
        explain_fetch(scene);
}

void explain_trap(struct scene *scene)
{
    uint64_t cause = scene->at.cause;
    if (scene->at.account) {
        explain_described(scene);
        return;
    }
    if (!scene->has_registers &&
        (cause == CAUSE_ECALL || (cause == CAUSE_ILLEGAL && insn_is_vector(&scene->insn))))
        return; /* all that there is to say of these comes from a7 and vtype */
    switch (cause) {
    case CAUSE_MISALIGNED_FETCH:
        SAY("Without the C extension, a jump's target has to be a multiple of 4.");
        break;
    case CAUSE_FETCH_FAULT: explain_fetch(scene); break;
    case CAUSE_ILLEGAL: explain_illegal(scene); break;
    case CAUSE_BREAKPOINT: SAY("The program has stopped itself, and no debugger is there."); break;
    case CAUSE_MISALIGNED_LOAD:
    case CAUSE_MISALIGNED_STORE:
        SAY("An atomic access of %u bytes needs an address that is a multiple of that.",
            scene->insn.row->size);
        break;
    case CAUSE_LOAD_FAULT:
    case CAUSE_STORE_FAULT: explain_access(scene, cause == CAUSE_STORE_FAULT); break;
    case CAUSE_ECALL: explain_ecall(scene); break;
    default:
        cause &= 63;
        SAY("The %s interrupt is enabled, and mtvec does not point at code.",
            cause == INTERRUPT_TIMER      ? "timer"
            : cause == INTERRUPT_SOFTWARE ? "software"
                                          : "external");
    }
}

/* A large frame is made in steps, so this runs on through the arithmetic of the prologue. */
static uint64_t frame_bottom(const struct scene *scene, uint64_t sp)
{
    unsigned xlen = scene->session->machine->isa.xlen;
    ob_trap at = scene->at;
    uint32_t known = UINT32_MAX;
    for (unsigned i = 0; i < PROLOGUE_LENGTH; i++) {
        struct insn insn = instruction_at(scene->session, at.pc);
        at.pc += insn.length;
        if (insn_is_jump(&insn) || insn.kind == KIND_ILLEGAL)
            break;
        if (insn.rd_role != ROLE_X || !insn.rd)
            continue;
        bool has_second = insn.rs2_role == ROLE_X;
        uint64_t second = has_second ? at.x[insn.rs2] : (uint64_t)insn.imm;
        bool is_known =
            insn.kind == KIND_LUI || (insn.kind == KIND_INTEGER && known >> insn.rs1 & 1 &&
                                      (!has_second || known >> insn.rs2 & 1));
        known = (known & ~(1U << insn.rd)) | (uint32_t)is_known << insn.rd;
        at.x[insn.rd] = insn.kind == KIND_INTEGER
                            ? integer_apply(insn.function, xlen, at.x[insn.rs1], second, 0)
                            : second;
        if (is_known && insn.rd == X_SP && sign_extend(at.x[X_SP] - sp, xlen) < 0)
            sp = at.x[X_SP];
    }
    return sp;
}

void explain_overflow(struct scene *scene, uint64_t sp)
{
    const struct conventions *symbols = &scene->session->symbols;
    const ob_fault *fault = scene->fault;
    struct listed below = address_meaning(scene->session, symbols->stack.address - 1);
    uint64_t calls = 0;
    for (size_t i = 0; i < fault->depth; i++)
        calls += fault->backtrace[i].repeats + fault->backtrace[i].omitted;
    uint64_t bottom = frame_bottom(scene, sp), mask = low_mask(scene->session->machine->isa.xlen);
    if (session_is_remote(scene->session)) /* a watchpoint has seen a store to its last bytes */
        SAY("The stack has %s bytes, and they have run out.", grouped(symbols->stack.size).text);
    else
        SAY("The stack has %s bytes, and this frame of %s takes it to %s.",
            grouped(symbols->stack.size).text,
            grouped((backtrace_frame_top(scene) - bottom) & mask).text,
            grouped((symbols->stack.address + symbols->stack.size - bottom) & mask).text);
    if (below.text[0])
        SAY(" Below it lies %s.", below.text + (starts_with(below.text, "in ") ? 3 : 0));
    ADVISE("%s %s.",
           calls > 8 ? "Look for recursion that never ends, or get more stack"
                     : "Make large local arrays static, or get more stack",
           symbols->arguments || symbols->stubs.size
               ? "with --stack"
               : "by linking with -Wl,--defsym=__stack_size__=SIZE");
}
