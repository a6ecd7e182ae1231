// The GPU's side of harness.h.
#pragma once

#define HAS(builtin) __has_builtin(__builtin_amdgcn_##builtin)
#define ON(condition) (condition)
#define EITHER(gpu, cpu) (gpu)

#define GLOBAL __attribute__((address_space(1)))
#define LOCAL __attribute__((address_space(3)))
#define CONSTANT __attribute__((address_space(4)))
#define PRIVATE __attribute__((address_space(5)))
#define BUFFER __attribute__((address_space(7)))
#define SHARED [[clang::loader_uninitialized]] static LOCAL

using LocalPointer = LOCAL u32 *;

// Declares a function as one of LLVM's intrinsics for which clang has no builtin.
#define INTRINSIC(name) __asm("llvm.amdgcn." name)

extern LOCAL u32 dynamic_lds[];

inline u32 local_id(int axis) {
  if (axis == 0) return __builtin_amdgcn_workitem_id_x();
  if (axis == 1) return __builtin_amdgcn_workitem_id_y();
  return __builtin_amdgcn_workitem_id_z();
}

inline u32 group_id(int axis) {
  if (axis == 0) return __builtin_amdgcn_workgroup_id_x();
  if (axis == 1) return __builtin_amdgcn_workgroup_id_y();
  return __builtin_amdgcn_workgroup_id_z();
}

inline void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// The same value, of which the compiler now knows nothing. A pointer becomes a flat one.
template <class T> T opaque(T value) {
  asm volatile("" : "+v"(value));
  return value;
}

// Each result starts at a multiple of 8 bytes. The elements of a vector follow with no gap.
struct Results {
  u64 *row;
  // Not a pointer that moves on. LLVM 22's StructurizeCFG hoists such a step out of a branch as
  // free of cost, and miscompiles a case that falls through by choosing the old pointer.
  u32 count = 0;

  template <class T> void add(T value, u32, u16) { *(T *)(row + count++) = value; }

  template <class T> void add_pair(T expected, T value, u32, u16) {
    *(T *)(row + count++) = expected;
    *(T *)(row + count++) = value;
  }

  template <class T> void add_vector(T value, u32, u16) {
    constexpr u32 size = length<T> * sizeof(Element<T>);
    __builtin_memcpy(row + count, &value, size);
    count += (size + 7) / 8;
  }
};

#define ENTRY(name, shape, ...)                                                                    \
  extern "C" __attribute__((amdgpu_kernel, visibility("protected"))) __attribute__((               \
      amdgpu_flat_work_group_size(1, shape.group[0] * shape.group[1] * shape.group[2]))) void      \
  name(GLOBAL u64 *__restrict output, const GLOBAL Input *__restrict input,                        \
       GLOBAL u8 *__restrict memory, u32 row_length __VA_OPT__(, ) __VA_ARGS__)

#define ITEM(shape)                                                                                \
  Item::start((const Input *)input, (u8 *)memory, shape,                                           \
              {(u64 *)output + grid_index(shape) * row_length})
