//! Builds small TeraScale kernels word by word.

pub const BFE_UINT: u64 = 4;
pub const BFI_INT: u64 = 6;
pub const BIT_ALIGN_INT: u64 = 12;
pub const BYTE_ALIGN_INT: u64 = 13;
pub const MULADD: u64 = 20;
pub const ADD: u64 = 0x00;
pub const MOV: u64 = 0x19;
pub const ADD_INT: u64 = 0x34;
pub const MULLO_INT: u64 = 0x8f;

pub const OP3_MASK: u64 = 0x1f << 45;
/// Marks the last instruction of a group.
pub const LAST: u64 = 1 << 31;
/// A source: the literal in channel x. Add `1 << 10` for each later channel.
pub const LITERAL: u64 = 253;

/// Evergreen's NOP with the end-of-program bit.
pub const EVERGREEN_END: u64 = 1 << 53;
pub const CAYMAN_END: u64 = 32 << 54;

/// Writes a channel of R1.
pub fn op2(opcode: u64, channel: u64, [first, second]: [u64; 2]) -> u64 {
    first | second << 13 | 1 << 36 | opcode << 39 | 1 << 53 | channel << 61
}

/// Writes a channel of R1.
pub fn op3(opcode: u64, channel: u64, [first, second, third]: [u64; 3]) -> u64 {
    first | second << 13 | third << 32 | opcode << 45 | 1 << 53 | channel << 61
}

pub fn alu_clause(address: usize, words: usize) -> u64 {
    address as u64 | (words as u64 - 1) << 50 | 8 << 58 | 1 << 63
}

pub fn control(opcode: u64, address: usize) -> u64 {
    address as u64 | opcode << 54 | 1 << 63
}

pub fn bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A kernel that runs each of these ALU clauses, then stops at the word `end`.
pub fn kernel(clauses: &[&[u64]], end: u64) -> Vec<u8> {
    let mut words = Vec::new();
    let mut address = clauses.len() + 1;
    for clause in clauses {
        words.push(alu_clause(address, clause.len()));
        address += clause.len();
    }
    words.push(end);
    words.extend(clauses.concat());
    bytes(&words)
}
