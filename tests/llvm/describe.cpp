// Prints how LLVM describes each AMDGPU opcode, one a line, with tabs between: its name, the number
// of its results, and the registers that it reads and writes implicitly.
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>

using namespace llvm;

int main() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  Triple triple("amdgcn-amd-amdhsa");
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  std::unique_ptr<MCRegisterInfo> registers(target->createMCRegInfo(triple));
  std::unique_ptr<MCInstrInfo> opcodes(target->createMCInstrInfo());

  for (unsigned opcode = 0; opcode < opcodes->getNumOpcodes(); opcode++) {
    const MCInstrDesc &description = opcodes->get(opcode);
    outs() << opcodes->getName(opcode) << '\t' << description.getNumDefs() << '\t';
    for (MCPhysReg read : description.implicit_uses()) outs() << registers->getName(read) << ' ';
    outs() << '\t';
    for (MCPhysReg written : description.implicit_defs()) outs() << registers->getName(written) << ' ';
    outs() << '\n';
  }
}
