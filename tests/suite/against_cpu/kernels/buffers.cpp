// Buffer descriptors, and the loads that move or rearrange data, beside our own reference.
#include "spaces.h"

using Words = Vector<u32, 4>;

#ifdef __AMDGCN__
using Resource = __amdgpu_buffer_rsrc_t;

u32 load_field(Resource, u32 index, u32 offset, u32 scalar_offset, u32 policy)
    INTRINSIC("struct.ptr.buffer.load.i32");
void store_field(u32, Resource, u32 index, u32 offset, u32 scalar_offset, u32 policy)
    INTRINSIC("struct.ptr.buffer.store.i32");
#define SCALAR_LOAD(T, name) T load_##name(Words, u32, u32) INTRINSIC("s.buffer.load." #name)
template <int N> using Ints = Vector<u32, N>;
SCALAR_LOAD(u32, i32);
SCALAR_LOAD(Ints<2>, v2i32);
SCALAR_LOAD(Ints<3>, v3i32);
SCALAR_LOAD(Ints<4>, v4i32);
SCALAR_LOAD(Ints<8>, v8i32);
SCALAR_LOAD(Ints<16>, v16i32);

inline Resource raw(const void *base, u32 bytes) {
  return __builtin_amdgcn_make_buffer_rsrc((void *)base, 0, bytes, RAW_FLAGS);
}

inline Resource structured(const void *base, u16 stride, u32 records) {
  return __builtin_amdgcn_make_buffer_rsrc((void *)base, stride, records, STRUCTURED_FLAGS);
}
#endif

// What is out of range reads as 0, a word at a time.
template <class T> T checked(const void *base, u32 bytes, u32 offset) {
  T value = T(0);
  constexpr u32 size = sizeof(Element<T>);
  for (u32 at = 0; at < length<T>; at++) {
    if (u64(offset) + (at + 1) * size > bytes) break;
    __builtin_memcpy((u8 *)&value + at * size, (const u8 *)base + offset + at * size, size);
  }
  return value;
}

KERNEL(raw_ranges, CELLS) {
  const u32 *base = item.input->noise;
  u32 offset = item.noise() % 96 * 4;
  item.put(EITHER(__builtin_amdgcn_raw_buffer_load_b32(raw(base, 256), offset + 8, 0, 0),
                  checked<u32>(base, 256, offset + 8)));
  item.put(EITHER(Words(__builtin_amdgcn_raw_buffer_load_b128(raw(base, 256), offset, 0, 0)),
                  checked<Words>(base, 256, offset)));
  item.put(EITHER(__builtin_amdgcn_raw_buffer_load_b8(raw(base, 201), item.index, 0, 0),
                  checked<u8>(base, 201, item.index)));
  u32 far = item.index % 2 ? offset : 0x80000000;
  u32 moved = 64 * group_id(0) + 4;
  item.put(EITHER(__builtin_amdgcn_raw_buffer_load_b32(raw(base, 4096), far, moved, 0),
                  checked<u32>(base + moved / 4, 4096, far)));

  // A store that is out of range is dropped.
  u32 *cells = (u32 *)item.memory;
  u32 value = item.noise();
  EITHER(__builtin_amdgcn_raw_buffer_store_b32(value, raw(cells, 600), 4 * item.index, 0, 0),
         void(cells[item.index] = item.index < 150 ? value : 0));
  barrier();
  item.put(cells[item.index]);
}

// On gfx8 the range of a structured buffer is in bytes.
#if ON(GFX >= 0x900)
KERNEL(structured_ranges, CELLS) {
  const u32 *base = item.input->noise;
  u32 index = item.noise() % 64, field = item.noise() % 5;
  item.put(EITHER(load_field(structured(base, 20, 50), index, 4 * field, 0, 0),
                  index < 50 ? base[5 * index + field] : 0));

  u32 *cells = (u32 *)item.memory;
  u32 value = item.noise();
  EITHER(store_field(value, structured(cells, 12, 150), item.index, 8, 0, 0),
         void(cells[3 * item.index + 2] = item.index < 150 ? value : 0));
  barrier();
  item.put(cells[3 * item.index + 2]);
}
#endif

#define CHECK_SCALAR_LOAD(name, ...)                                                               \
  item.put(EITHER(load_##name(descriptor, offset, 0), (checked<__VA_ARGS__>(base, 4096, offset))))

KERNEL(scalar_buffer_loads, SCALARS) {
  const u32 *base = item.input->noise;
  u32 offset = item.index * 64;
  [[maybe_unused]] Words descriptor = {u32(u64(base)), u32(u64(base) >> 32), 4096,
                                       EITHER(RAW_FLAGS, 0)};
  CHECK_SCALAR_LOAD(i32, u32);
  CHECK_SCALAR_LOAD(v2i32, Vector<u32, 2>);
  CHECK_SCALAR_LOAD(v3i32, Vector<u32, 3>);
  CHECK_SCALAR_LOAD(v4i32, Words);
  CHECK_SCALAR_LOAD(v8i32, Vector<u32, 8>);
  CHECK_SCALAR_LOAD(v16i32, Vector<u32, 16>);
}

// Each lane's value goes from memory straight to its place in LDS.
#define LOAD_TO_LDS(T, size)                                                                       \
  {                                                                                                \
    alignas(16) SHARED T cells[2][WAVE];                                                           \
    const T *source = (const T *)item.input->noise + item.noise() % 512;                           \
    u32 lane = local_id(0);                                                                        \
    [[maybe_unused]] u32 offset = (const u8 *)source - (const u8 *)item.input->noise;              \
    EITHER(__builtin_amdgcn_global_load_lds((GLOBAL void *)source, cells[0], size, 0, 0),          \
           void(cells[0][lane] = *source));                                                        \
    EITHER(__builtin_amdgcn_raw_ptr_buffer_load_lds(raw(item.input->noise, 1 << 14), cells[1],     \
                                                    size, offset, 0, 0, 0),                        \
           void(cells[1][lane] = *source));                                                        \
    EITHER(__builtin_amdgcn_s_waitcnt(0), void());                                                 \
    barrier();                                                                                     \
    item.put(T(cells[0][WAVE - 1 - lane]));                                                        \
    item.put(T(cells[1][WAVE - 1 - lane]));                                                        \
  }

#if HAS(global_load_lds)
KERNEL(words_to_lds, line(2 * WAVE, WAVE)) { LOAD_TO_LDS(u32, 4); }
#endif

#if ON(GFX == 0x950)
KERNEL(vectors_to_lds, line(2 * WAVE, WAVE)) { LOAD_TO_LDS(Words, 16); }
#endif

// In each 16 lanes, the addresses point along the rows of a matrix of 16 columns. A lane gets a
// column.
template <class T> Vector<T, 8 / sizeof(T)> column_of(const u64 *cells, u32 lane) {
  Vector<T, 8 / sizeof(T)> column;
  const T *matrix = (const T *)(cells + lane / 16 * 16);
  for (u32 row = 0; row < 8 / sizeof(T); row++) column[row] = matrix[16 * row + lane % 16];
  return column;
}

#if HAS(ds_read_tr8_b64_v2i32)
KERNEL(transposing_lds_loads, CELLS) {
  using Shorts = Vector<i16, 4>;
  using Bytes = Vector<u8, 8>;
  SHARED u64 cells[128];
  u32 lane = local_id(0);
  cells[lane] = u64(item.noise()) * item.noise();
  barrier();
  item.put(EITHER(Shorts(__builtin_amdgcn_ds_read_tr16_b64_v4i16((LOCAL Shorts *)(cells + lane))),
                  column_of<i16>(cells, lane)));
  item.put(EITHER(
      as<Bytes>(__builtin_amdgcn_ds_read_tr8_b64_v2i32((LOCAL Vector<i32, 2> *)(cells + lane))),
      column_of<u8>(cells, lane)));
}
#endif

#ifdef __AMDGCN__
#define BUFFER_ATOMIC(T, name, intrinsic)                                                          \
  T name(T, Resource, u32, u32, u32) INTRINSIC("raw.ptr.buffer.atomic." intrinsic)
using Halves = Vector<f16, 2>;
using Bfloats = Vector<bf16, 2>;
BUFFER_ATOMIC(u32, increment, "inc.i32");
BUFFER_ATOMIC(u64, increment, "inc.i64");
BUFFER_ATOMIC(u32, decrement, "dec.i32");
BUFFER_ATOMIC(u64, decrement, "dec.i64");
BUFFER_ATOMIC(Halves, add, "fadd.v2f16");
BUFFER_ATOMIC(Bfloats, add, "fadd.v2bf16");
#endif

// The cell starts as `c` and becomes `reference`. From work-item 200 on, it is out of range.
#define CHECK_ATOMIC(name, operand, reference)                                                     \
  {                                                                                                \
    auto a = operand, c = operand;                                                                 \
    auto *cell = (decltype(a) *)(item.memory + 8 * item.index);                                    \
    *cell = c;                                                                                     \
    barrier();                                                                                     \
    bool is_in_range = item.index < 200;                                                           \
    item.put(EITHER(name(a, raw(item.memory, 1600), 8 * item.index, 0, 0),                         \
                    is_in_range ? (*cell = (reference), c) : decltype(a)(0)));                     \
    barrier();                                                                                     \
    item.put(*cell);                                                                               \
  }

KERNEL(wrapping_atomics, CELLS) {
  CHECK_ATOMIC(increment, item.take<u32>(), c >= a ? 0 : c + 1);
  CHECK_ATOMIC(increment, item.take<u64>(), c >= a ? 0 : c + 1);
  CHECK_ATOMIC(decrement, item.take<u32>(), c == 0 || c > a ? a : c - 1);
  CHECK_ATOMIC(decrement, item.take<u64>(), c == 0 || c > a ? a : c - 1);
}

template <class T> Vector<T, 2> whole_pair(Item &item) {
  return {T(item.take<i8>()), T(item.take<i8>())};
}

#if ON(GFX == 0x950 || GFX >= 0x1200)
KERNEL(packed_atomics, CELLS) {
  CHECK_ATOMIC(add, whole_pair<f16>(item), c + a);
  CHECK_ATOMIC(add, whole_pair<bf16>(item), c + a);
}
#endif
