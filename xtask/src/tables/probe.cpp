// A C interface to LLVM's machine-code layer for one GPU: encode an opcode, and decode a word.
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCFixup.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrAnalysis.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <cstring>
#include <map>
#include <mutex>

// These are in LLVM's static libraries, but in no installed header.
namespace llvm::AMDGPU {
int getMCOpcode(uint16_t pseudo, unsigned encoding_family);
bool isVOPD(unsigned opcode);
std::pair<unsigned, unsigned> getVOPDComponents(unsigned opcode);
} // namespace llvm::AMDGPU

using namespace llvm;

namespace {

constexpr unsigned MostBytes = 20;
constexpr unsigned MostOperands = 32;
constexpr unsigned EncodingFamilies = 32;
constexpr unsigned TextSize = 1024;

// LLVM 22's operand types and instruction flags, from its SIDefines.h.
constexpr unsigned FirstSourceType = 13;
constexpr unsigned LastSourceType = 43;
constexpr unsigned Fp64Type = 17;
constexpr uint64_t AtomicReturnsFlag = uint64_t(1) << 58;
// What getMCOpcode gives for a pseudo opcode that the encoding family lacks.
constexpr int NoRealOpcode = 0xffff;

// Values of a source field.
constexpr int64_t Dpp8Code = 0xe9;
constexpr uint64_t LiteralCode = 255;

// llvm.rs has the same two layouts, and says what the fields mean.
struct Decoded {
  uint32_t opcode, size, count;
  int64_t operands[MostOperands];
  char text[TextSize];
};

struct Described {
  uint64_t flags;
  uint32_t results, tied, count;
  int32_t real_opcodes[EncodingFamilies];
  uint32_t halves[2];
  uint8_t types[MostOperands];
  bool is_pair, is_pseudo, is_branch, is_call, is_return, is_barrier, is_terminator;
  bool may_load, may_store;
  char name[TextSize], reads[TextSize], writes[TextSize];
};

// One bit of an immediate, and the bits of the instruction that it flips.
struct ImmediateBit {
  int64_t value;
  uint64_t changed;
};

// What the encoder does with one operand. Each change is relative to the opcode's plainest word.
struct OperandEncoding {
  // Every bit that the operand can change.
  uint64_t mask = 0;
  // For a register field, the value that makes each change.
  std::map<uint64_t, MCOperand> values;
  // For an immediate, its bits.
  std::vector<ImmediateBit> bits;
};

struct Probe {
  Triple triple{"amdgcn-amd-amdhsa"};
  std::unique_ptr<MCRegisterInfo> registers;
  std::unique_ptr<MCAsmInfo> syntax;
  std::unique_ptr<MCSubtargetInfo> gpu;
  std::unique_ptr<MCInstrInfo> instructions;
  std::unique_ptr<MCContext> context;
  std::unique_ptr<MCCodeEmitter> encoder;
  std::unique_ptr<MCDisassembler> decoder;
  std::unique_ptr<MCInstPrinter> printer;
  std::unique_ptr<MCInstrAnalysis> analysis;
  std::map<std::string, MCRegister> register_names;
  std::map<unsigned, std::vector<OperandEncoding>> operand_encodings;
  unsigned set_vgpr_msb = 0;

  Probe(const char *gpu_name, const char *features, bool has_decoder) {
    std::string error;
    const Target *target = TargetRegistry::lookupTarget(triple, error);
    registers.reset(target->createMCRegInfo(triple));
    syntax.reset(target->createMCAsmInfo(*registers, triple, MCTargetOptions()));
    gpu.reset(target->createMCSubtargetInfo(triple, gpu_name, features));
    instructions.reset(target->createMCInstrInfo());
    context = std::make_unique<MCContext>(triple, syntax.get(), registers.get(), gpu.get());
    encoder.reset(target->createMCCodeEmitter(*instructions, *context));
    if (has_decoder)
      decoder.reset(target->createMCDisassembler(*gpu, *context));
    printer.reset(target->createMCInstPrinter(triple, 0, *syntax, *instructions, *registers));
    analysis.reset(target->createMCInstrAnalysis(instructions.get()));
    printer->setMCInstrAnalysis(analysis.get());
    for (unsigned reg = 1; reg < registers->getNumRegs(); reg++)
      register_names[registers->getName(reg)] = reg;
    for (unsigned opcode = 0; opcode < instructions->getNumOpcodes(); opcode++) {
      if (instructions->getName(opcode) == "S_SET_VGPR_MSB_gfx12")
        set_vgpr_msb = opcode;
    }
  }

  // Null if the operand takes no register.
  const MCRegisterClass *class_of(const MCOperandInfo &info) const {
    if (info.RegClass < 0)
      return nullptr;
    int id = instructions->getOpRegClassID(info, gpu->getHwMode(MCSubtargetInfo::HwMode_RegInfo));
    return id < 0 ? nullptr : &registers->getRegClass(id);
  }

  std::string names_of(ArrayRef<MCPhysReg> list) const {
    std::string text;
    for (MCPhysReg reg : list)
      text += std::string(registers->getName(reg)) + " ";
    return text;
  }

  std::string print(const MCInst &inst) const {
    std::string text;
    raw_string_ostream stream(text);
    printer->printInst(&inst, 0, "", *gpu, stream);
    return text;
  }

  // Makes the printer act as it does after an `s_set_vgpr_msb` with this operand.
  void set_banks(uint8_t banks) {
    MCInst inst;
    inst.setOpcode(set_vgpr_msb);
    inst.addOperand(MCOperand::createImm(banks));
    analysis->updateState(inst, 0);
  }

  SmallVector<char, 24> encode(const MCInst &inst) const {
    SmallVector<char, 24> bytes;
    SmallVector<MCFixup, 2> fixups;
    encoder->encodeInstruction(inst, bytes, fixups, *gpu);
    return bytes;
  }

  // The first 64 bits, without a literal. No instruction of gfx6 or gfx7 has more.
  uint64_t encode64(const MCInst &inst) const {
    uint64_t word = 0;
    size_t size = std::min<size_t>(sizeof word, instructions->get(inst.getOpcode()).getSize());
    memcpy(&word, encode(inst).data(), size);
    return word;
  }

  // The opcode with the first register of each class, and zeros.
  MCInst plainest(unsigned opcode) const {
    const MCInstrDesc &desc = instructions->get(opcode);
    MCInst inst;
    inst.setOpcode(opcode);
    for (const MCOperandInfo &info : desc.operands()) {
      const MCRegisterClass *kind = class_of(info);
      inst.addOperand(kind ? MCOperand::createReg(kind->getRegister(0)) : MCOperand::createImm(0));
    }
    if (instructions->getName(opcode).contains("dpp8"))
      inst.getOperand(inst.size() - 1).setImm(Dpp8Code);
    // A returning atomic has its `glc` in the opcode, but prints it from an operand.
    if (!decoder && (desc.TSFlags & AtomicReturnsFlag))
      return with_glc(inst);
    return inst;
  }

  MCInst with_glc(const MCInst &inst) const {
    for (unsigned i = 0; i < inst.size(); i++) {
      if (!inst.getOperand(i).isImm())
        continue;
      MCInst changed = inst;
      changed.getOperand(i).setImm(1);
      if (StringRef(print(changed)).contains(" glc"))
        return changed;
    }
    return inst;
  }

  // A register whose code depends on the GPU has a twin for each code, and only that encodes.
  MCRegister real_gfx6_register(MCRegister reg) const {
    for (const char *suffix : {"_ci", "_vi", "_gfxpre11"}) {
      auto found = register_names.find(std::string(registers->getName(reg)) + suffix);
      if (found != register_names.end())
        return found->second;
    }
    return reg;
  }

  // The classes have the four trap registers that gfx9 added. They would encode as M0 and EXEC do.
  bool is_missing_on_gfx6(MCRegister reg) const {
    StringRef name = registers->getName(reg);
    return name.contains("TTMP12") || name.contains("TTMP13") || name.contains("TTMP14") ||
           name.contains("TTMP15");
  }

  // The bits that differ once the operand at `index` has this value.
  uint64_t change(const MCInst &plain, unsigned index, MCOperand value) const {
    MCInst inst = plain;
    inst.getOperand(index) = value;
    return encode64(inst) ^ encode64(plain);
  }

  // Tries every register and inline integer of a register field, or every bit of an immediate.
  OperandEncoding learn(const MCInst &plain, unsigned index) const {
    const MCOperandInfo &info = instructions->get(plain.getOpcode()).operands()[index];
    OperandEncoding encoding;
    const MCRegisterClass *kind = class_of(info);
    if (!kind) {
      for (unsigned bit = 0; bit < 32; bit++) {
        int64_t value = int64_t(1) << bit;
        MCOperand flipped = MCOperand::createImm(plain.getOperand(index).getImm() ^ value);
        if (uint64_t changed = change(plain, index, flipped)) {
          encoding.bits.push_back({value, changed});
          encoding.mask |= changed;
        }
      }
      return encoding;
    }
    for (MCRegister reg : *kind) {
      if (is_missing_on_gfx6(reg))
        continue;
      MCOperand value = MCOperand::createReg(real_gfx6_register(reg));
      uint64_t changed = change(plain, index, value);
      // A field of seven bits cuts the code of `src_execz`, which comes first, down to that of M0.
      if (StringRef(registers->getName(reg)) == "M0")
        encoding.values.erase(changed);
      encoding.values.emplace(changed, value);
    }
    if (info.OperandType >= FirstSourceType && info.OperandType <= LastSourceType) {
      for (int integer = -16; integer <= 64; integer++) {
        MCOperand value = MCOperand::createImm(integer);
        encoding.values.insert_or_assign(change(plain, index, value), value);
      }
    }
    for (const auto &[changed, value] : encoding.values)
      encoding.mask |= changed;
    return encoding;
  }

  const std::vector<OperandEncoding> &encodings_of(const MCInst &plain) {
    auto [found, is_new] = operand_encodings.try_emplace(plain.getOpcode());
    if (is_new) {
      for (unsigned i = 0; i < plain.size(); i++)
        found->second.push_back(learn(plain, i));
    }
    return found->second;
  }

  // LLVM has no disassembler for gfx6 and gfx7, so this inverts its encoder, for one opcode. It
  // assumes that each operand changes its own bits, whatever the others are. It fails if the bytes
  // differ from the plainest word in a way that no operand explains.
  bool invert(unsigned opcode, const uint8_t *bytes, MCInst &inst, uint64_t &size) {
    const MCInstrDesc &desc = instructions->get(opcode);
    inst = plainest(opcode);
    const std::vector<OperandEncoding> &encodings = encodings_of(inst);
    size = desc.getSize();
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    uint64_t changed = word ^ encode64(inst);
    uint64_t explained = 0;
    for (unsigned i = 0; i < inst.size(); i++) {
      const OperandEncoding &encoding = encodings[i];
      MCOperand &operand = inst.getOperand(i);
      explained |= encoding.mask;
      for (ImmediateBit bit : encoding.bits) {
        if (changed & bit.changed)
          operand.setImm(operand.getImm() ^ bit.value);
      }
      if (encoding.values.empty() || !encoding.mask)
        continue;
      unsigned type = desc.operands()[i].OperandType;
      uint64_t code = (word & encoding.mask) >> countr_zero(encoding.mask);
      if (code == LiteralCode && desc.getSize() == 4 && type >= FirstSourceType) {
        uint32_t literal;
        memcpy(&literal, bytes + 4, sizeof literal);
        // A literal is the upper half of a double.
        operand = MCOperand::createImm(uint64_t(literal) << (type == Fp64Type ? 32 : 0));
        size = 8;
      } else if (!find_value(encoding, changed, operand)) {
        return false;
      }
    }
    return (changed & ~explained) == 0;
  }

  // A scalar register that is not aligned is read as the one below, as the disassembler does.
  static bool find_value(const OperandEncoding &encoding, uint64_t changed, MCOperand &value) {
    for (uint64_t low_bits : {0, 1, 3}) {
      uint64_t ignored = low_bits << countr_zero(encoding.mask);
      auto found = encoding.values.find(changed & encoding.mask & ~ignored);
      if (found != encoding.values.end()) {
        value = found->second;
        return true;
      }
    }
    return false;
  }
};

void copy(char (&to)[TextSize], const std::string &from) { to[from.copy(to, TextSize - 1)] = 0; }

// A number that differs for operands that differ.
int64_t comparable(const MCOperand &operand) {
  if (operand.isReg())
    return int64_t(operand.getReg().id()) << 40;
  return operand.isImm() ? operand.getImm() : -1;
}

void initialize_llvm() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
}

} // namespace

extern "C" {

Probe *probe_new(const char *gpu, const char *features, bool has_decoder) {
  static std::once_flag once;
  std::call_once(once, initialize_llvm);
  return new Probe(gpu, features, has_decoder);
}

void probe_free(Probe *probe) { delete probe; }

// False if there is no such opcode. `out` starts as zeros.
bool probe_describe(Probe *probe, uint32_t opcode, Described *out) {
  if (opcode >= probe->instructions->getNumOpcodes())
    return false;
  const MCInstrDesc &desc = probe->instructions->get(opcode);
  out->flags = desc.TSFlags;
  out->results = desc.getNumDefs();
  out->count = std::min(desc.getNumOperands(), MostOperands);
  for (unsigned i = 0; i < out->count; i++) {
    out->types[i] = desc.operands()[i].OperandType;
    int result = desc.getOperandConstraint(i, MCOI::TIED_TO);
    if (result >= 0)
      out->tied |= 1u << result;
  }
  for (unsigned family = 0; family < EncodingFamilies; family++) {
    int real = AMDGPU::getMCOpcode(opcode, family);
    out->real_opcodes[family] = real == NoRealOpcode ? -1 : real;
  }
  out->is_pair = AMDGPU::isVOPD(opcode);
  if (out->is_pair)
    std::tie(out->halves[0], out->halves[1]) = AMDGPU::getVOPDComponents(opcode);
  out->is_pseudo = desc.isPseudo() || desc.getSize() == 0;
  out->is_branch = desc.isBranch();
  out->is_call = desc.isCall();
  out->is_return = desc.isReturn();
  out->is_barrier = desc.isBarrier();
  out->is_terminator = desc.isTerminator();
  out->may_load = desc.mayLoad();
  out->may_store = desc.mayStore();
  copy(out->name, probe->instructions->getName(opcode).str());
  copy(out->reads, probe->names_of(desc.implicit_uses()));
  copy(out->writes, probe->names_of(desc.implicit_defs()));
  return true;
}

void probe_encode_plainest(Probe *probe, uint32_t opcode, uint8_t *out) {
  auto bytes = probe->encode(probe->plainest(opcode));
  memcpy(out, bytes.data(), std::min<size_t>(bytes.size(), MostBytes));
}

// `opcode` is used only where there is no disassembler. `banks` is the operand of an
// `s_set_vgpr_msb` before the instruction.
bool probe_decode(Probe *probe, uint32_t opcode, const uint8_t *bytes, uint8_t banks, Decoded *out) {
  MCInst inst;
  uint64_t size = 0;
  if (probe->decoder) {
    auto status = probe->decoder->getInstruction(inst, size, {bytes, MostBytes}, 0, nulls());
    if (status == MCDisassembler::Fail)
      return false;
  } else if (!probe->invert(opcode, bytes, inst, size)) {
    return false;
  }
  out->opcode = inst.getOpcode();
  out->size = size;
  out->count = std::min<unsigned>(inst.size(), MostOperands);
  for (unsigned i = 0; i < out->count; i++)
    out->operands[i] = comparable(inst.getOperand(i));
  probe->set_banks(banks);
  copy(out->text, probe->print(inst));
  return true;
}

} // extern "C"
