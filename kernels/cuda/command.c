#include "kernels/cuda/command.h"

#include "base/system.h"

#include <inttypes.h>

enum { ALLOCATION_ALIGNMENT = 256 };

GpuCommands *commands_for(Arena *arena, Launch *launch) {
    GpuCommands *c = CLONE(arena, GpuCommands, (&(GpuCommands){arena, launch, gpu_of(launch->device)}));
    launch->state = c;
    return c;
}

const char *device_type(Arena *arena, DType type) {
    static const char *const names[TYPE_COUNT] = {
        [TYPE_FLOAT16] = "f16",   [TYPE_BFLOAT16] = "bf16",   [TYPE_FLOAT32] = "f32", [TYPE_FLOAT64] = "f64",
        [TYPE_COMPLEX64] = "c64", [TYPE_COMPLEX128] = "c128", [TYPE_INT8] = "i8",     [TYPE_INT16] = "i16",
        [TYPE_INT32] = "i32",     [TYPE_INT64] = "i64",       [TYPE_UINT8] = "u8",    [TYPE_UINT16] = "u16",
        [TYPE_UINT32] = "u32",    [TYPE_UINT64] = "u64",      [TYPE_BOOL] = "bool"};
    if (!names[type]) {
        fail(arena, "gtape cannot compute this in %s on a GPU", type_name(type));
    }
    return names[type];
}

GpuOperand reserve_workspace(GpuCommands *c, DType type, int64_t count) {
    const GpuOperand workspace = {IN_WORKSPACE, type, .value = c->claimed_bytes};
    c->claimed_bytes += round_up(count * type_size(type), CACHE_LINE);
    c->launch->workspace_bytes = max_i64(c->launch->workspace_bytes, c->claimed_bytes);
    return workspace;
}

View temporary_at(GpuCommands *c, DType type, const Shape *shape, int64_t offset) {
    Buffer *buffer = CLONE(c->arena, Buffer, (&(Buffer){.count = shape_count(shape), .type = type}));
    PUSH(c->arena, &c->temporaries, (Temporary){buffer, offset});
    return view_whole(c->arena, buffer, CLONE(c->arena, Shape, shape));
}

View temporary(GpuCommands *c, DType type, const Shape *shape) {
    return temporary_at(c, type, shape, reserve_workspace(c, type, shape_count(shape)).value);
}

GpuOperand reserve_for_library(GpuCommands *c, size_t bytes) {
    return reserve_workspace(c, TYPE_UINT8, (int64_t)bytes + ALLOCATION_ALIGNMENT);
}

void *library_workspace(void *address) {
    return (char *)address + -(uintptr_t)address % ALLOCATION_ALIGNMENT;
}

GpuOperand claim_alarm(GpuCommands *c) {
    c->has_alarm = true;
    return (GpuOperand){THE_ALARM, TYPE_UINT64};
}

static void add_command(GpuCommands *c, GpuCommand command) {
    command.operands = CLONE_ARRAY(c->arena, GpuOperand, command.operands, command.operand_count);
    command.serial = ++c->gpu->command_count;
    PUSH(c->arena, &c->list, command);
}

void add_kernel(GpuCommands *c, KernelSource source, int64_t blocks, const GpuOperand *operands, int count) {
    if (blocks == 0) {
        return;
    }
    if (blocks > INT32_MAX) {
        fail(c->arena, "it is too large for a GPU: it needs %" PRId64 " blocks of threads", blocks);
    }
    Text text = {.arena = c->arena};
    for (int i = 0; i < count; i++) {
        const DType type = operands[i].type;
        text_print(&text, "%s%s %sp%d", i ? ", " : "(", type ? device_type(c->arena, type) : "i64", type ? "*" : "", i);
    }
    text_print(&text, ") {\n%s}\n", source.text);
    source.text = text_string(&text);
    add_command(
        c, (GpuCommand){COMMAND_KERNEL, count, operands, blocks, .kernel = CLONE(c->arena, KernelSource, &source)});
}

void add_call(GpuCommands *c, const char *header, const char *function, int64_t blocks, const GpuOperand *operands,
              int count) {
    Text body = {.arena = c->arena};
    text_print(&body, "    %s", function);
    for (int i = 0; i < count; i++) {
        text_print(&body, "%sp%d", i ? ", " : "(", i);
    }
    text_print(&body, ");\n");
    const KernelSource source = {formatted(c->arena, "#include \"kernels/cuda/device/%s\"\n", header),
                                 substring(c->arena, function, strcspn(function, "<")), text_string(&body)};
    add_kernel(c, source, blocks, operands, count);
}

void add_library_call(GpuCommands *c, LibraryCall call, const GpuOperand *operands, int count) {
    add_command(c, (GpuCommand){COMMAND_LIBRARY, count, operands, .call = call});
}

void add_copy(GpuCommands *c, View to, const View *from) {
    const GpuOperand ends[] = {operand_of(to), operand_of(from ? *from : to)};
    if (!from || !view_equal(to, *from)) {
        add_command(c, (GpuCommand){COMMAND_COPY, from ? 2 : 1, ends, view_count(to) * type_size(view_type(to))});
    }
}

int lanes_for(const Step *step, int64_t count) {
    int64_t all = count;
    for (int i = 0; i < step->input_count; i++) {
        all |= step->inputs[i].offset;
    }
    all |= step->outputs->offset;
    return type_in(view_type(*step->outputs), COMPLEXES) || all % 2 ? 1 : all % MAX_LANES ? 2 : MAX_LANES;
}
