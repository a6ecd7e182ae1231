// The CPU's side of harness.h: a program that runs every kernel of its source file.
//
// It reads input.bin. For each kernel it prints a line that says how to launch it, and writes
// NAME.expected. Work-items are coroutines, which run in order from one barrier to the next.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define HAS(builtin) 1
#define ON(condition) 1
#define EITHER(gpu, cpu) (cpu)
#define GLOBAL
#define LOCAL
#define PRIVATE
#define BUFFER
#define SHARED static

using LocalPointer = u32 *;

alignas(16) static u32 dynamic_lds[16384];

// GCC 12's run-time library lacks this conversion, which rounds to the nearest even value. An f16
// is returned in the same way as a bf16, and cannot make LLVM call this function from itself.
extern "C" f16 __truncsfbf2(f32 value) {
  u32 bits = as<u32>(value);
  if (value != value) return as<f16>(u16(0x7fc0));
  return as<f16>(u16((bits + 0x7fff + (bits >> 16 & 1)) >> 16));
}

namespace cpu {

constexpr u32 MOST_ITEMS_IN_GROUP = 1024;
constexpr u32 STACK_BYTES = 1 << 16;
// The size of what a LocalPointer argument points to.
constexpr u32 LOCAL_ARGUMENT_BYTES = 1024;

struct Coroutine {
  ucontext_t context;
  u32 local_id[3];
  bool is_done;
  alignas(16) u8 stack[STACK_BYTES];
};

struct Kernel {
  const char *name;
  Shape shape;
  void (*call)();
  void (*print_arguments)();
};

// A record, and where in the output its value is.
struct Placed {
  u32 item;
  u32 offset;
  Record record;
};

alignas(64) static Input input;
alignas(64) static u8 memory[MEMORY_BYTES];
static Kernel kernels[256];
static u32 kernel_count;
static const Kernel *running;
static Coroutine coroutines[MOST_ITEMS_IN_GROUP];
static Coroutine *current;
static ucontext_t scheduler;
static u32 group[3];
static FILE *expected;

// The arguments after the usual four. A value is noise from an offset that differs with its size.
template <class T> T argument() {
  if constexpr (__is_same(T, LocalPointer)) {
    // A kernel that has such arguments has two.
    static u32 cells[2][LOCAL_ARGUMENT_BYTES / 4];
    static u32 turn;
    return cells[turn++ % 2];
  } else {
    T value;
    memcpy(&value, input.noise + sizeof(T), sizeof(T));
    return value;
  }
}

template <class T> void print_argument() {
  if constexpr (__is_same(T, LocalPointer)) {
    printf(" lds:%u", LOCAL_ARGUMENT_BYTES);
  } else {
    T value = argument<T>();
    printf(" bytes:");
    for (u32 at = 0; at < sizeof(T); at++) printf("%02x", ((u8 *)&value)[at]);
  }
}

template <auto Function> struct Entry;
template <class... Arguments, void (*Function)(Arguments...)> struct Entry<Function> {
  static void call() { Function(argument<Arguments>()...); }
  static void print_arguments() { (print_argument<Arguments>(), ...); }
  Entry(const char *name, Shape shape) {
    kernels[kernel_count++] = {name, shape, call, print_arguments};
  }
};

static void run_item() {
  running->call();
  current->is_done = true;
}

// Returns how many work-items the group has. One at the edge of the grid may be partial.
static u32 start_group() {
  const Shape &shape = running->shape;
  u32 size[3];
  for (int axis = 0; axis < 3; axis++) {
    u32 left = shape.grid[axis] - group[axis] * shape.group[axis];
    size[axis] = left < shape.group[axis] ? left : shape.group[axis];
  }
  u32 count = size[0] * size[1] * size[2];
  for (u32 index = 0; index < count; index++) {
    Coroutine &item = coroutines[index];
    item.local_id[0] = index % size[0];
    item.local_id[1] = index / size[0] % size[1];
    item.local_id[2] = index / size[0] / size[1];
    item.is_done = false;
    getcontext(&item.context);
    item.context.uc_stack = {.ss_sp = item.stack, .ss_size = STACK_BYTES};
    item.context.uc_link = &scheduler;
    makecontext(&item.context, run_item, 0);
  }
  return count;
}

static void run_group() {
  u32 count = start_group();
  for (u32 left = count; left > 0;) {
    for (current = coroutines; current < coroutines + count; current++) {
      if (current->is_done) continue;
      swapcontext(&scheduler, &current->context);
      if (current->is_done) left--;
    }
  }
}

static void run_kernel() {
  const Shape &shape = running->shape;
  printf("%s %u %u %u %u %u %u %u", running->name, shape.grid[0], shape.grid[1], shape.grid[2],
         shape.group[0], shape.group[1], shape.group[2], shape.dynamic_lds);
  running->print_arguments();
  printf("\n");

  char path[128];
  snprintf(path, sizeof path, "%s.expected", running->name);
  expected = fopen(path, "wb");
  memset(memory, 0, sizeof memory);
  for (group[2] = 0; group[2] * shape.group[2] < shape.grid[2]; group[2]++) {
    for (group[1] = 0; group[1] * shape.group[1] < shape.grid[1]; group[1]++) {
      for (group[0] = 0; group[0] * shape.group[0] < shape.grid[0]; group[0]++) run_group();
    }
  }
  if (fclose(expected) != 0) abort();
}

} // namespace cpu

int main() {
  FILE *file = fopen("input.bin", "rb");
  if (!file || fread(&cpu::input, sizeof cpu::input, 1, file) != 1) abort();
  for (u32 index = 0; index < cpu::kernel_count; index++) {
    cpu::running = &cpu::kernels[index];
    cpu::run_kernel();
  }
}

inline u32 local_id(int axis) { return cpu::current->local_id[axis]; }
inline u32 group_id(int axis) { return cpu::group[axis]; }
inline void barrier() { swapcontext(&cpu::current->context, &cpu::scheduler); }

template <class T> T opaque(T value) { return value; }

struct Results {
  u32 item;
  u32 offset = 0;

  template <class T> void add(T value, u32 line, u16 ulps) {
    write(offset, record_of(value, line, ulps));
    offset += 8;
  }

  // Two values that only the GPU has, and that must be equal.
  template <class T> void add_pair(T, T, u32 line, u16 ulps) {
    Record record = record_of(T(), line, ulps);
    record.is_repeat = true;
    write(offset + 8, record);
    offset += 16;
  }

  template <class T> void add_vector(T value, u32 line, u16 ulps) {
    constexpr u32 size = sizeof(Element<T>);
    for (u32 at = 0; at < length<T>; at++) {
      write(offset + at * size, record_of<Element<T>>(value[at], line, ulps));
    }
    offset += (length<T> * size + 7) / 8 * 8;
  }

  void write(u32 at, Record record) {
    cpu::Placed placed = {item, at, record};
    fwrite_unlocked(&placed, sizeof placed, 1, cpu::expected);
  }
};

#define ENTRY(name, shape, ...)                                                                    \
  static void name##_entry(__VA_ARGS__);                                                           \
  static cpu::Entry<name##_entry> name##_listed(#name, shape);                                     \
  static void name##_entry(__VA_ARGS__)

#define ITEM(shape) Item::start(&cpu::input, cpu::memory, shape, {grid_index(shape)})
