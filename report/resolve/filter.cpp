#include "report/resolve/filter.hpp"

#include <regex.h>

#include <algorithm>
#include <array>

#include "core/base/non_movable.hpp"

namespace pmuprof {
namespace {

template <typename Entry, typename Value>
bool list_admits(const std::vector<Entry>& list, const Value& value) {
  return list.empty() || std::find(list.begin(), list.end(), value) != list.end();
}

bool is_named_by(const Filter& filter, const Frame& frame, const std::string& dso) {
  const auto is_its_name = [&](const std::string& name) {
    return name == frame.symbol || name == frame.label || name == frame.signature;
  };
  return filter.admits_dso(dso) &&
         (filter.symbols.empty() || std::ranges::any_of(filter.symbols, is_its_name));
}

bool any_matches(const std::vector<NamePattern>& patterns, const Frame& frame) {
  return std::ranges::any_of(patterns, [&](const NamePattern& pattern) {
    return pattern.matches(frame.symbol.empty() ? frame.label : frame.symbol);
  });
}

}  // namespace

struct NamePattern::Compiled : NonMovable {
  explicit Compiled(const std::string& text) {
    const int error = regcomp(&regex, text.c_str(), REG_EXTENDED | REG_NOSUB);
    if (error == 0) return;
    std::array<char, 100> reason{};
    regerror(error, &regex, reason.data(), reason.size());
    throw UsageError("'" + text + "' is no regular expression: " + reason.data(),
                     "Put a backslash before each of ( [ { * + ? | that is part of the name, and "
                     "leave out its parameters.");
  }
  ~Compiled() { regfree(&regex); }

  regex_t regex{};
};

NamePattern::NamePattern(const std::string& text) : compiled_(std::make_shared<Compiled>(text)) {}

bool NamePattern::matches(const std::string& name) const {
  return regexec(&compiled_->regex, name.c_str(), 0, nullptr, 0) == 0;
}

bool Filter::admits_thread(std::string_view comm, Pid pid, Tid tid, Cpu cpu) const {
  return list_admits(comms, comm) && list_admits(pids, pid) && list_admits(tids, tid) &&
         list_admits(cpus, cpu);
}

bool Filter::admits_dso(const std::string& name) const {
  // It may be given by its path.
  const auto names_it = [&](std::string_view path) {
    return path.substr(path.rfind('/') + 1) == name;
  };
  return dsos.empty() || std::ranges::any_of(dsos, names_it);
}

void StackVerdicts::extend(const Filter& filter, const CodeNames& names,
                           std::span<const Site> sites, std::span<const StackNode> stacks) {
  for (const Frame& frame : std::span(names.frames).subspan(frames_.size())) {
    std::uint8_t& matches = frames_.emplace_back();
    if (frame.inlined && !filter.matches_inlined) continue;
    if (is_named_by(filter, frame, names[frame.dso])) matches |= kNamed;
    if (filter.focus.empty() || any_matches(filter.focus, frame)) matches |= kFocused;
    if (any_matches(filter.ignore, frame)) matches |= kIgnored;
  }
  for (const Site& site : sites.subspan(sites_.size())) {
    std::uint8_t& matches = sites_.emplace_back(frames_[raw(site.frame)]);
    for (const InlinedFrame& call : site.inlined) matches |= frames_[raw(call.frame)];
  }
  for (const auto& [caller, site] : stacks.subspan(stacks_.size())) {
    stacks_.push_back(sites_[raw(site)]);
    if (caller != kNoStack) stacks_.back() |= stacks_[raw(caller)];
  }
}

Selection::Selection(const Profile& profile, const Filter& filter) {
  extend(filter, profile, profile.sites, profile.stacks);
  for (const ProfileThread& thread : profile.threads) {
    threads_.push_back(
        thread.timing == ProfileThread::Timing::kInRange &&
        filter.admits_thread(profile[thread.comm], thread.pid, thread.tid, thread.cpu));
  }
  for (std::uint32_t i = 0; i < profile.cells.size(); ++i) {
    const Cell& cell = profile.cells[i];
    if (has_stack_of(cell) && has(profile[cell.stack].site)) cells_.push_back(CellId{i});
  }
  partial_ = cells_.size() < profile.cells.size();
  for (std::uint32_t i = 0; i < profile.sites.size(); ++i) partial_ = partial_ || !has(SiteId{i});
}

}  // namespace pmuprof
