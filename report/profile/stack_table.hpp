// From a sample's addresses to the id of its stack.
#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/perfdata/sample.hpp"
#include "core/process/process_table.hpp"
#include "report/profile/interner.hpp"
#include "report/profile/profile.hpp"

namespace pmuprof {

/// Where the thread was in user code, if the sample's user registers include that.
std::optional<Address> user_instruction_pointer(std::string_view architecture,
                                                const perf_event_attr& attr, const Sample& sample);

/// Remembers each raw call chain with the maps that it was seen under, so that a repeat costs one
/// hash and one comparison however deep it is.
class StackTable {
 public:
  /// With `fold_kernel`, kernel frames are dropped from any stack that has a user frame.
  StackTable(ProcessTable& processes, bool fold_kernel)
      : processes_(&processes), fold_kernel_(fold_kernel) {}

  /// `user_ip` is taken as the user frame of a kernel sample whose chain has none.
  StackId intern(const Sample& sample, std::optional<Address> user_ip);

  /// Fills the profile's stacks and sites, once it has its modules. The sites have no frames yet.
  /// Truncated stacks start in a module of their own, "[truncated]".
  void move_into(Profile& profile) &&;

 private:
  /// All that decides a stack apart from the chain: two maps versions, the mode and two addresses.
  using ChainHead = std::array<std::uint64_t, 5>;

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
  StackId build_stack(Pid pid);
  SiteId site_of(Pid pid, RawFrame frame);

  ProcessTable* processes_;
  bool fold_kernel_;
  HashIndex chain_index_;
  std::vector<KnownChain> chains_;
  std::vector<std::uint64_t> chain_words_;
  std::vector<RawFrame> frames_;  ///< Of the stack being built, the innermost first.
  Interner<std::array<std::uint64_t, 2>, SiteId> sites_;
  Interner<StackNode, StackId> stacks_;
};

}  // namespace pmuprof
