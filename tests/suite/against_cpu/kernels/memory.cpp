// Loads and stores of every size, in every kind of memory.
#include "spaces.h"

using Pair = Vector<u16, 2>;

// The compiler cannot know that this is 0, and so cannot forward a store to a load.
inline u32 unknown_zero() { return opaque(0u) & 16; }

template <class T, class Space> T load(Space &space, u32 offset) {
  return *space.template at<T>(offset + unknown_zero());
}

template <class T, class Space> void store(Space &space, u32 offset, T value) {
  *space.template at<T>(offset + unknown_zero()) = value;
}

template <class Space> void put_cell(Item &item, Space &space) {
  item.put(load<Vector<u32, 4>>(space, 0));
  item.put(load<Vector<u32, 4>>(space, 16));
}

template <class Space> void sizes(Item &item) {
  Space space(item);
  store(space, 0, Vector<u32, 4>{item.noise(), item.noise(), item.noise(), item.noise()});
  store(space, 16, Vector<u32, 4>{item.noise(), item.noise(), item.noise(), item.noise()});

  item.put(u32(load<u8>(space, 1)));
  item.put(i32(load<i8>(space, 2)));
  item.put(u32(load<u16>(space, 6)));
  item.put(i32(load<i16>(space, 10)));
  item.put(load<u32>(space, 12));
  item.put(load<u64>(space, 8));
  item.put(load<Vector<u32, 3>>(space, 16));
  item.put(load<u8>(space, item.noise() % 32));

  // A load into one half of a register keeps the other half.
  CHECK_ON(Pair, Pair{load<u16>(space, 2), a.y});
  CHECK_ON(Pair, Pair{a.x, load<u16>(space, 4)});
  CHECK_ON(Pair, Pair{load<u8>(space, 3), a.y});
  CHECK_ON(Pair, Pair{a.x, load<u8>(space, 5)});
  CHECK_ON(Pair, Pair{u16(load<i8>(space, 7)), a.y});
  CHECK_ON(Pair, Pair{a.x, u16(load<i8>(space, 9))});

  store(space, 1, item.take<u8>());
  store(space, 2, item.take<u16>());
  store(space, 4, u8(opaque(item.noise()) >> 16));
  store(space, 6, u16(opaque(item.noise()) >> 16));
  store(space, 8, item.take<u32>());
  store(space, 24, item.take<u64>());
  put_cell(item, space);

  // The fourth word of a vector of three is padding.
  store(space, 0, item.take<Vector<u32, 3>>());
  item.put(load<Vector<u32, 3>>(space, 0));
}

KERNEL(global, CELLS) { sizes<Global>(item); }
KERNEL(lds, CELLS) { sizes<Lds>(item); }
KERNEL(scratch, CELLS) { sizes<Scratch>(item); }
KERNEL(flat, CELLS) { sizes<Flat<true>>(item); }
KERNEL(buffer, CELLS) { sizes<Buffer>(item); }

template <class T> struct __attribute__((packed)) Unaligned {
  T value;
};

KERNEL(unaligned, CELLS) {
  const u8 *bytes = (const u8 *)item.input->noise + item.index;
  item.put(((const Unaligned<u16> *)(bytes + 1))->value);
  item.put(((const Unaligned<u32> *)(bytes + 301))->value);
  item.put(((const Unaligned<u64> *)(bytes - 3001))->value);
  u8 *cell = item.memory + item.index * CELL_BYTES;
  ((Unaligned<u64> *)(cell + item.noise() % 8))->value = item.take<u64>();
  item.put(*(Vector<u32, 4> *)(cell + unknown_zero()));
}

KERNEL(scalar_loads, SCALARS) {
  const u32 *words = item.input->noise + item.index * 16;
  item.put(i32(item.take<i8>()));
  item.put(u32(item.input->bytes[item.index * 3]));
  item.put(i32(i16(item.input->shorts[item.index])));
  item.put(u32(item.input->shorts[item.index * 3]));
  item.put(words[-5]);
  item.put(*(const Vector<u32, 2> *)(words + 16));
  item.put(Vector<u32, 3>{words[32], words[33], words[34]});
  item.put(*(const Vector<u32, 4> *)(words + 48));
  item.put(*(const Vector<u32, 8> *)(words + 64));
  item.put(*(const Vector<u32, 16> *)(words + 80));
}

// Two accesses at a known distance become one instruction.
template <class T, u32 Distance> void lds_pairs(Item &item) {
  SHARED T cells[128 + Distance + 128];
  LOCAL T *own = cells + local_id(0) + (Distance < 128 ? local_id(0) / Distance * Distance : 0);
  own[0] = item.take<T>();
  own[Distance] = item.take<T>();
  barrier();
  u32 other = local_id(0) ^ 77;
  LOCAL T *others = cells + other + (Distance < 128 ? other / Distance * Distance : 0);
  item.put(others[0] - others[Distance]);
}

KERNEL(lds_two_addresses, CELLS) {
  lds_pairs<u32, 4>(item);
  lds_pairs<u64, 4>(item);
  lds_pairs<u32, 512>(item);
  lds_pairs<u64, 512>(item);
}

KERNEL(reduction, line(2048, 1024)) {
  SHARED u32 sums[1024];
  u32 own = local_id(0);
  sums[own] = item.noise();
  for (u32 step = 512; step > 0; step /= 2) {
    barrier();
    if (own < step) sums[own] += sums[own + step];
  }
  barrier();
  item.put(sums[0]);
  item.put(sums[1023 - own]);
}

constexpr Shape TILES = {{32, 48, 1}, {16, 16, 1}};
KERNEL(transposition, TILES) {
  SHARED f32 tile[16][17];
  tile[local_id(1)][local_id(0)] = item.take<f32>();
  barrier();
  item.put(tile[local_id(0)][local_id(1)]);
}

// Waves of one group see each other's global stores after a barrier.
KERNEL(global_exchange, line(400, 200)) {
  u32 *cells = (u32 *)item.memory + group_id(0) * 200;
  cells[local_id(0)] = item.noise();
  barrier();
  item.put(cells[199 - local_id(0)]);
}

// An array that stays in registers is indexed through M0.
template <class T, int N> void indexed_registers(Item &item, u32 read_at, u32 write_at) {
  Vector<T, N> values;
#pragma unroll
  for (int at = 0; at < N; at++) values[at] = item.take<T>();
  values[write_at % N] = item.take<T>();
  item.put(values[read_at % N]);
  item.put(values[3]);
}

inline void register_arrays(Item &item) {
  u32 uniform = item.input->noise[group_id(0)];
  indexed_registers<u32, 32>(item, uniform, uniform >> 8);
  indexed_registers<u64, 16>(item, uniform >> 16, uniform >> 24);
  indexed_registers<f32, 32>(item, item.noise(), item.noise());
}
LANES_AND_SCALARS(arrays_in_registers, register_arrays)

KERNEL(large_private_array, line(128, 128)) {
  u32 values[1500];
  for (u32 at = 0; at < 1500; at += 7) values[at] = at * item.index;
  for (u32 turn = 0; turn < 4; turn++) item.put(values[item.noise() % 200 * 7]);
}

// A group of 1,024 leaves each lane few registers, so these spill to scratch or accumulators.
KERNEL(spills, line(1024, 1024)) {
  constexpr u32 COUNT = 140;
  u32 values[COUNT];
#pragma unroll
  for (u32 at = 0; at < COUNT; at++) values[at] = opaque(item.index * (at + 77));
  u32 hash = 0;
#pragma unroll
  for (u32 at = COUNT; at > 0; at--) hash = opaque(hash * 33 + values[at - 1]);
  item.put(hash);
}
