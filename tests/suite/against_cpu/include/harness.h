// Lets one source file be both a code object and a CPU program that gives the expected results.
//
// A kernel takes values from the input, and puts results into its work-item's own row of the
// output. gpu.h and cpu.h each define these:
//
//   HAS(builtin)     in `#if`: whether this GPU has __builtin_amdgcn_<builtin>; true on the CPU
//   ON(condition)    in `#if`: a condition on GFX, such as GFX >= 0x90a; true on the CPU
//   EITHER(gpu, cpu) a builtin, and our own reference for it
//   SHARED           declares a variable in LDS
//   GLOBAL, LOCAL, PRIVATE, BUFFER: address spaces, of which the CPU has one
//   local_id(), group_id(), barrier(), opaque(), Results, LocalPointer, ENTRY
#pragma once

#include "types.h"

#ifdef __AMDGCN__
#include "gpu.h"
#else
#include "cpu.h"
#endif

#include "operations.h"

inline u32 grid_index(const Shape shape) {
  u32 index = 0;
  for (int axis = 2; axis >= 0; axis--) {
    u32 within = shape.group[axis] == 1 ? 0 : local_id(axis);
    u32 group = shape.grid[axis] == shape.group[axis] ? 0 : group_id(axis);
    index = index * shape.grid[axis] + group * shape.group[axis] + within;
  }
  return index;
}

struct Item {
  const Input *input;
  u8 *memory;
  // The position in the whole grid.
  u32 index;
  Results results;
  // Whether the work-group has no other work-item.
  bool is_alone;
  u32 taken = 0;

  // The next input value, which differs between work-items.
  template <class T> T take() {
    if (is_alone) return take_uniform<T>();
    return (input->table<T>() + index)[taken++ % 512];
  }

  // The next input value, which is the same in a whole work-group.
  template <class T> T take_uniform() {
    const T *first = input->table<T>() + group_id(0) * 12;
    u32 at = taken++ % 512;
    if constexpr (sizeof(T) == 2) {
      // A smaller load than a word would go to a vector register.
      return as<T>(u16(((const u32 *)first)[at / 2] >> at % 2 * 16));
    } else {
      return first[at];
    }
  }

  static Item start(const Input *input, u8 *memory, const Shape shape, Results results) {
    bool is_alone = shape.group[0] * shape.group[1] * shape.group[2] == 1;
    return {input, memory, grid_index(shape), results, is_alone};
  }

  u32 noise() { return (input->noise + index)[taken++ % 512]; }

  template <class T> void put(T value, u16 ulps = 0, u32 line = __builtin_LINE()) {
    if constexpr (__is_same(T, bool)) {
      results.add(u32(value), line, ulps);
    } else if constexpr (length<T> == 1) {
      static_assert(__is_arithmetic(T), "convert a builtin's vector to a Vector");
      results.add(value, line, ulps);
    } else {
      results.add_vector(value, line, ulps);
    }
  }
};

// Starts a kernel, whose body sees `item`.
#define KERNEL(name, shape)                                                                        \
  inline void name##_body(Item &item);                                                             \
  ENTRY(name, shape) {                                                                             \
    Item item = ITEM(shape);                                                                       \
    name##_body(item);                                                                             \
  }                                                                                                \
  inline void name##_body(Item &item)

// The usual shape: many values, in several work-groups of several waves.
constexpr Shape LANES = line(768, 128);
// With one work-item to a group all values are uniform, so the compiler picks scalar instructions.
constexpr Shape SCALARS = line(96, 1);

// Two kernels that call `function`, one for each shape.
#define LANES_AND_SCALARS(name, function)                                                          \
  KERNEL(name, LANES) { function(item); }                                                          \
  KERNEL(name##_scalar, SCALARS) { function(item); }

// Puts an expression of a, b, c and d, which are fresh values of the type `T`. Since no two checks
// share a value, the compiler is free to fuse each into one instruction.
#define CHECK(...) CHECK_ON(T, __VA_ARGS__)
#define CHECK_ON(Type, ...)                                                                        \
  {                                                                                                \
    [[maybe_unused]] Type a = item.take<Type>(), b = item.take<Type>();                            \
    [[maybe_unused]] Type c = item.take<Type>(), d = item.take<Type>();                            \
    item.put(__VA_ARGS__);                                                                         \
  }
