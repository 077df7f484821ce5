/*
 * A spare timer, which leaves SysTick to an RTOS: TIM5 of an STM32F4, by ST's RM0090. Its interrupt
 * keeps the highest priority, so it sees into other handlers and critical sections.
 */
#include "cortex_m.h"

#define TIM5_CR1 REGISTER(0x40000c00)
#define TIM5_DIER REGISTER(0x40000c0c)
#define TIM5_SR REGISTER(0x40000c10)
#define TIM5_ARR REGISTER(0x40000c2c)
#define RCC_APB1ENR REGISTER(0x40023840)
#define NVIC_ISER1 REGISTER(0xe000e104)
#define NVIC_ICPR1 REGISTER(0xe000e284)

enum { CR1_CEN = 1, CR1_DIR = 1 << 4, DIER_UIE = 1, APB1ENR_TIM5EN = 1 << 3, IRQ = 50 };

/* By ST's name for it, and by Outboard's. */
SAMPLING_HANDLER(TIM5_IRQHandler)
void IRQ50_Handler(void) __attribute__((alias("TIM5_IRQHandler")));

void ob_sampler_port_setup(uintptr_t timer)
{
    (void)timer;
    RCC_APB1ENR |= APB1ENR_TIM5EN;
    (void)RCC_APB1ENR; /* the clock takes a moment to arrive */
    TIM5_DIER = DIER_UIE;
    NVIC_ISER1 = 1 << (IRQ - 32);
}

/* It counts down, so it cannot be past a new limit. Each interval then applies one later. */
void ob_sampler_port_start(uint32_t ticks)
{
    TIM5_ARR = ticks;
    TIM5_CR1 = CR1_CEN | CR1_DIR;
}

uint32_t ob_sampler_port_acknowledge(void)
{
    TIM5_SR = 0;
    return 0;
}

void ob_sampler_port_stop(void)
{
    TIM5_CR1 = 0;
    TIM5_SR = 0;
    NVIC_ICPR1 = 1 << (IRQ - 32);
}
