// Text files built into the program by cmake/Embed.cmake.
#pragma once

// An array of them ends with a NULL name.
typedef struct EmbeddedFile {
    const char *name; // without its folder
    const char *text;
} EmbeddedFile;

#define EMBED(symbol, path)                                                                        \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"" path "\"\n.byte 0\n.popsection");     \
    extern __attribute__((visibility("hidden"))) const char symbol[]
