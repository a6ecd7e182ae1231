// Calls, and the data that a code object brings along and needs relocated.
#include "harness.h"

#define NOINLINE __attribute__((noinline))

constexpr Shape SOME = line(192, 96);

static const u32 PRIMES[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53};
static const char *const WORDS[] = {"zero", "one", "two", "three"};

// A symbol that another object could replace is reached through the GOT.
#define EXPORTED __attribute__((visibility("default")))
EXPORTED u32 initialized[4] = {10, 20, 30, 40};
EXPORTED u32 *pointers[2] = {initialized + 1, initialized + 3};
EXPORTED u32 zeroed[192];

KERNEL(tables, SOME) {
  item.put(PRIMES[item.noise() % 16]);
  item.put(PRIMES[item.take_uniform<u32>() % 16]);
  item.put(u8(WORDS[item.noise() % 4][item.noise() % 4]));
  item.put(initialized[item.noise() % 4]);
  item.put(*pointers[item.noise() % 2]);
  zeroed[item.index] += item.noise();
  item.put(zeroed[opaque(item.index)]);
}

static u32 sum(u32 a, u32 b) { return a + b; }
static u32 product(u32 a, u32 b) { return a * b; }
EXPORTED u32 remainder_of(u32 a, u32 b) { return a % (b | 1); }
static u32 (*const FUNCTIONS[])(u32, u32) = {sum, product, remainder_of};

// A call whose target differs between lanes is a loop over the targets.
KERNEL(function_pointers, SOME) {
  CHECK_ON(u32, FUNCTIONS[group_id(0) % 3](a, b));
  CHECK_ON(u32, FUNCTIONS[item.noise() % 3](a, b));
}

NOINLINE static u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

// Each level reads the frame of its caller.
NOINLINE static u32 descend(const u32 *above, u32 depth) {
  u32 frame[4];
  for (u32 at = 0; at < 4; at++) frame[at] = above[(at + depth) % 4] * 3 + at;
  return depth == 0 ? frame[0] : descend(frame, depth - 1) + frame[depth % 4];
}

KERNEL(recursion, SOME) {
  item.put(fibonacci(item.noise() % 9));
  item.put(descend(item.input->noise + item.index, item.noise() % 7));
}

struct Many {
  u32 words[40];
};

// It has too many words for the registers, so they pass through the stack in both directions.
NOINLINE static Many reversed(Many many, f64 scale) {
  Many result;
  for (u32 at = 0; at < 40; at++) result.words[at] = many.words[39 - at] + u32(scale * at);
  return result;
}

KERNEL(stack_arguments, SOME) {
  Many many;
  for (u32 &word : many.words) word = item.noise();
  if (item.noise() % 4 != 0) many = reversed(many, item.take<u8>());
  item.put(many.words[item.noise() % 40]);
}

// Where scratch is reached through buffer instructions, the stack pointer counts the bytes of a
// whole wave. LLVM 22 miscompiles alloca there: it returns that pointer without dividing it.
#if ON(GFX == 0x942 || GFX == 0x950 || GFX >= 0x1100)
KERNEL(growing_stack, SOME) {
  u32 count = item.noise() % 8 + 1;
  u32 *values = (u32 *)__builtin_alloca(4 * count);
  for (u32 at = 0; at < count; at++) values[at] = fibonacci(at) + item.index;
  item.put(values[item.noise() % count]);
}
#endif

// LLVM finds a function's LDS through a table that the kernel's number indexes.
NOINLINE static u32 from_neighbour(u32 value) {
  SHARED u32 cells[96];
  cells[local_id(0)] = value;
  barrier();
  return cells[(local_id(0) + 1) % 96];
}

KERNEL(lds_in_function, SOME) { item.put(from_neighbour(item.noise())); }
KERNEL(lds_in_function_again, SOME) { item.put(from_neighbour(item.index)); }
