// Ordinary kernels that meet many hazards and waits, for tests/suite/hazards_against_llvm.rs.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define ID __builtin_amdgcn_workitem_id_x()

typedef float floats4 __attribute__((ext_vector_type(4)));
typedef float floats8 __attribute__((ext_vector_type(8)));
typedef float floats16 __attribute__((ext_vector_type(16)));
typedef half halves2 __attribute__((ext_vector_type(2)));
typedef half halves4 __attribute__((ext_vector_type(4)));
typedef half halves16 __attribute__((ext_vector_type(16)));

kernel void divide(global double *wide, global float *narrow, global long *whole) {
    wide[ID] /= wide[ID + 64];
    narrow[ID] = __builtin_amdgcn_sinf(narrow[ID]) / __builtin_amdgcn_sqrtf(narrow[ID + 64]);
    whole[ID] /= whole[ID + 64];
}

kernel void scan(global int *data, int rounds) {
    int sum = data[ID];
    for (int round = 0; round < rounds; round++) {
        sum += __builtin_amdgcn_update_dpp(0, sum, 0x111, 15, 15, false);
        sum += __builtin_amdgcn_update_dpp(0, sum, 0x112, 15, 15, false);
        sum ^= data[__builtin_amdgcn_readlane(sum, __builtin_amdgcn_readfirstlane(sum) & 31)];
    }
    data[ID] = sum;
}

kernel void reduce(global floats4 *data, local floats4 *shared, int count) {
    shared[ID] = data[ID];
    for (int step = count; step > 0; step /= 2) {
        __builtin_amdgcn_s_barrier();
        if (ID < step) shared[ID] += shared[ID + step] * data[step];
        else data[ID + step] = shared[step];
    }
    data[ID] = shared[0];
}

kernel void choose(global halves2 *data, constant int *table, int count) {
    halves2 kept[8];
    for (int index = 0; index < 8; index++) kept[index] = data[ID + 64 * index];
    for (int index = 0; index < count; index++) {
        halves2 chosen = kept[table[index] & 7];
        kept[index & 7] = chosen.x > chosen.y ? chosen * chosen : chosen + data[index];
    }
    data[ID] = kept[count & 7];
}

static __attribute__((noinline)) float walk(global float *data, int at) {
    float sum = 0;
    while (data[at] > sum) sum += __builtin_amdgcn_exp2f(data[at++]);
    return sum;
}

kernel void call(global float *data) { data[ID] = walk(data, ID) + walk(data, data[ID]); }

#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
kernel void multiply(global halves4 *factors, global floats4 *small, global floats16 *large, int count) {
    floats4 sum = small[ID];
    for (int index = 0; index < count; index++) {
        sum = __builtin_amdgcn_mfma_f32_16x16x16f16(factors[index], factors[ID + index], sum, 0, 0, 0);
        sum = __builtin_amdgcn_mfma_f32_4x4x1f32(sum.x, sum.y + 1, sum, 0, 0, 0);
    }
    small[ID] = sum;
    large[ID] = __builtin_amdgcn_mfma_f32_32x32x2f32(sum.x, sum.y, large[ID], 0, 0, 0);
}
#elif defined(__GFX11__) && !defined(WAVE64)
kernel void multiply(global halves16 *factors, global floats8 *sums) {
    floats8 sum = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(factors[0], factors[ID], sums[ID]);
    halves16 factor = __builtin_astype(sum, halves16);
    sums[ID] = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(factor, factor, sums[ID + 64]);
}
#endif
