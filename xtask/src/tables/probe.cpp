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

using namespace llvm;

namespace {

constexpr unsigned MostBytes = 20, MostOperands = 32, TextSize = 1024;
// LLVM 22's operand types and instruction flags, which are in no installed header.
constexpr unsigned FirstSource = 13, LastSource = 43, Fp64 = 17, AtomicReturns = 58;
constexpr int64_t Dpp8Marker = 0xe9;

struct Decoded {
  uint32_t opcode, size, count;
  int64_t operands[MostOperands];
  char text[TextSize];
};

struct Described {
  uint64_t flags;
  uint32_t defs, count;
  uint8_t types[MostOperands];
  bool is_pseudo, is_branch, is_call, is_return, is_barrier, is_terminator;
  char name[TextSize], reads[TextSize], writes[TextSize];
};

// What the encoder does with one operand: the bits that it sets for each value.
struct Learned {
  uint64_t mask = 0;
  std::map<uint64_t, MCOperand> values;
  std::vector<std::pair<uint64_t, int64_t>> bits;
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
  std::map<unsigned, std::vector<Learned>> learned;
  unsigned set_vgpr_msb = 0;

  const MCRegisterClass *class_of(const MCOperandInfo &info) const {
    if (info.RegClass < 0) return nullptr;
    int id = instructions->getOpRegClassID(info, gpu->getHwMode(MCSubtargetInfo::HwMode_RegInfo));
    return id < 0 ? nullptr : &registers->getRegClass(id);
  }

  std::string print(const MCInst &inst) const {
    std::string text;
    raw_string_ostream stream(text);
    printer->printInst(&inst, 0, "", *gpu, stream);
    return text;
  }

  SmallVector<char, 24> encode(const MCInst &inst) const {
    SmallVector<char, 24> bytes;
    SmallVector<MCFixup, 2> fixups;
    encoder->encodeInstruction(inst, bytes, fixups, *gpu);
    return bytes;
  }

  uint64_t encode64(const MCInst &inst) const {
    uint64_t word = 0;
    auto bytes = encode(inst);
    memcpy(&word, bytes.data(), std::min<size_t>(8, instructions->get(inst.getOpcode()).getSize()));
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
    if (instructions->getName(opcode).contains("dpp8")) inst.getOperand(inst.size() - 1).setImm(Dpp8Marker);
    // A returning atomic has its `glc` in the opcode, but prints it from an operand.
    for (unsigned i = 0; !decoder && (desc.TSFlags >> AtomicReturns & 1) && i < inst.size(); i++) {
      MCInst with = inst;
      if (inst.getOperand(i).isImm() && (with.getOperand(i).setImm(1), StringRef(print(with)).contains(" glc"))) return with;
    }
    return inst;
  }

  MCRegister real_gfx6_register(MCRegister reg) const {
    for (const char *suffix : {"_ci", "_vi", "_gfxpre11"})
      if (auto found = register_names.find(std::string(registers->getName(reg)) + suffix); found != register_names.end()) return found->second;
    return reg;
  }

  std::vector<Learned> learn(const MCInst &plain) const {
    const MCInstrDesc &desc = instructions->get(plain.getOpcode());
    std::vector<Learned> all(plain.size());
    uint64_t base = encode64(plain);
    for (unsigned i = 0; i < plain.size(); i++) {
      auto change = [&](MCOperand value) {
        MCInst inst = plain;
        inst.getOperand(i) = value;
        uint64_t changed = encode64(inst) ^ base;
        all[i].mask |= changed;
        return changed;
      };
      const MCOperandInfo &info = desc.operands()[i];
      if (const MCRegisterClass *kind = class_of(info)) {
        for (MCRegister reg : *kind) {
          MCOperand value = MCOperand::createReg(real_gfx6_register(reg));
          all[i].values.emplace(change(value), value);
        }
        for (int value = -16; value <= 64 && info.OperandType >= FirstSource && info.OperandType <= LastSource; value++)
          all[i].values.insert_or_assign(change(MCOperand::createImm(value)), MCOperand::createImm(value));
      } else {
        for (unsigned bit = 0; bit < 32; bit++)
          if (uint64_t changed = change(MCOperand::createImm(plain.getOperand(i).getImm() ^ int64_t(1) << bit)))
            all[i].bits.emplace_back(changed, int64_t(1) << bit);
      }
    }
    return all;
  }

  // LLVM has no disassembler for gfx6 and gfx7, so this inverts its encoder, for one opcode.
  bool invert(unsigned opcode, const uint8_t *bytes, MCInst &inst, uint64_t &size) {
    const MCInstrDesc &desc = instructions->get(opcode);
    inst = plainest(opcode);
    if (!learned.count(opcode)) learned[opcode] = learn(inst);
    uint64_t word = 0, known = 0;
    size = desc.getSize();
    memcpy(&word, bytes, size);
    uint64_t changed = word ^ encode64(inst);
    for (unsigned i = 0; i < inst.size(); i++) {
      const Learned &operand = learned[opcode][i];
      known |= operand.mask;
      for (auto [bit, value] : operand.bits)
        if (changed & bit) inst.getOperand(i).setImm(inst.getOperand(i).getImm() ^ value);
      if (operand.values.empty() || !operand.mask) continue;
      uint64_t lowest = operand.mask & -operand.mask;
      if ((word & operand.mask) / lowest == 255 && desc.getSize() == 4 && desc.operands()[i].OperandType >= FirstSource) {
        uint32_t literal;
        memcpy(&literal, bytes + 4, 4);
        inst.getOperand(i) = MCOperand::createImm(uint64_t(literal) << (desc.operands()[i].OperandType == Fp64 ? 32 : 0));
        size = 8;
        continue;
      }
      // A scalar register that is not aligned is read as the one below, as the disassembler does.
      auto found = operand.values.end();
      for (uint64_t ignored : {uint64_t(0), lowest, 3 * lowest})
        if (found == operand.values.end()) found = operand.values.find(changed & operand.mask & ~ignored);
      if (found == operand.values.end()) return false;
      inst.getOperand(i) = found->second;
    }
    return (changed & ~known) == 0;
  }
};

void copy(char (&to)[TextSize], const std::string &from) { to[from.copy(to, TextSize - 1)] = 0; }

} // namespace

extern "C" {

Probe *probe_new(const char *gpu, const char *features, bool has_decoder) {
  static std::once_flag once;
  std::call_once(once, [] { LLVMInitializeAMDGPUTargetInfo(), LLVMInitializeAMDGPUTargetMC(), LLVMInitializeAMDGPUDisassembler(); });
  auto *p = new Probe;
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(p->triple, error);
  p->registers.reset(target->createMCRegInfo(p->triple));
  p->syntax.reset(target->createMCAsmInfo(*p->registers, p->triple, MCTargetOptions()));
  p->gpu.reset(target->createMCSubtargetInfo(p->triple, gpu, features));
  p->instructions.reset(target->createMCInstrInfo());
  p->context = std::make_unique<MCContext>(p->triple, p->syntax.get(), p->registers.get(), p->gpu.get());
  p->encoder.reset(target->createMCCodeEmitter(*p->instructions, *p->context));
  if (has_decoder) p->decoder.reset(target->createMCDisassembler(*p->gpu, *p->context));
  p->printer.reset(target->createMCInstPrinter(p->triple, 0, *p->syntax, *p->instructions, *p->registers));
  p->analysis.reset(target->createMCInstrAnalysis(p->instructions.get()));
  p->printer->setMCInstrAnalysis(p->analysis.get());
  for (unsigned reg = 1; reg < p->registers->getNumRegs(); reg++) p->register_names[p->registers->getName(reg)] = reg;
  for (unsigned opcode = 0; opcode < p->instructions->getNumOpcodes(); opcode++)
    if (p->instructions->getName(opcode) == "S_SET_VGPR_MSB_gfx12") p->set_vgpr_msb = opcode;
  return p;
}

void probe_free(Probe *p) { delete p; }

// False if there is no such opcode.
bool probe_describe(Probe *p, uint32_t opcode, Described *out) {
  if (opcode >= p->instructions->getNumOpcodes()) return false;
  const MCInstrDesc &desc = p->instructions->get(opcode);
  *out = {desc.TSFlags, desc.getNumDefs(), std::min(desc.getNumOperands(), MostOperands), {}, desc.isPseudo() || desc.getSize() == 0,
          desc.isBranch(), desc.isCall(), desc.isReturn(), desc.isBarrier(), desc.isTerminator(), {}, {}, {}};
  for (unsigned i = 0; i < out->count; i++) out->types[i] = desc.operands()[i].OperandType;
  auto names = [&](ArrayRef<MCPhysReg> list) {
    std::string text;
    for (MCPhysReg reg : list) text += std::string(p->registers->getName(reg)) + " ";
    return text;
  };
  copy(out->name, p->instructions->getName(opcode).str());
  copy(out->reads, names(desc.implicit_uses()));
  copy(out->writes, names(desc.implicit_defs()));
  return true;
}

void probe_encode_plainest(Probe *p, uint32_t opcode, uint8_t *out) {
  auto bytes = p->encode(p->plainest(opcode));
  memcpy(out, bytes.data(), std::min<size_t>(bytes.size(), MostBytes));
}

// `opcode` is used only where there is no disassembler. `msbs` is the operand of an `s_set_vgpr_msb` before it.
bool probe_decode(Probe *p, uint32_t opcode, const uint8_t *bytes, uint8_t msbs, Decoded *out) {
  MCInst inst, state;
  uint64_t size = 0;
  if (p->decoder ? p->decoder->getInstruction(inst, size, {bytes, MostBytes}, 0, nulls()) == MCDisassembler::Fail : !p->invert(opcode, bytes, inst, size)) return false;
  state.setOpcode(p->set_vgpr_msb);
  state.addOperand(MCOperand::createImm(msbs));
  p->analysis->updateState(state, 0);
  out->opcode = inst.getOpcode(), out->size = size, out->count = std::min<unsigned>(inst.size(), MostOperands);
  for (unsigned i = 0; i < out->count; i++) {
    const MCOperand &operand = inst.getOperand(i);
    out->operands[i] = operand.isReg() ? int64_t(operand.getReg().id()) << 40 : operand.isImm() ? operand.getImm() : -1;
  }
  copy(out->text, p->print(inst));
  return true;
}

} // extern "C"
