/* What has gone wrong: first in the words of RefSi's own driver, then in full. */
#include "refsidrv/driver.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

bool complain(const char *format, ...)
{
    char line[2 * sizeof(ob_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    ob_text_make_printable(line, "");
    fflush(stdout);
    fprintf(stderr, "outboard: %s\n", line);
    return false;
}

bool succeeded(const char *subject, ob_status status, const ob_error *error)
{
    return status == OB_OK || complain("%s: %s", subject, error->message);
}

static void print_fault_line(const ob_fault *fault)
{
    static const struct row {
        const char *cause, *name;
        bool has_address;
        unsigned number; /* if RefSi's driver has no name for it */
    } rows[] = {
        {"instruction access fault", "Instruction Access Fault"},
        {"illegal instruction", "Illegal Instruction"},
        {"load access fault", "Load Access Fault", true},
        {"store access fault", "Store/AMO Access Fault", true},
        {"load address misaligned", "Misaligned Load", true},
        {"store address misaligned", "Misaligned Store", true},
        {"instruction address misaligned", .number = 0},
        {"breakpoint", .number = 3},
        {"environment call", .number = 11},
    };
    if (strcmp(fault->cause, "barrier not reached") == 0)
        fputs("error: all threads must hit the same barrier\n", stderr);
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (strcmp(fault->cause, row->cause) != 0)
            continue;
        if (!row->name)
            fprintf(stderr, "error: unknown exception was raised @ 0x%" PRIx64 " (cause = %x)\n",
                    fault->pc, row->number);
        else if (row->has_address)
            fprintf(stderr,
                    "error: '%s' exception was raised @ 0x%" PRIx64 " (badaddr = 0x%" PRIx64 ")\n",
                    row->name, fault->pc, fault->address);
        else
            fprintf(stderr, "error: '%s' exception was raised @ 0x%" PRIx64 "\n", row->name,
                    fault->pc);
    }
}

/* The start of the scheduling state that the HALs give to a kernel. */
struct schedule {
    uint64_t group[3], groups[3], offset[3], local_size[3];
    uint32_t dimensions;
};

/* It is a slice's thread data, or else the third argument. It has to agree with the command. */
static bool find_schedule(struct schedule *schedule, refsi_device_t device, const ob_fault *fault)
{
    const ob_command *launch = &device->launch;
    uint64_t data = device->registers[OB_CMP_THREAD_DATA];
    bool is_slice = launch->opcode == OB_COMMAND_RUN_KERNEL_SLICE;
    uint64_t address = is_slice ? CMP_GET_KUB_ADDR(device->registers[OB_CMP_UNIFORM_BLOCK]) +
                                      CMP_GET_TSD_OFFSET(data)
                                : launch->payload[3];
    return (is_slice ? CMP_GET_TSD_SIZE(data) >= sizeof *schedule : launch->count > 3) &&
           ob_session_select_hart(device->session, fault->hart, NULL) == OB_OK &&
           ob_session_read(device->session, address, schedule, sizeof *schedule, NULL) == OB_OK &&
           schedule->dimensions >= 1 && schedule->dimensions <= 3 &&
           schedule->groups[0] == launch->payload[0] && schedule->groups[1] &&
           fault->slice / schedule->groups[1] < schedule->groups[2];
}

static void print_origin(refsi_device_t device, const ob_result *result)
{
    const ob_fault *fault = &result->fault;
    struct schedule schedule;
    if (find_schedule(&schedule, device, fault))
        fprintf(stderr, "  The work-group is (%" PRIu64 ", %" PRIu64 ", %" PRIu64 ").\n",
                fault->instance, fault->slice % schedule.groups[1],
                fault->slice / schedule.groups[1]);
    fprintf(stderr,
            "  It was started by the %s at offset 0x%" PRIx64 " of the buffer at 0x%" PRIx64 ".\n",
            ob_command_name(device->launch.opcode), result->command_offset, device->buffer.address);
}

static void advise_on_names(refsi_device_t device)
{
    ob_session_select_hart(device->session, OB_NO_HART, NULL);
    if (!device->image_count)
        fputs("  Set OUTBOARD_ELF to the kernel's ELF file for names and source lines.\n", stderr);
    else if (!ob_session_holds(device->session, device->images[device->described]))
        complain("the code in memory is not that of %s, so its names and lines may mislead",
                 device->settings.elves[device->described]);
}

static void print_finding(const ob_fault *finding)
{
    if (finding->file)
        complain("%s:%u: %s", finding->file, finding->line, finding->cause);
    else
        complain("at pc 0x%" PRIx64 ": %s", finding->pc, finding->cause);
    fputs(finding->report ? finding->report : "", stderr);
}

static void print_ending(refsi_device_t device, const ob_result *result)
{
    const ob_fault *fault = &result->fault;
    if (!fault->in_kernel) {
        if (fault->cause)
            complain("%s", result->summary);
        else
            complain("the buffer at 0x%" PRIx64 " %s", device->buffer.address, result->summary);
        return;
    }
    fflush(stdout);
    if (fault->cause)
        print_fault_line(fault);
    complain("the kernel %s%s", fault->cause ? "faulted: " : "", result->summary);
    fputs(fault->report ? fault->report : "", stderr);
    print_origin(device, result);
}

bool report_result(refsi_device_t device, const ob_result *result)
{
    for (size_t i = 0; i < result->finding_count; i++)
        print_finding(&result->findings[i]);
    if (*result->summary)
        print_ending(device, result);
    if (result->finding_count || result->fault.in_kernel)
        advise_on_names(device);
    return result->outcome == OB_OUTCOME_EXIT && !result->exit_code;
}
