/*
 * Two threads. One runs fire.obm and then water.obm, at the same address, and the other mixes
 * sound. They take 50%, 30% and 20% of the time. docs/sampling.md runs it.
 */
#include "work.h"

#include <outboard/fat.h>
#include <outboard/module.h>
#include <outboard/sampler.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const char __volume_start__[], __volume_end__[];

int frames = 25; /* of each module */
uint32_t picture = 1, sound = 1;

/* ---- As much of an RTOS as it takes ---- */

struct thread {
    jmp_buf context;
} video, audio, *running = &video;

static void run(struct thread *next)
{
    if (setjmp(running->context))
        return;
    running = next;
    ob_sampler_switch((uintptr_t)next);
    longjmp(next->context, 1);
}

/* The new thread's stack starts some way down the caller's. It is to hand back at once. */
__attribute__((noinline)) static void spawn(struct thread *thread, void (*entry)(void))
{
    char callers_room[4096];
    __asm__ volatile("" : : "r"(callers_room) : "memory"); /* or it would be optimised away */
    running = thread;
    entry();
}

/* ---- The threads ---- */

__attribute__((noinline)) static uint32_t mix(uint32_t state)
{
    return work(state, 1);
}

static void play_sound(void)
{
    for (;;) {
        run(&video);
        sound = mix(sound);
    }
}

static void give_up(const char *path, const char *why)
{
    fprintf(stderr, "%s %s\n", path, why);
    exit(1);
}

static void show(const char *path, const char *function)
{
    __attribute__((aligned(64))) static uint32_t code[256], ram[32];
    static ob_module module;
    ob_fat fat;
    ob_fat_span file;
    if (ob_fat_mount(&fat, __volume_start__, __volume_end__ - __volume_start__) != OB_FAT_OK ||
        ob_fat_mmap(&file, &fat, path) != OB_FAT_OK || file.size > sizeof code)
        give_up(path, "is not in flash, or is too large");
    memcpy(code, file.data, file.size);
    ob_module_status status = ob_module_load(&module, code, file.size, ram, sizeof ram, NULL);
    if (status != OB_MODULE_OK)
        give_up(path, ob_module_explain(status));

    uint32_t (*draw)(uint32_t) = ob_module_find(&module, function);
    for (int frame = 0; draw && frame < frames; frame++) {
        picture = draw(picture);
        run(&audio);
    }
    ob_module_unload(&module);
}

int main(void)
{
    ob_sampler_name((uintptr_t)&video, "video");
    ob_sampler_name((uintptr_t)&audio, "audio");
    if (!setjmp(video.context))
        spawn(&audio, play_sound);
    show("fire.obm", "draw_fire");
    show("water.obm", "draw_water");
    printf("picture %08lx, sound %08lx\n", (unsigned long)picture, (unsigned long)sound);
    return 0;
}
