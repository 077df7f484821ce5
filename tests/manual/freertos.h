/* Declares the names of FreeRTOS that the manual uses, so that its snippets can be compiled. */
#include <outboard/sampler.h>

#define MTIME_HERTZ 10000000
#define configTICK_RATE_HZ 1000

void *xTaskGetCurrentTaskHandle(void);
long xTaskIncrementTick(void);
void vTaskSwitchContext(void);
