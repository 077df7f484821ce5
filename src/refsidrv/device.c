/* The device's life, and that of a command buffer. */
#include "refsidrv/driver.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- What the session calls ---- */

static void write_console(void *context, int stream, const void *bytes, size_t size)
{
    (void)context;
    fwrite(bytes, 1, size, stream == 2 ? stderr : stdout);
}

static void pass_notice_on(void *context, const char *text)
{
    (void)context;
    complain("%s", text);
}

static void follow_command(void *context, const ob_command *command)
{
    refsi_device_t device = context;
    switch (command->opcode) {
    case OB_COMMAND_WRITE_REG64: device->registers[command->operand] = command->payload[0]; break;
    case OB_COMMAND_LOAD_REG64: device->registers[command->operand] = command->value; break;
    case OB_COMMAND_RUN_KERNEL_SLICE:
    case OB_COMMAND_RUN_INSTANCES: device->launch = *command; break;
    default: break;
    }
    if (device->settings.debug)
        log_command(device, command);
}

/* ---- Names and lines ---- */

static bool has_function(const ob_image *image, const char *name)
{
    ob_symbol symbol;
    return ob_image_symbol(&symbol, image, name, NULL) == OB_OK;
}

static bool open_images(refsi_device_t device)
{
    const char *traced = device->settings.run.trace_function;
    bool found = !traced;
    ob_error error;
    for (word_list path = device->settings.elves; *path; path++) {
        ob_image **image = &device->images[device->image_count];
        if (device->image_count == MAX_IMAGES)
            return complain("OUTBOARD_ELF takes at most %d files", MAX_IMAGES);
        if (!succeeded("OUTBOARD_ELF", ob_image_open(image, *path, &error), &error))
            return false;
        device->image_count++;
        found = found || has_function(*image, traced);
    }
    return found ||
           complain("OUTBOARD_TRACE_FUNCTION: no file in OUTBOARD_ELF has a function '%s'", traced);
}

static bool describe(refsi_device_t device, size_t index)
{
    ob_error error;
    device->described = index;
    return succeeded("OUTBOARD_ELF",
                     ob_session_load_symbols(device->session, device->images[index], &error),
                     &error);
}

/* A HAL loads all its programs at one address, so only their code tells them apart. */
static bool choose_image(refsi_device_t device)
{
    size_t count = device->image_count;
    ob_session_select_hart(device->session, OB_NO_HART, NULL);
    for (size_t i = 0; i < count && count > 1; i++) {
        size_t index = (device->described + i) % count;
        if (ob_session_holds(device->session, device->images[index]))
            return index == device->described || describe(device, index);
    }
    return true;
}

/* ---- Opening and closing ---- */

static bool open_spike_log(refsi_device_t device)
{
    const char *path = device->settings.spike_log;
    if (!path)
        return true;
    device->settings.run.traced = log_instruction;
    device->spike_log = strcmp(path, "1") == 0 ? stderr : fopen(path, "we");
    return device->spike_log ||
           complain("SPIKE_SIM_LOG: cannot write %s: %s", path, strerror(errno));
}

static bool open_session(refsi_device_t device)
{
    struct settings *settings = &device->settings;
    ob_session_options *options = &settings->session;
    ob_error error;
    options->output = write_console;
    options->notice = pass_notice_on;
    options->commanded = follow_command;
    options->context = device;
    settings->run.in_series = true;
    return succeeded(
               "refsiOpenDevice",
               ob_machine_open(&device->machine, settings->machine, settings->changes, &error),
               &error) &&
           device_describe(device) &&
           succeeded("refsiOpenDevice",
                     ob_session_open(&device->session, device->machine, options, &error), &error);
}

/* An empty buffer shows that there is a command processor, and has the checks see what follows. */
static bool wake(refsi_device_t device)
{
    const ob_result *result;
    ob_error error;
    return (!device->image_count || describe(device, 0)) &&
           succeeded("refsiOpenDevice",
                     ob_session_execute(&result, device->session, (ob_range){0}, NULL, &error),
                     &error);
}

bool device_open(refsi_device_t device)
{
    if (settings_read(&device->settings) && open_images(device) && open_session(device) &&
        wake(device) && open_spike_log(device))
        return true;
    device_close(device);
    return false;
}

void device_sign_off(refsi_device_t device)
{
    ob_error error;
    if (!device->started)
        return;
    device->started = false;
    log_line(device, "Requesting stop.");
    log_line(device, "Stopping.");
    succeeded("refsiShutdownDevice", ob_session_end_series(device->session, &error), &error);
    if (device->spike_log && (fflush(device->spike_log) != 0 || ferror(device->spike_log)))
        complain("SPIKE_SIM_LOG: cannot write %s", device->settings.spike_log);
    if (device->settings.stats)
        totals_print(device);
}

void device_close(refsi_device_t device)
{
    device_sign_off(device);
    ob_session_free(device->session);
    ob_allocator_free(device->allocator);
    ob_machine_free(device->machine);
    for (size_t i = 0; i < device->image_count; i++)
        ob_image_free(device->images[i]);
    if (device->spike_log && device->spike_log != stderr)
        fclose(device->spike_log);
    free(device->isa);
    settings_free(&device->settings);
    *device = (struct RefSiDevice){0};
}

/* ---- A command buffer ---- */

static bool run(refsi_device_t device, double *seconds)
{
    ob_run_options options = device->settings.run;
    const ob_result *result;
    ob_error error;
    if (options.trace_function &&
        !has_function(device->images[device->described], options.trace_function))
        options.trace = NULL, options.traced = NULL;
    if (!succeeded("refsiExecuteCommandBuffer",
                   ob_session_execute(&result, device->session, device->buffer, &options, &error),
                   &error))
        return false;
    *seconds = result->seconds;
    if (device->settings.stats)
        totals_add(device, result);
    return report_result(device, result);
}

bool device_execute(refsi_device_t device)
{
    double seconds = 0;
    if (!device->started)
        log_line(device, "Starting.");
    device->started = true;
    log_line(device, "Starting to execute command buffer at 0x%" PRIx64 ".",
             device->buffer.address);
    bool ok = choose_image(device) && run(device, &seconds);
    log_line(device, "Finished executing command buffer in %.3f s", seconds);
    return ok;
}
