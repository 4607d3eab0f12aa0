#include <capstone/capstone.h>
#include <dlfcn.h>

#include <algorithm>

#include "arch/arm64/decoder.hpp"

namespace pmuprof {
namespace {

/// Capstone's tables take milliseconds to relocate, which every subcommand would pay at its start
/// if it were linked. So it is loaded here.
class Arm64Disassembler final : public Disassembler {
 public:
  Arm64Disassembler() {
    if (library_ && open_ != nullptr && close_ != nullptr && disassemble_ != nullptr &&
        free_ != nullptr) {
      open_(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle_);
    }
  }
  Arm64Disassembler(const Arm64Disassembler&) = delete;
  Arm64Disassembler(Arm64Disassembler&&) = delete;
  Arm64Disassembler& operator=(const Arm64Disassembler&) = delete;
  Arm64Disassembler& operator=(Arm64Disassembler&&) = delete;
  ~Arm64Disassembler() override {
    if (is_ready()) close_(&handle_);
  }

  [[nodiscard]] bool is_ready() const { return handle_ != 0; }

  InstructionText read(std::span<const std::byte> code, std::uint64_t address) override {
    code = code.first(std::min(code.size(), sizeof(std::uint32_t)));
    cs_insn* found = nullptr;
    if (disassemble_(handle_, reinterpret_cast<const std::uint8_t*>(code.data()), code.size(),
                     address, 1, &found) == 0) {
      return as_data(code);
    }
    std::string text = static_cast<const char*>(found->mnemonic);
    const std::string operands = static_cast<const char*>(found->op_str);
    free_(found, 1);
    if (!operands.empty()) text += ' ' + operands;
    return {.length = code.size(), .text = text};
  }

 private:
  template <typename Pointer>
  Pointer find(const char* name) const {
    return library_ ? reinterpret_cast<Pointer>(dlsym(library_.get(), name)) : nullptr;
  }

  std::unique_ptr<void, int (*)(void*)> library_{
      dlopen(("libcapstone.so." + std::to_string(CS_API_MAJOR)).c_str(), RTLD_NOW), dlclose};
  decltype(&cs_open) open_ = find<decltype(open_)>("cs_open");
  decltype(&cs_close) close_ = find<decltype(close_)>("cs_close");
  decltype(&cs_disasm) disassemble_ = find<decltype(disassemble_)>("cs_disasm");
  decltype(&cs_free) free_ = find<decltype(free_)>("cs_free");
  csh handle_ = 0;
};

}  // namespace

std::unique_ptr<Disassembler> make_arm64_disassembler() {
  auto disassembler = std::make_unique<Arm64Disassembler>();
  if (!disassembler->is_ready()) return nullptr;
  return disassembler;
}

}  // namespace pmuprof
