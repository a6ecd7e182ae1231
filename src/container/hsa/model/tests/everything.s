// For gfx900. It has one of everything that depends on a place. Tests insert code after each v_mov.

    .text
    .p2align 2
    .type local_helper,@function
local_helper:
    v_mov_b32 v0, 1
.Linside:
    v_mov_b32 v0, 2
    s_setpc_b64 s[30:31]
    .size local_helper, . - local_helper

    .globl global_helper
    .type global_helper,@function
global_helper:
    v_mov_b32 v0, 3
// With these it touches the next kernel, until it grows and padding comes between them.
    .fill 59, 4, 0xbf800000
    s_setpc_b64 s[30:31]
    .size global_helper, . - global_helper

    .globl first
    .protected first
    .p2align 8
    .type first,@function
first:
    v_mov_b32 v0, 4
    s_getpc_b64 s[0:1]
    s_add_u32 s0, s0, .Linside@rel32@lo+4
    s_addc_u32 s1, s1, .Linside@rel32@hi+12
    s_getpc_b64 s[0:1]
    v_mov_b32 v0, 5
    s_add_u32 s0, s0, table@rel32@lo+8+GROWTH-4
    s_addc_u32 s1, s1, table@rel32@hi+16+GROWTH-4
    s_getpc_b64 s[0:1]
    v_mov_b32 v0, 6
    s_add_u32 s0, s0, global_helper@gotpcrel32@lo+8+GROWTH
    s_addc_u32 s1, s1, global_helper@gotpcrel32@hi+16+GROWTH
    s_getpc_b64 s[0:1]
    s_add_u32 s0, s0, local_helper@gotpcrel32@lo+4
    s_addc_u32 s1, s1, local_helper@gotpcrel32@hi+12
    s_getpc_b64 s[0:1]
    s_add_u32 s0, s0, .Lcold@rel32@lo+4
    s_addc_u32 s1, s1, .Lcold@rel32@hi+12
    s_cbranch_scc0 .Lcold
    s_endpgm
    .size first, . - first

// As in Tensile, it has no size. Its descriptor lies among the code.
    .globl second
    .protected second
    .p2align 8
    .type second,@function
second:
    v_mov_b32 v0, 7
    s_endpgm

    .p2align 6
    .amdhsa_kernel second
        .amdhsa_next_free_vgpr 1
        .amdhsa_next_free_sgpr 2
    .end_amdhsa_kernel

    .section .cold,"ax",@progbits
    .p2align 2
    v_mov_b32 v0, 8
.Lcold:
    s_endpgm

    .rodata
    .p2align 6
    .amdhsa_kernel first
        .amdhsa_next_free_vgpr 1
        .amdhsa_next_free_sgpr 32
    .end_amdhsa_kernel
    .type table,@object
table:
    .long 1, 2, 3
    .size table, 12

    .section .data.rel.ro,"aw",@progbits
    .p2align 3
functions:
    .quad local_helper, .Linside, global_helper, global_helper + 4 + GROWTH, elsewhere + 8

    .data
    .p2align 3
pointers:
    .quad table - 4, table + 12, zeros, functions + 8

    .section .bss,"aw",@nobits
    .p2align 2
zeros:
    .zero 100

    .amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels: []
    .end_amdgpu_metadata
