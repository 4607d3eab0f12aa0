#include "tests/fake/branch_path.hpp"

#include <array>

namespace pmuprof::test {
namespace {

struct PathKindCodes {
  std::uint64_t filter;
  std::uint64_t type;
};

/// By PathBranch::Kind.
constexpr std::array kPathKindCodes{PathKindCodes{PERF_SAMPLE_BRANCH_ANY_CALL, PERF_BR_CALL},
                                    PathKindCodes{PERF_SAMPLE_BRANCH_ANY_RETURN, PERF_BR_RET},
                                    PathKindCodes{PERF_SAMPLE_BRANCH_COND, PERF_BR_COND}};

std::vector<BranchEntry> lbr_call_stack(const Activity& activity, unsigned depth) {
  std::vector<BranchEntry> calls;
  for (std::size_t i = 1; i < activity.user_stack.size() && calls.size() < depth; ++i) {
    calls.push_back({.from = activity.user_stack[i].start, .to = activity.user_stack[i - 1].start});
  }
  return calls;
}

}  // namespace

PathBranch path_branch(const Task& task, std::uint64_t index) {
  if (task.run == nullptr || !task.run->program.only_loops) return path_branch(*task.image, index);
  const CodeRange loop = task.script.activity().user_stack.front();
  return {loop.start + 2, loop.start, PathBranch::Kind::kLoop};
}

PathBranch path_branch(const Image& image, std::uint64_t index) {
  constexpr std::array kCallees{"alpha", "beta", "zeta"};
  const std::uint64_t choice = SeededRandom(index / 3).below(kCallees.size());
  const Address loop = image.functions.at("main").start;
  const CodeRange callee = image.functions.at(kCallees.at(choice));
  switch (index % 3) {
    case 0:
      return {loop, callee.start, PathBranch::Kind::kCall, choice == 2};
    case 1:
      return {callee.start + (callee.size - 1), loop + 1, PathBranch::Kind::kReturn};
    default:
      return {loop + 2, loop, PathBranch::Kind::kLoop};
  }
}

BranchEntry bts_record(const PathBranch& branch) {
  constexpr std::uint64_t kPredicted = 1U << 4U;
  return {branch.from, branch.to, branch.mispredicted ? 0 : kPredicted};
}

std::vector<BranchEntry> branch_stack(const Task& task, std::uint64_t filter, unsigned depth) {
  if ((filter & PERF_SAMPLE_BRANCH_CALL_STACK) != 0) {
    return lbr_call_stack(task.script.activity(), depth);
  }
  constexpr unsigned kTypeShift = 20;
  const std::uint64_t oldest =
      task.branches_taken() -
      std::min<std::uint64_t>(task.branches_taken(), std::uint64_t{3} * depth);
  std::vector<BranchEntry> entries;
  for (std::uint64_t end = task.branches_taken(); end > oldest && entries.size() < depth; --end) {
    const PathBranch branch = path_branch(task, end - 1);
    const PathKindCodes& codes = kPathKindCodes.at(raw(branch.kind));
    if ((filter & (PERF_SAMPLE_BRANCH_ANY | codes.filter)) == 0) continue;
    const std::uint64_t type = (filter & PERF_SAMPLE_BRANCH_TYPE_SAVE) != 0 ? codes.type : 0;
    entries.push_back(
        {branch.from, branch.to, (branch.mispredicted ? 1U : 2U) | (type << kTypeShift)});
  }
  entries.resize(depth);  // Entries that were never filled read as zeros.
  return entries;
}

}  // namespace pmuprof::test
