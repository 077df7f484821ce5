/*
 * A host program for test_driver.py. Its arguments are steps:
 *   write ADDRESS FILE   through a mapped pointer
 *   run ADDRESS FILE     the same, then executes it as a command buffer, and prints the result
 *   close
 */
#include <refsidrv/refsidrv.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t write_file(refsi_device_t device, refsi_addr_t address, const char *path)
{
    static char bytes[1 << 20];
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    void *memory = refsiGetMappedAddress(device, address, size);
    if (!file || !memory)
        abort();
    fclose(file);
    memcpy(memory, bytes, size);
    return size;
}

int main(int argc, char **argv)
{
    refsi_device_t device = refsiOpenDevice(REFSI_DEFAULT);
    if (!device)
        return 1;
    for (int i = 1; i < argc; i++) {
        const char *step = argv[i];
        if (strcmp(step, "close") == 0) {
            refsiShutdownDevice(device);
            continue;
        }
        refsi_addr_t address = strtoull(argv[++i], NULL, 0);
        size_t size = write_file(device, address, argv[++i]);
        if (strcmp(step, "run") == 0)
            printf("[%d]", refsiExecuteCommandBuffer(device, address, size));
    }
    return 0;
}
