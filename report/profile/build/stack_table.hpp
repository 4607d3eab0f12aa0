// From a sample's addresses to the id of its stack.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "core/base/interner.hpp"
#include "core/perfdata/records/sample.hpp"
#include "core/process/process_table.hpp"
#include "report/profile/build/jit_generations.hpp"
#include "report/profile/model/profile.hpp"

namespace pmuprof {

struct StackShape {
  bool fold_kernel = false;  ///< Kernel frames are dropped from any stack that has a user frame.
  bool callers = true;       ///< Without them, a stack is only its innermost frame.
};

/// Remembers the callers in each raw chain with the maps that they were seen under, so that a
/// repeat costs one hash and one comparison however deep it is.
class StackTable {
 public:
  using SiteListener = std::function<void(Location)>;

  struct SiteKey {
    FileOffset offset{};
    ModuleId module{};
    std::uint32_t turn = 0;  ///< Which of the functions generated at that place.
  };

  /// A stack whose innermost frame is resolved but not yet looked up. Later maps do not change it.
  struct Draft {
    SiteKey leaf;
    StackId callers = kNoStack;
  };

  /// `on_new_site` hears of each place as it first turns up in a stack.
  StackTable(ProcessTable& processes, StackShape shape, JitGenerations turns = {},
             SiteListener on_new_site = {})
      : processes_(&processes),
        shape_(shape),
        turns_(std::move(turns)),
        on_new_site_(std::move(on_new_site)) {}

  /// `user_ip`, unless it is 0, is taken as the user frame of a kernel sample whose chain has none.
  Draft draft(const Sample& sample, Address user_ip);
  StackId intern(const Draft& draft) { return intern(draft.callers, site_of(draft.leaf)); }
  /// The same in two steps.
  SiteId site_of(const SiteKey& key);
  StackId intern(StackId callers, SiteId site) { return stacks_.intern({callers, site}); }

  /// Fills the profile's stacks and sites, once it has its modules. The sites have no frames yet.
  /// Truncated stacks start in a module of their own, "[truncated]".
  void move_into(Profile& profile) &&;

 private:
  /// All that gives addresses their meaning: two maps versions and the latest turn of generated
  /// code.
  using ChainHead = std::array<std::uint64_t, 3>;

  struct KnownChain {
    ChainHead head{};
    std::size_t first_frame = 0;
    std::uint32_t length = 0;
    StackId stack{};
  };

  enum class Space : std::uint8_t {
    kUser,
    kUserEntry,  ///< Where user code entered the kernel.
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

    bool operator==(const RawFrame&) const = default;
  };

  static Space space_of_mode(unsigned cpu_mode);
  static Space space_of_marker(std::uint64_t marker);
  void list_frames(const Sample& sample, Address user_ip);
  StackId recall_stack(std::span<const RawFrame> frames, Pid pid, Nanos time);
  StackId build_stack(std::span<const RawFrame> frames, Pid pid, Nanos time);
  SiteKey key_of(Pid pid, RawFrame frame, Nanos time);

  ProcessTable* processes_;
  StackShape shape_;
  JitGenerations turns_;
  SiteListener on_new_site_;
  HashIndex chain_index_;
  std::vector<KnownChain> chains_;
  std::vector<RawFrame> chain_frames_;
  std::vector<RawFrame> frames_;  ///< Of the stack being built, the innermost first.
  Interner<SiteKey, SiteId> sites_;
  DenseInterner<StackNode, StackId, &StackNode::site> stacks_;
};

}  // namespace pmuprof
