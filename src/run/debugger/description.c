/* Which registers the machine has, and the XML that tells GDB of them. */
#include "run/debugger/requests.h"

#include "base/error.h"
#include "sim/csr.h"

/* The CSRs that no report or trace has a use for, and so register_name does not know. */
static const struct csr_family {
    unsigned first;
    const char *name;
    unsigned count, first_index; /* if they are numbered */
    const char *suffix;
    unsigned stride; /* if it is not 1 */
} families[] = {
    {CSR_MISA, "misa"},
    {CSR_MSTATUSH, "mstatush"},
    {CSR_MCOUNTINHIBIT, "mcountinhibit"},
    {CSR_MHPMEVENT3, "mhpmevent", 29, 3},
    {CSR_PMPCFG0, "pmpcfg", 4},
    {CSR_PMPADDR0, "pmpaddr", 16},
    {CSR_TSELECT, "tselect"},
    {CSR_TSELECT + 1, "tdata", 3, 1},
    {CSR_TINFO, "tinfo"},
    {CSR_DCSR, "dcsr"},
    {CSR_DCSR + 1, "dpc"},
    {CSR_DCSR + 2, "dscratch", 2},
    {CSR_MCYCLE + 3, "mhpmcounter", 29, 3},
    {CSR_MCYCLEH, "mcycleh"},
    {CSR_MINSTRETH, "minstreth"},
    {CSR_MCYCLEH + 3, "mhpmcounter", 29, 3, "h"},
    {CSR_CYCLE, "cycle"},
    {CSR_TIME, "time"},
    {CSR_CYCLE + 2, "instret"},
    {CSR_CYCLE + 3, "hpmcounter", 29, 3},
    {CSR_CYCLE + 0x80, "cycleh"},
    {CSR_CYCLE + 0x81, "timeh"},
    {CSR_CYCLE + 0x82, "instreth"},
    {CSR_CYCLE + 0x83, "hpmcounter", 29, 3, "h"},
    {CSR_VLENB, "vlenb"},
    {CSR_MVENDORID, "mvendorid"},
    {CSR_MARCHID, "marchid"},
    {CSR_MIMPID, "mimpid"},
    {CSR_MHARTID, "mhartid"},
    {CSR_MCONFIGPTR, "mconfigptr"},
    {CSR_CORAL_MCONTEXT0, "mcontext", 8},
    {CSR_CORAL_MPC, "mpc"},
    {CSR_CORAL_MPC + 1, "msp"},
    {CSR_CORAL_KISA, "kisa"},
    {CSR_CORAL_KISA + 4, "kscm", 5, .stride = 4},
};

static struct short_text name_of(unsigned number)
{
    struct short_text name = register_name(number);
    for (const struct csr_family *at = families; at < families + COUNT_OF(families); at++) {
        unsigned distance = number - OB_REGISTER_CSR - at->first, stride = MAX(at->stride, 1);
        if (!at->count && !distance)
            snprintf(name.text, sizeof name.text, "%s", at->name);
        else if (distance % stride == 0 && distance / stride < at->count)
            snprintf(name.text, sizeof name.text, "%s%u%s", at->name,
                     at->first_index + distance / stride, at->suffix ? at->suffix : "");
    }
    return name;
}

size_t debugger_register_size(const struct debugger *debugger, uint64_t number)
{
    const struct isa *isa = &debugger->session->machine->isa;
    if (number < CORE_REGISTERS)
        return isa->xlen / 8;
    if (number < OB_REGISTER_CSR)
        return isa_has(isa, EXT_D) ? 8 : isa_has(isa, EXT_F) ? 4 : 0;
    if (number - OB_REGISTER_CSR < CSR_COUNT)
        return debugger->has_csr[number - OB_REGISTER_CSR] ? isa->xlen / 8 : 0;
    return (number - OB_REGISTER_V0) / 16 < 32 && number % 16 == 0 ? isa->vlen / 8 : 0;
}

/* ---- The XML ---- */

static const char *type_of(unsigned number, size_t size)
{
    if (number >= OB_REGISTER_V0)
        return "lanes";
    if (number >= OB_REGISTER_F0 && number < OB_REGISTER_CSR)
        return size == 8 ? "ieee_double" : "ieee_single";
    if (number == OB_REGISTER_PC || number == X_RA)
        return "code_ptr";
    return number == X_SP ? "data_ptr" : "int";
}

/* A vector register is a union of arrays, which go by the command line's names for types. */
static void write_lanes(FILE *out, const struct isa *isa)
{
    static const struct {
        const char *name, *type;
        unsigned size;
    } lanes[] = {{"u8", "uint8", 1},        {"i8", "int8", 1},    {"u16", "uint16", 2},
                 {"i16", "int16", 2},       {"u32", "uint32", 4}, {"i32", "int32", 4},
                 {"f32", "ieee_single", 4}, {"u64", "uint64", 8}, {"i64", "int64", 8},
                 {"f64", "ieee_double", 8}};
    size_t count = 0;
    for (; count < COUNT_OF(lanes) && lanes[count].size <= isa_element_bytes(isa); count++)
        fprintf(out, "<vector id='%s_lanes' type='%s' count='%u'/>\n", lanes[count].name,
                lanes[count].type, isa->vlen / 8 / lanes[count].size);
    fputs("<union id='lanes'>\n", out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "<field name='%s' type='%s_lanes'/>\n", lanes[i].name, lanes[i].name);
    fputs("</union>\n", out);
}

static void write_feature(FILE *out, const struct debugger *debugger, const char *name,
                          unsigned first, unsigned count)
{
    fprintf(out, "<feature name='org.gnu.gdb.riscv.%s'>\n", name);
    if (first == OB_REGISTER_V0)
        write_lanes(out, &debugger->session->machine->isa);
    for (unsigned number = first; number < first + count; number++) {
        size_t size = debugger_register_size(debugger, number);
        if (size)
            fprintf(out, "<reg name='%s' regnum='%u' bitsize='%zu' type='%s'/>\n",
                    name_of(number).text, number, 8 * size, type_of(number, size));
    }
    fputs("</feature>\n", out);
}

/*
 * Unless it is told that there is no operating system, GDB assumes Linux. It then steps by setting
 * breakpoints, each of which would cost the compiled code.
 */
static void write_description(FILE *out, const struct debugger *debugger)
{
    const struct isa *isa = &debugger->session->machine->isa;
    fprintf(out, "<target>\n<architecture>riscv:rv%u</architecture>\n<osabi>none</osabi>\n",
            isa->xlen);
    write_feature(out, debugger, "cpu", 0, CORE_REGISTERS);
    if (isa_has(isa, EXT_F))
        write_feature(out, debugger, "fpu", OB_REGISTER_F0, 32);
    write_feature(out, debugger, "csr", OB_REGISTER_CSR, CSR_COUNT);
    if (isa->vlen)
        write_feature(out, debugger, "vector", OB_REGISTER_V0, 16 * 32);
    fputs("</target>\n", out);
}

ob_status debugger_describe(struct debugger *debugger, ob_error *error)
{
    for (unsigned csr = 0; csr < CSR_COUNT; csr++)
        debugger->has_csr[csr] = debugger_get(debugger, OB_REGISTER_CSR + csr, &(uint64_t){0});

    char *text = NULL;
    FILE *out = open_memstream(&text, &debugger->description.size);
    if (!out)
        return OUT_OF_MEMORY(error);
    write_description(out, debugger);
    bool ok = !ferror(out);
    ok &= fclose(out) == 0;
    debugger->description.data = (uint8_t *)text;
    return ok ? OB_OK : OUT_OF_MEMORY(error);
}

bool request_description(struct debugger *debugger, struct fields *fields)
{
    return fields_take(fields, "target.xml:") &&
           debugger_send_part(debugger, fields, debugger->description.data,
                              debugger->description.size);
}
