// A program or shared library, and perhaps the file that its debugging information was moved to.
// libdwfl is not used, since it may fetch files from a server.
#pragma once

#include <elfutils/libdw.h>

#include "codec/source_map.h"
#include "codec/symbols.h"

// A zeroed one has no files.
typedef struct Binary {
    Elf *elf, *debug_elf; // it owns both
    Symbols symbols;
    SourceMap source;
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame;
    bool has_tried_dwarf, has_tried_eh_frame;
    Map rules; // a Dwarf_Frame pointer by address
} Binary;

// NULL unless the path names a regular file in ELF. Release it with elf_end.
Elf *elf_open(const char *path);
// Empty if it has none.
weft_text elf_build_id(Elf *elf);
bool elf_has_dwarf(Elf *elf);
// The name that the file gives for its debugging information, or NULL.
const char *elf_debug_link(Elf *elf);

// Once the files are set. False when memory runs out.
bool binary_read_symbols(Binary *binary);
// The address that the binary's own tables have for a place in its file. False if that is no code.
bool binary_address_of(const Binary *binary, uint64_t offset, uint64_t *address);
// As source_map_find.
bool binary_find_source(Binary *binary, uint64_t address, SourcePlaces *places);
// How to find the caller's registers at an address; NULL if the binary does not say. False when
// memory runs out.
bool binary_unwind_rules(Binary *binary, uint64_t address, Dwarf_Frame **rules);
void binary_close(Binary *binary);
