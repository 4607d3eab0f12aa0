#include "symbolize/jit/jit_watch.hpp"

namespace pmuprof {

void JitWatch::use_dump(RegularFile file, const std::string& path) {
  if (place_.trusts(file, path)) log_.emplace(std::move(file), JitLog::Format::kJitDump);
}

void JitWatch::note_sample(std::uint64_t address) {
  if (sampled_.insert(address).second) unchecked_.push_back(address);
}

std::vector<StoredFunction> JitWatch::take_sampled() {
  if (sampled_.empty()) return {};
  if (!log_) log_ = place_.open();
  std::vector<StoredFunction> listed = log_ ? log_->read_more() : std::vector<StoredFunction>();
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
