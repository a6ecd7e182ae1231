// A SHA-256d nonce search. With BFI_INT defined it is wrong until amdpatch has patched it.
#ifdef BFI_INT
#pragma OPENCL EXTENSION cl_amd_media_ops : enable
#define CH(mask, one, zero) amd_bytealign(mask, one, zero)
#else
#define CH(mask, one, zero) bitselect(zero, one, mask)
#endif

#define MAJ(a, b, c) CH((a) ^ (c), b, a)
#define ROTR(x, n) rotate(x, 32u - n)

void compress(uint *state, uint *w, global const uint *k) {
  uint a = state[0], b = state[1], c = state[2], d = state[3];
  uint e = state[4], f = state[5], g = state[6], h = state[7];
#pragma unroll
  for (int i = 0; i < 64; i++) {
    if (i >= 16) {
      uint x = w[(i + 1) & 15], y = w[(i + 14) & 15];
      w[i & 15] += (ROTR(x, 7) ^ ROTR(x, 18) ^ (x >> 3)) + w[(i + 9) & 15] +
                   (ROTR(y, 17) ^ ROTR(y, 19) ^ (y >> 10));
    }
    uint t1 = h + (ROTR(e, 6) ^ ROTR(e, 11) ^ ROTR(e, 25)) + CH(e, f, g) + k[i] + w[i & 15];
    uint t2 = (ROTR(a, 2) ^ ROTR(a, 13) ^ ROTR(a, 22)) + MAJ(a, b, c);
    h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d;
  state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

// `job` holds the 64 round constants, the initial state, the state after the header's first block,
// and the three words before the nonce. The initial state comes from memory because a compiler
// would fold a placeholder whose operands it knows, as the byte shift that it appears to be.
kernel void search(global const uint *job, global uint *found) {
  uint nonce = get_global_id(0), first[8], second[8];
  for (int i = 0; i < 8; i++) second[i] = job[64 + i], first[i] = job[72 + i];
  uint swapped = as_uint(as_uchar4(nonce).wzyx);
  uint tail[16] = {job[80], job[81], job[82], swapped, 0x80000000, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 640};
  compress(first, tail, job);
  uint inner[16] = {first[0], first[1], first[2], first[3], first[4], first[5], first[6], first[7],
                    0x80000000, 0, 0, 0, 0, 0, 0, 256};
  compress(second, inner, job);
  if (second[7] == 0) found[0] = 1, found[1] = nonce;
}
