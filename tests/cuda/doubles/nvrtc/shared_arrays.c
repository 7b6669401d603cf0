/* Each function and variable has a section of its own in the object file, and the variables with no contents are the
 * __shared__ ones. So a kernel's shared memory is the empty sections that relocations lead to from its entry. */
#include "tests/cuda/doubles/module_abi.h"
#include "tests/cuda/doubles/nvrtc/program.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *bytes;
    const Elf64_Shdr *sections;
    size_t section_count;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const char *names;
} Elf;

static Elf read_elf(const Buffer *file) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file->bytes;
    Elf elf = {file->bytes, (const Elf64_Shdr *)(file->bytes + header->e_shoff), header->e_shnum};
    for (size_t i = 0; i < elf.section_count; i++) {
        const Elf64_Shdr *section = &elf.sections[i];
        if (section->sh_type == SHT_SYMTAB) {
            elf.symbols = (const Elf64_Sym *)(elf.bytes + section->sh_offset);
            elf.symbol_count = section->sh_size / sizeof(Elf64_Sym);
            elf.names = elf.bytes + elf.sections[section->sh_link].sh_offset;
        }
    }
    return elf;
}

static uint64_t address_of(const Elf *library, const char *name) {
    for (size_t i = 0; i < library->symbol_count; i++) {
        if (strcmp(library->names + library->symbols[i].st_name, name) == 0) {
            return library->symbols[i].st_value;
        }
    }
    complain("the linker dropped %s", name);
    abort();
}

static void mark_reachable(const Elf *object, size_t index, bool *reached) {
    if (index >= object->section_count || reached[index]) {
        return;
    }
    reached[index] = true;
    for (size_t i = 0; i < object->section_count; i++) {
        const Elf64_Shdr *section = &object->sections[i];
        if (section->sh_type == SHT_RELA && section->sh_info == index) {
            const Elf64_Rela *relocations = (const Elf64_Rela *)(object->bytes + section->sh_offset);
            for (size_t j = 0; j < section->sh_size / sizeof *relocations; j++) {
                mark_reachable(object, object->symbols[ELF64_R_SYM(relocations[j].r_info)].st_shndx, reached);
            }
        }
    }
}

static bool is_shared_array(const Elf *object, const Elf64_Sym *symbol) {
    return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx < object->section_count &&
           object->sections[symbol->st_shndx].sh_type == SHT_NOBITS;
}

/* Returns their total size. */
static uint64_t write_arrays_of(const Elf64_Sym *entry, const Elf *object, const Elf *library, FILE *out) {
    bool *reached = allocate(object->section_count * sizeof *reached);
    mark_reachable(object, entry->st_shndx, reached);
    uint64_t total = 0;
    for (size_t i = 0; i < object->symbol_count; i++) {
        const Elf64_Sym *symbol = &object->symbols[i];
        if (is_shared_array(object, symbol) && reached[symbol->st_shndx]) {
            const SharedArray array = {address_of(library, object->names + entry->st_name),
                                       address_of(library, object->names + symbol->st_name), symbol->st_size};
            fwrite(&array, sizeof array, 1, out);
            total += array.size;
        }
    }
    free(reached);
    return total;
}

bool find_shared_arrays(Program *program, const Buffer *object_file, const Buffer *library_file, Buffer *arrays) {
    const Elf object = read_elf(object_file);
    const Elf library = read_elf(library_file);
    FILE *out = open_memstream(&arrays->bytes, &arrays->size);
    bool fits = true;
    for (size_t i = 0; i < object.symbol_count; i++) {
        const char *name = object.names + object.symbols[i].st_name;
        const bool is_entry = strncmp(name, ENTRY_PREFIX, strlen(ENTRY_PREFIX)) == 0;
        const uint64_t size = is_entry ? write_arrays_of(&object.symbols[i], &object, &library, out) : 0;
        if (size > MAX_SHARED_BYTES) {
            fits = log_failure(program, "error: kernel %s uses too much shared data (%llu bytes, %d at most)",
                               name + strlen(ENTRY_PREFIX), (unsigned long long)size, MAX_SHARED_BYTES);
        }
    }
    fclose(out);
    return fits;
}
