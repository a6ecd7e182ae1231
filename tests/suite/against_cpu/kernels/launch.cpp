// What a kernel starts with: ids, arguments, hidden arguments and the dispatch packet.
#include "harness.h"

#ifdef __AMDGCN__
template <class T> T hidden(u32 offset) {
  return *(CONSTANT T *)((CONSTANT u8 *)__builtin_amdgcn_implicitarg_ptr() + offset);
}

template <class T> T in_packet(u32 offset) {
  return *(CONSTANT T *)((CONSTANT u8 *)__builtin_amdgcn_dispatch_ptr() + offset);
}
#endif

inline void put_ids(Item &item, const Shape shape) {
  for (int axis = 0; axis < 3; axis++) {
    item.put(local_id(axis));
    item.put(group_id(axis));
  }
  item.put(EITHER(u32(__builtin_amdgcn_workgroup_size_x()), shape.group[0]));
  item.put(EITHER(u32(__builtin_amdgcn_workgroup_size_y()), shape.group[1]));
  item.put(EITHER(u32(__builtin_amdgcn_workgroup_size_z()), shape.group[2]));
  item.put(EITHER(__builtin_amdgcn_grid_size_x(), shape.grid[0]));
  item.put(EITHER(__builtin_amdgcn_grid_size_y(), shape.grid[1]));
  item.put(EITHER(__builtin_amdgcn_grid_size_z(), shape.grid[2]));
}

constexpr Shape BLOCKS = {{10, 12, 9}, {5, 6, 3}};
KERNEL(whole_groups, BLOCKS) { put_ids(item, BLOCKS); }

constexpr Shape RAGGED = {{19, 7, 11}, {8, 4, 5}};
KERNEL(partial_groups, RAGGED) { put_ids(item, RAGGED); }

// A function gets the ids from its caller, packed into one register.
__attribute__((noinline)) u32 ids_in_function() {
  return local_id(0) | local_id(1) << 4 | local_id(2) << 8 | group_id(0) << 12 | group_id(1) << 16 |
         group_id(2) << 20;
}
KERNEL(ids_through_call, RAGGED) { item.put(ids_in_function()); }

// The descriptor enables only the ids that are used, so the later ones move down.
constexpr Shape COLUMN = {{1, 1, 140}, {1, 1, 70}};
KERNEL(only_z, COLUMN) { item.put(item.index); }

// The offsets are those of hsa_kernel_dispatch_packet_t.
KERNEL(packet, RAGGED) {
  item.put(EITHER(in_packet<u16>(2) & 3, 3));
  for (int axis = 0; axis < 3; axis++) {
    item.put(EITHER(u32(in_packet<u16>(4 + 2 * axis)), RAGGED.group[axis]));
    item.put(EITHER(in_packet<u32>(12 + 4 * axis), RAGGED.grid[axis]));
  }
}

// The offsets are those that LLVM's AMDGPUUsage gives. Version 4 starts with the global offsets.
KERNEL(hidden_arguments, RAGGED) {
  bool is_version_4 = EITHER(OBJECT_VERSION == 4, false);
  for (int axis = 0; axis < 3; axis++) {
    u32 grid = RAGGED.grid[axis];
    u32 group = RAGGED.group[axis];
    item.put(EITHER(hidden<u64>((is_version_4 ? 0 : 40) + 8 * axis), u64(0)));
    item.put(EITHER(is_version_4 ? grid / group : hidden<u32>(4 * axis), grid / group));
    item.put(EITHER(is_version_4 ? group : hidden<u16>(12 + 2 * axis), group));
    item.put(EITHER(is_version_4 ? grid % group : hidden<u16>(18 + 2 * axis), grid % group));
  }
  item.put(EITHER(is_version_4 ? 3 : hidden<u16>(64), 3));
}

constexpr Shape FEW = line(140, 70);

ENTRY(scalar_arguments, FEW, u8 a, u64 b, i16 c, u32 d, i8 e, f16 f, Vector<u32, 4> g, f64 h) {
  Item item = ITEM(FEW);
  item.put(a + item.index);
  item.put(b);
  item.put(i32(c));
  item.put(d);
  item.put(i32(e));
  item.put(f);
  item.put(g);
  item.put(h);
}

struct Small {
  u8 a;
  u16 b;
};

struct Large {
  u8 a;
  u64 b;
  u32 words[40];
  Small small;
};

ENTRY(struct_arguments, FEW, Small small, Large large, u8 last) {
  Item item = ITEM(FEW);
  item.put(small.a + small.b);
  item.put(large.a + large.b);
  item.put(large.words[item.index % 40]);
  item.put(large.small.b);
  item.put(last);
}

// Static LDS, LDS that an argument points to and LDS that the launch adds must not overlap.
inline void exchange(Item &item, LOCAL u32 *first, LOCAL u32 *second) {
  first[local_id(0)] = item.noise();
  second[local_id(0)] = item.noise();
  barrier();
  item.put(first[69 - local_id(0)]);
  item.put(second[69 - local_id(0)]);
}

ENTRY(lds_arguments, FEW, LocalPointer first, LocalPointer second) {
  Item item = ITEM(FEW);
  SHARED u32 fixed[71];
  fixed[local_id(0)] = item.noise();
  exchange(item, first, second);
  item.put(fixed[69 - local_id(0)]);
}

constexpr Shape WITH_LDS = {{140, 1, 1}, {70, 1, 1}, 280};
KERNEL(added_lds, WITH_LDS) {
  SHARED u32 fixed[71];
  exchange(item, fixed, dynamic_lds);
}
