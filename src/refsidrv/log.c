/* The logs of RefSi's own driver, whose every character tutorials and scripts rely on. */
#include "refsidrv/driver.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

struct text {
    char text[256];
};

__attribute__((format(printf, 1, 2))) static struct text text_of(const char *format, ...)
{
    struct text text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.text, sizeof text.text, format, arguments);
    va_end(arguments);
    return text;
}

/* ---- REFSI_DEBUG ---- */

void log_line(refsi_device_t device, const char *format, ...)
{
    struct text line;
    va_list arguments;
    if (!device->settings.debug)
        return;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "[CMP] %s\n", line.text);
}

static struct text register_text(uint32_t number)
{
    static const char *const plain[] = {"SCRATCH",  "ENTRY_PT_FN", "KUB_DESC",    "KARGS_INFO",
                                        "TSD_INFO", "STACK_TOP",   "RETURN_ADDR", "UNKNOWN_7"};
    static const char *const of_windows[] = {"BASE", "TARGET", "MODE", "SCALE"};
    return number < OB_CMP_WINDOW_BASE
               ? text_of("%s", plain[number])
               : text_of("WINDOW_%s%" PRIu32, of_windows[number / OB_WINDOW_COUNT - 1],
                         number % OB_WINDOW_COUNT);
}

static struct text address_text(refsi_device_t device, uint64_t address)
{
    static const char *const of_dma[] = {"CTRL",
                                         "START_SEQ",
                                         "DONE_SEQ",
                                         "SRC_ADDR",
                                         "DST_ADDR",
                                         "XFER_SIZE0",
                                         "XFER_SIZE1",
                                         "XFER_SIZE2",
                                         "XFER_SRC_STRIDE0",
                                         "XFER_SRC_STRIDE1",
                                         "XFER_DST_STRIDE0",
                                         "XFER_DST_STRIDE1"};
    for (const refsi_memory_map_entry *at = device->map; at < device->map + MAX_MAP_ENTRIES; at++) {
        uint64_t slot = (address - at->start_addr) / 8;
        if (at->kind == KERNEL_DMA_PRIVATE && slot < COUNT_OF(of_dma))
            return text_of("DMA_%s", of_dma[slot]);
        if (at->kind == PERF_COUNTERS && address == at->start_addr)
            return text_of("PERF_COUNTERS");
    }
    return text_of("0x%" PRIx64, address);
}

static struct text unit_text(uint32_t unit)
{
    static const char *const kinds[] = {"any", "external", "cmp", "hart", "core"};
    uint32_t kind = REFSI_GET_UNIT_KIND(unit);
    return kind >= COUNT_OF(kinds) ? text_of("0x%" PRIx32, unit)
           : kind < OB_UNIT_HART   ? text_of("%s", kinds[kind])
                                 : text_of("%s:%" PRIu32, kinds[kind], REFSI_GET_UNIT_INDEX(unit));
}

static struct text instances_text(const ob_command *command)
{
    struct text text =
        text_of("(n=%" PRIu64 ", max_harts=%" PRIu32, command->payload[0], command->operand & 0xff);
    for (size_t i = 1; i < command->count; i++)
        text = text_of("%s, 0x%" PRIx64, text.text, command->payload[i]);
    return text_of("%s)", text.text);
}

static struct text operands_text(refsi_device_t device, const ob_command *command)
{
    const uint64_t *payload = command->payload;
    uint32_t operand = command->operand;
    switch (command->opcode) {
    case OB_COMMAND_WRITE_REG64:
        return text_of("(%s, 0x%" PRIx64 ")", register_text(operand).text, payload[0]);
    case OB_COMMAND_LOAD_REG64:
    case OB_COMMAND_STORE_REG64:
        return text_of("(%s, %s) -> 0x%" PRIx64, register_text(operand).text,
                       address_text(device, payload[0]).text, command->value);
    case OB_COMMAND_STORE_IMM64:
        return text_of("(0x%" PRIx64 ", %s)", payload[0], address_text(device, operand).text);
    case OB_COMMAND_COPY_MEM64:
        return text_of("(%s@%s, %s, %" PRIu32 ")", address_text(device, payload[0]).text,
                       unit_text((uint32_t)payload[2]).text, address_text(device, payload[1]).text,
                       operand);
    case OB_COMMAND_RUN_KERNEL_SLICE:
        return text_of("(n=%" PRIu64 ", slice_id=%" PRIu64 ", max_harts=%" PRIu32 ")", payload[0],
                       payload[1], operand & 0xff);
    case OB_COMMAND_RUN_INSTANCES: return instances_text(command);
    case OB_COMMAND_SYNC_CACHE: return text_of("(flags=0x%" PRIx32 ")", operand & 3);
    default: return (struct text){""};
    }
}

void log_command(refsi_device_t device, const ob_command *command)
{
    log_line(device, "CMP_%s%s", ob_command_name(command->opcode),
             operands_text(device, command).text);
}

/* ---- SPIKE_SIM_LOG ---- */

static void log_trap(FILE *out, unsigned hart, const ob_trap *trap)
{
    static const char *const names[] = {"instruction_address_misaligned",
                                        "instruction_access_fault",
                                        "illegal_instruction",
                                        "breakpoint",
                                        "load_address_misaligned",
                                        "load_access_fault",
                                        "store_address_misaligned",
                                        "store_access_fault"};
    bool has_value = trap->cause < COUNT_OF(names);
    fprintf(out, "core %3u: exception trap_%s, epc 0x%016" PRIx64 "\n", hart,
            has_value ? names[trap->cause] : "machine_ecall", trap->pc);
    if (has_value)
        fprintf(out, "core %3u:           tval 0x%016" PRIx64 "\n", hart, trap->value);
}

void log_instruction(void *device, const ob_step *step, const char *text)
{
    FILE *out = ((refsi_device_t)device)->spike_log;
    int length = (int)strcspn(text, " ");
    struct text name = text_of("%s%.*s", step->length == 2 ? "c." : "", length, text);
    fprintf(out, "core %3u: 0x%016" PRIx64 " (0x%08" PRIx32 ") %-*s%s\n", step->hart, step->pc,
            step->bits, text[length] ? 7 : 0, name.text, text + length);
    if (step->trap)
        log_trap(out, step->hart, step->trap);
}
