// From a sample's addresses to the id of its stack.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/perfdata/sample.hpp"
#include "core/process/process_table.hpp"
#include "report/profile/code_turns.hpp"
#include "report/profile/interner.hpp"
#include "report/profile/profile.hpp"

namespace pmuprof {

/// Remembers each raw call chain with the maps that it was seen under, so that a repeat costs one
/// hash and one comparison however deep it is.
class StackTable {
 public:
  /// With `fold_kernel`, kernel frames are dropped from any stack that has a user frame.
  StackTable(ProcessTable& processes, bool fold_kernel, CodeTurns turns = {})
      : processes_(&processes), fold_kernel_(fold_kernel), turns_(std::move(turns)) {}

  /// `user_ip` is taken as the user frame of a kernel sample whose chain has none.
  StackId intern(const Sample& sample, std::optional<Address> user_ip);

  /// Fills the profile's stacks and sites, once it has its modules. The sites have no frames yet.
  /// Truncated stacks start in a module of their own, "[truncated]".
  void move_into(Profile& profile) &&;

 private:
  /// All that decides a stack apart from the chain: two maps versions, the mode, two addresses
  /// and the latest turn of generated code.
  using ChainHead = std::array<std::uint64_t, 6>;

  struct KnownChain {
    ChainHead head{};
    std::size_t first_word = 0;
    std::uint32_t length = 0;
    StackId stack{};
  };

  enum class Space : std::uint8_t {
    kUser,
    kKernel,
    kGuestUser,
    kGuestKernel,
    kHypervisor,
    kForeign,
    kTruncated
  };

  struct RawFrame {
    Address address{};
    Space space = Space::kUser;
  };

  static Space space_of_mode(unsigned cpu_mode);
  static Space space_of_marker(std::uint64_t marker);
  void list_frames(const Sample& sample, std::optional<Address> user_ip);
  StackId build_stack(Pid pid, Nanos time);
  SiteId site_of(Pid pid, RawFrame frame, Nanos time);

  ProcessTable* processes_;
  bool fold_kernel_;
  CodeTurns turns_;
  HashIndex chain_index_;
  std::vector<KnownChain> chains_;
  std::vector<std::uint64_t> chain_words_;
  std::vector<RawFrame> frames_;  ///< Of the stack being built, the innermost first.
  Interner<std::array<std::uint64_t, 3>, SiteId> sites_;
  Interner<StackNode, StackId> stacks_;
};

}  // namespace pmuprof
