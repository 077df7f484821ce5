/* The eighteen functions, and the lock that they take turns with. */
#include "refsidrv/driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

/* The handle outlives the device, so that a late call finds it closed and not freed. */
static struct RefSiDevice the_device;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* With OUTBOARD_QUEUE: the thread that has a buffer. Whoever next takes the lock waits for it. */
static pthread_t runner;
static bool queued;

static void await_queue(void)
{
    if (queued)
        pthread_join(runner, NULL);
    queued = false;
}

/* ---- A process that exits with the device open ---- */

/* glibc's, for C++. Only these handlers run before the destructors of a library loaded later. */
int __cxa_thread_atexit_impl(void (*handler)(void *), void *context, void *library);
extern void *__dso_handle;

static _Atomic pid_t owner; /* a child of fork has none of the device's threads */

/* Another thread may be in a kernel that never ends, or this one in a signal handler. */
static bool enter_at_exit(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (owner != getpid() || pthread_mutex_timedlock(&lock, &deadline) != 0)
        return false;
    if (queued && pthread_timedjoin_np(runner, NULL, &deadline) == 0)
        queued = false;
    if (queued)
        ob_session_interrupt(the_device.session);
    await_queue();
    return true;
}

static void stop_compiling(void *unused)
{
    (void)unused;
    if (!enter_at_exit())
        return;
    if (the_device.session)
        ob_session_stop_compiling(the_device.session);
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_main_thread(void)
{
    static _Thread_local bool seen;
    if (!seen && gettid() == getpid())
        __cxa_thread_atexit_impl(stop_compiling, NULL, &__dso_handle);
    seen = true;
}

/* Memory stays mapped, since other threads may still have pointers to it. */
__attribute__((destructor)) static void sign_off(void)
{
    if (!enter_at_exit())
        return;
    device_sign_off(&the_device);
    pthread_mutex_unlock(&lock);
}

/* ---- Taking turns ---- */

static void enter(void)
{
    watch_main_thread();
    pthread_mutex_lock(&lock);
    await_queue();
}

static refsi_result leave(bool ok)
{
    pthread_mutex_unlock(&lock);
    return ok ? refsi_success : refsi_failure;
}

/* It has the lock only if it succeeds. */
static refsi_result enter_device(const char *function, refsi_device_t device)
{
    if (device != &the_device) {
        complain("%s: the device is not one that refsiOpenDevice gave", function);
        return refsi_invalid_device;
    }
    enter();
    if (device->session)
        return refsi_success;
    leave(complain("%s: the device has been shut down", function));
    return refsi_device_closed;
}

#define ENTER(device)                                          \
    do {                                                       \
        refsi_result result_ = enter_device(__func__, device); \
        if (result_ != refsi_success)                          \
            return result_;                                    \
    } while (0)

static bool is_given(const char *function, const void *pointer)
{
    return pointer || complain("%s: it was given a null pointer", function);
}

/* ---- The device ---- */

refsi_result refsiInitialize(void)
{
    return refsi_success;
}

refsi_result refsiTerminate(void)
{
    enter();
    device_close(&the_device);
    return leave(true);
}

refsi_device_t refsiOpenDevice(refsi_device_family family)
{
    if (family != REFSI_DEFAULT && family != REFSI_M) {
        complain("%s: only the M family is simulated; build the HAL with -DHAL_REFSI_SOC=M1",
                 __func__);
        return NULL;
    }
    enter();
    if (!the_device.session && device_open(&the_device))
        owner = getpid();
    return leave(the_device.session) == refsi_success ? &the_device : NULL;
}

refsi_result refsiShutdownDevice(refsi_device_t device)
{
    if (enter_device(__func__, device) != refsi_success)
        return refsi_failure;
    device_close(device);
    return leave(true);
}

refsi_result refsiQueryDeviceInfo(refsi_device_t device, refsi_device_info_t *info)
{
    ENTER(device);
    if (info)
        *info = device->info;
    return leave(is_given(__func__, info));
}

/* ---- Memory ---- */

refsi_result refsiQueryDeviceMemoryMap(refsi_device_t device, size_t index,
                                       refsi_memory_map_entry *entry)
{
    ENTER(device);
    size_t count = device->info.num_memory_map_entries;
    bool exists = index < count ||
                  complain("%s: there is no entry %zu; the map has %zu", __func__, index, count);
    if (entry && exists)
        *entry = device->map[index];
    return leave(is_given(__func__, entry) && exists);
}

refsi_addr_t refsiAllocDeviceMemory(refsi_device_t device, size_t size, size_t alignment,
                                    refsi_memory_map_kind kind)
{
    uint64_t address = refsi_nullptr;
    ob_error error;
    if (enter_device(__func__, device) != refsi_success)
        return refsi_nullptr;
    bool ok = (kind == DRAM || complain("%s: only DRAM can be allocated", __func__)) &&
              succeeded(__func__,
                        ob_allocator_allocate(&address, device->allocator, size, alignment, &error),
                        &error);
    return leave(ok) == refsi_success ? address : refsi_nullptr;
}

refsi_result refsiFreeDeviceMemory(refsi_device_t device, refsi_addr_t address)
{
    ob_error error;
    ENTER(device);
    return leave(
        !address ||
        succeeded(__func__, ob_allocator_release(device->allocator, address, &error), &error));
}

static bool act_as(const char *function, refsi_device_t device, uint32_t unit)
{
    ob_error error;
    unsigned hart = REFSI_GET_UNIT_KIND(unit) == REFSI_UNIT_KIND_ACC_HART
                        ? REFSI_GET_UNIT_INDEX(unit)
                        : OB_NO_HART;
    return succeeded(function, ob_session_select_hart(device->session, hart, &error), &error);
}

void *refsiGetMappedAddress(refsi_device_t device, refsi_addr_t address, size_t size)
{
    void *memory = NULL;
    ob_error error;
    if (enter_device(__func__, device) != refsi_success)
        return NULL;
    leave(act_as(__func__, device, REFSI_UNIT_ID(REFSI_UNIT_KIND_EXTERNAL, 0)) &&
          succeeded(__func__,
                    ob_session_map(&memory, device->session, (ob_range){address, size}, &error),
                    &error));
    return memory;
}

refsi_result refsiFlushDeviceMemory(refsi_device_t device, refsi_addr_t address, size_t size)
{
    (void)address, (void)size;
    return device == &the_device ? refsi_success : enter_device(__func__, device);
}

refsi_result refsiInvalidateDeviceMemory(refsi_device_t device, refsi_addr_t address, size_t size)
{
    (void)address, (void)size;
    return device == &the_device ? refsi_success : enter_device(__func__, device);
}

refsi_result refsiReadDeviceMemory(refsi_device_t device, uint8_t *data, refsi_addr_t address,
                                   size_t size, uint32_t unit)
{
    ob_error error;
    ENTER(device);
    return leave(!size ||
                 (is_given(__func__, data) && act_as(__func__, device, unit) &&
                  succeeded(__func__, ob_session_read(device->session, address, data, size, &error),
                            &error)));
}

refsi_result refsiWriteDeviceMemory(refsi_device_t device, refsi_addr_t address,
                                    const uint8_t *data, size_t size, uint32_t unit)
{
    ob_error error;
    ENTER(device);
    return leave(!size || (is_given(__func__, data) && act_as(__func__, device, unit) &&
                           succeeded(__func__,
                                     ob_session_write(device->session, address, data, size, &error),
                                     &error)));
}

/* ---- Commands ---- */

static void *run_queue(void *device)
{
    device_execute(device);
    return NULL;
}

/* A HAL looks at no other result, so by default this waits to learn how the buffer ends. */
refsi_result refsiExecuteCommandBuffer(refsi_device_t device, refsi_addr_t address, size_t size)
{
    ENTER(device);
    device->buffer = (ob_range){address, size};
    if (!device->settings.queue)
        return leave(device_execute(device));
    queued = pthread_create(&runner, NULL, run_queue, device) == 0;
    return leave(queued || complain("%s: cannot start a thread for OUTBOARD_QUEUE", __func__));
}

void refsiWaitForDeviceIdle(refsi_device_t device)
{
    if (enter_device(__func__, device) == refsi_success)
        leave(true);
}

refsi_result refsiExecuteKernel(refsi_device_t device, refsi_addr_t entry, uint32_t harts)
{
    (void)entry, (void)harts;
    if (enter_device(__func__, device) != refsi_success)
        return refsi_failure;
    leave(complain("%s: the M family runs kernels from command buffers only", __func__));
    return refsi_not_supported;
}

uint64_t refsiEncodeCMPCommand(refsi_cmp_command_id opcode, uint32_t chunk_count,
                               uint32_t inline_chunk)
{
    return ob_command_header(opcode, chunk_count, inline_chunk);
}

refsi_result refsiDecodeCMPCommand(uint64_t header, refsi_cmp_command_id *opcode,
                                   uint32_t *chunk_count, uint32_t *inline_chunk)
{
    ob_command command;
    if (!ob_command_decode(&command, header))
        return refsi_failure;
    if (opcode)
        *opcode = (refsi_cmp_command_id)command.opcode;
    if (chunk_count)
        *chunk_count = (uint32_t)command.count;
    if (inline_chunk)
        *inline_chunk = command.operand;
    return refsi_success;
}
