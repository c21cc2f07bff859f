#include "codec/binary.h"

#include "io/redirect.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

Elf *elf_open(const char *path) {
    struct stat file;
    const char *on_disk = ON_DISK(path);
    // A trace names the path, and merely opening a device or a FIFO has effects.
    int fd =
        !stat(on_disk, &file) && S_ISREG(file.st_mode) ? open(on_disk, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    close(fd);
    return elf;
}

weft_text elf_build_id(Elf *elf) {
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return size > 0 ? (weft_text){bytes, (size_t)size} : (weft_text){"", 0};
}

bool elf_has_dwarf(Elf *elf) {
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && header.sh_type != SHT_NOBITS && strstr(name, "debug_info"))
            return true;
    }
    return false;
}

const char *elf_debug_link(Elf *elf) {
    GElf_Word checksum;
    return dwelf_elf_gnu_debuglink(elf, &checksum);
}

bool binary_read_symbols(Binary *binary) {
    bool is_in_debug_file = binary->debug_elf && elf_has_full_symbols(binary->debug_elf);
    if (!symbols_add_elf(&binary->symbols, is_in_debug_file ? binary->debug_elf : binary->elf, 0))
        return vec_free(&binary->symbols.sorted), false;
    symbols_settle(&binary->symbols);
    return true;
}

bool binary_address_of(const Binary *binary, uint64_t offset, uint64_t *address) {
    GElf_Phdr segment;
    for (int i = 0; binary->elf && gelf_getphdr(binary->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}

static Dwarf *dwarf_of(Binary *binary) {
    if (!binary->has_tried_dwarf)
        binary->dwarf = dwarf_begin_elf(binary->debug_elf ? binary->debug_elf : binary->elf,
                                        DWARF_C_READ, NULL);
    binary->has_tried_dwarf = true;
    return binary->dwarf;
}

bool binary_find_source(Binary *binary, uint64_t address, SourcePlaces *places) {
    binary->source.dwarf = dwarf_of(binary);
    return source_map_find(&binary->source, address, places);
}

static Dwarf_Frame *read_unwind_rules(Binary *binary, uint64_t address) {
    if (!binary->has_tried_eh_frame)
        binary->eh_frame = dwarf_getcfi_elf(binary->elf);
    binary->has_tried_eh_frame = true;
    Dwarf_Frame *rules;
    bool found = dwarf_cfi_addrframe(binary->eh_frame, address, &rules) == 0 ||
                 dwarf_cfi_addrframe(dwarf_getcfi(dwarf_of(binary)), address, &rules) == 0;
    return found ? rules : NULL;
}

bool binary_unwind_rules(Binary *binary, uint64_t address, Dwarf_Frame **rules) {
    bool added;
    Dwarf_Frame **kept = map_put(&binary->rules, KEY_OF(address), sizeof(Dwarf_Frame *), &added);
    if (!kept)
        return false;
    if (added)
        *kept = read_unwind_rules(binary, address);
    *rules = *kept;
    return true;
}

void binary_close(Binary *binary) {
    for (size_t i = 0; i < map_count(&binary->rules); i++)
        free(*(Dwarf_Frame **)map_value(&binary->rules, i));
    map_free(&binary->rules);
    source_map_free(&binary->source);
    symbols_free(&binary->symbols);
    dwarf_cfi_end(binary->eh_frame);
    dwarf_end(binary->dwarf);
    elf_end(binary->debug_elf);
    elf_end(binary->elf);
    *binary = (Binary){0};
}
