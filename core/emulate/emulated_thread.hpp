#pragma once

#include <memory>
#include <optional>

#include "core/emulate/emulated_code.hpp"
#include "core/emulate/protocol/channel.hpp"
#include "core/emulate/shadow_stack.hpp"
#include "core/tracee/record_log.hpp"

namespace pmuprof {

/// It stays one word, as taking it apart in memory would stall the CPU at every access.
struct EmulatedAccess {
  std::uint64_t word = 0;

  [[nodiscard]] Address address() const {
    return Address{word & ((std::uint64_t{1} << channel::kInstructionShift) - 1)};
  }
  [[nodiscard]] std::uint64_t size() const { return 1U << ((word >> channel::kSizeShift) & 0xfU); }
  /// Its place in the block.
  [[nodiscard]] std::size_t instruction() const {
    return (word >> channel::kInstructionShift) & 0x3ffU;
  }
  [[nodiscard]] bool is_store() const { return ((word >> channel::kStoreShift) & 1U) != 0; }
  /// Whether it is the next part of a vector, which QEMU moves in several.
  [[nodiscard]] bool continues(EmulatedAccess earlier) const {
    return word == earlier.word + size();
  }
};

/// Sees all that one thread does, in order.
class ThreadObserver : NonMovable {
 public:
  virtual ~ThreadObserver() = default;

  virtual void on_map(const TraceeMapping& /*code*/) {}
  virtual void on_block(const EmulatedBlock& block) = 0;
  virtual void on_access(const EmulatedBlock& /*block*/, EmulatedAccess /*access*/) {}
  /// The last instruction of `from` led there, taken or not. The stack is still that of `from`.
  virtual void on_branch(const EmulatedBlock& from, Address to) = 0;
  /// `signal` is 0 if unknown.
  virtual void on_signal(Address /*interrupted*/, Address /*handler*/, int /*signal*/) {}
  virtual void on_signal_return(Address /*from*/, Address /*to*/) {}
};

/// Works out branches, signals and callers from the order of a thread's blocks.
class EmulatedThread : NonMovable {
 public:
  EmulatedThread(ThreadIds ids, std::shared_ptr<EmulatedCode> code, ShadowStack stack)
      : ids_(ids), code_(std::move(code)), stack_(std::move(stack)) {}

  void show_to(std::unique_ptr<ThreadObserver> observer) { observer_ = std::move(observer); }

  /// Takes blocks and accesses up to the first message, and returns how many.
  std::size_t run(std::span<const std::uint64_t> words);
  void note_signal_return() { leaves_handler_ = true; }

  [[nodiscard]] ThreadIds ids() const { return ids_; }
  [[nodiscard]] const std::shared_ptr<EmulatedCode>& code() const { return code_; }
  [[nodiscard]] ShadowStack& stack() { return stack_; }
  [[nodiscard]] ThreadObserver& observer() const { return *observer_; }
  /// Null before its first.
  [[nodiscard]] const EmulatedBlock* latest_block() const { return current_.block; }

 private:
  struct Progress {
    const EmulatedBlock* block = nullptr;
    EmulatedAccess access;  ///< Its latest.
  };

  void arrive_at(EmulatedBlock& block);
  void resume_at(const EmulatedBlock& block);

  ThreadIds ids_;
  std::shared_ptr<EmulatedCode> code_;
  ShadowStack stack_;
  std::unique_ptr<ThreadObserver> observer_;
  Progress current_;
  /// Where a branch went shows only once the signal that followed it has been handled.
  std::vector<Progress> interrupted_;
  bool leaves_handler_ = false;
};

}  // namespace pmuprof
