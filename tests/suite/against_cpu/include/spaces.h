// The kinds of memory. In each, `at` gives an address in a cell that only this work-item uses.
#pragma once

#include "harness.h"

constexpr u32 CELL_BYTES = 64;
constexpr Shape CELLS = line(256, 128);

struct Global {
  GLOBAL u8 *base;
  u32 cell;
  Global(Item &item) : base((GLOBAL u8 *)item.memory), cell(item.index * CELL_BYTES) {}
  template <class T> GLOBAL T *at(u32 offset) { return (GLOBAL T *)(base + (cell + offset)); }
};

struct Lds {
  LOCAL u8 *cell;
  Lds(Item &) {
    alignas(16) SHARED u8 cells[CELLS.group[0] * CELL_BYTES];
    cell = cells + local_id(0) * CELL_BYTES;
  }
  template <class T> LOCAL T *at(u32 offset) { return (LOCAL T *)(cell + offset); }
};

struct Scratch {
  alignas(16) u8 cell[CELL_BYTES];
  Scratch(Item &) {}
  template <class T> PRIVATE T *at(u32 offset) {
    return (PRIVATE T *)(opaque((PRIVATE u8 *)cell) + offset);
  }
};

// The lanes of one wave point into different memories. Scratch has no atomics.
template <bool HasScratch> struct Flat {
  alignas(16) u8 scratch[CELL_BYTES];
  u8 *cell;
  Flat(Item &item) {
    u32 choice = item.noise() % 3;
    cell = (u8 *)Global(item).at<u8>(0);
    if (choice == 1) cell = (u8 *)Lds(item).at<u8>(0);
    if (choice == 2 && HasScratch) cell = scratch;
    cell = opaque(cell);
  }
  template <class T> T *at(u32 offset) { return (T *)(cell + offset); }
};

#ifdef __AMDGCN__
// The last word of a descriptor: a 32-bit format, and on gfx10 and later how ranges are checked.
constexpr u32 STRUCTURED_FLAGS = GFX < 0x1000 ? 0x27000 : GFX < 0x1100 ? 0x1016000 : 0x16000;
constexpr u32 RAW_FLAGS = GFX < 0x1000 ? STRUCTURED_FLAGS : STRUCTURED_FLAGS | 3 << 28;

BUFFER u8 *buffer_pointer(u8 *, u16 stride, u64 records, u32 flags)
    INTRINSIC("make.buffer.rsrc.p7.p0");

// The compiler turns accesses through such a pointer into buffer instructions.
struct Buffer {
  u8 *base;
  u32 cell;
  Buffer(Item &item) : base(item.memory), cell(item.index * CELL_BYTES) {}
  template <class T> BUFFER T *at(u32 offset) {
    return (BUFFER T *)(buffer_pointer(base, 0, MEMORY_BYTES, RAW_FLAGS) + (cell + offset));
  }
};
#else
struct Buffer : Global {
  using Global::Global;
};
#endif
