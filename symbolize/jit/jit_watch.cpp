#include "symbolize/jit/jit_watch.hpp"

#include <algorithm>
#include <iterator>

namespace pmuprof {

void JitWatch::use_dump(RegularFile file, const std::string& path) {
  if (!place_.trusts(file, path)) return;
  log_.emplace(std::move(file), JitLog::Format::kJitDump);
  if (given_.empty()) code_ = {};
}

void JitWatch::note_sample(std::uint64_t address) {
  if (sampled_.insert(address).second) unchecked_.push_back(address);
}

void JitWatch::start_over() {
  sampled_.clear();
  given_.clear();
}

/// Samples come late, and a map may be gone or rewritten by then. So it is opened without waiting
/// for any, and read too unless it is large.
std::vector<StoredFunction> JitWatch::read_log(bool has_ended) {
  constexpr std::uint64_t kLargestReadUnsampled = std::uint64_t{1} << 20;
  std::vector<StoredFunction> listed;
  if (!log_ || log_->format() == JitLog::Format::kPerfMap) {
    std::optional<JitLog> latest = place_.open();
    if (latest && !(log_ && log_->file().stamp().is_same_file(latest->file().stamp()))) {
      if (log_) listed = log_->read_more(true);
      log_ = std::move(latest);
    }
  }
  if (log_ && (!sampled_.empty() || log_->file().stamp().size <= kLargestReadUnsampled)) {
    std::ranges::move(log_->read_more(has_ended), std::back_inserter(listed));
  }
  return listed;
}

void JitWatch::tell_caveats(CaveatLog& caveats) const {
  if (sampled_.empty()) return;
  if (!place_.distrusted().empty()) caveats.add(kDistrustedMap, place_.distrusted());
  if (log_) place_.tell_unread_lines(*log_, caveats);
}

std::vector<StoredFunction> JitWatch::take_sampled(bool has_ended) {
  std::vector<StoredFunction> listed = read_log(has_ended);
  for (const StoredFunction& function : listed) {
    const auto next = sampled_.lower_bound(function.start);
    if (next != sampled_.end() && *next - function.start < function.size) {
      unchecked_.push_back(*next);
    }
  }
  code_.add(std::move(listed));

  std::vector<StoredFunction> sampled;
  for (const std::uint64_t address : std::exchange(unchecked_, {})) {
    for (const StoredFunction* const function : code_.functions_at(address)) {
      if (given_.insert(function).second) sampled.push_back(*function);
    }
  }
  return sampled;
}

}  // namespace pmuprof
