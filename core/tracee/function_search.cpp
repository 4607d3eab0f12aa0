#include "core/tracee/function_search.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace pmuprof {

std::vector<Address> WatchList::all() const {
  std::vector<Address> places = loader;
  places.insert(places.end(), entries.begin(), entries.end());
  places.insert(places.end(), resolvers.begin(), resolvers.end());
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

void FunctionSearch::add_places(const TraceeMapping& code, WatchList& list) {
  if (code.inode.inode == 0) return;
  const auto [file, is_new] = files_.try_emplace({code.path, code.inode.inode});
  if (is_new) {
    // The hook that glibc and musl keep for debuggers.
    file->second = {finder_->find(code.path, name_), finder_->find(code.path, "_dl_debug_state")};
    found_ = found_ || !file->second.function.empty();
  }
  const auto add = [&](const FunctionEntry& entry, std::vector<Address>& places) {
    const std::uint64_t distance = entry.offset - code.offset;
    if (distance < code.end - code.start) places.push_back(code.start + distance);
  };
  for (const FunctionEntry& entry : file->second.function)
    add(entry, entry.is_resolver ? list.resolvers : list.entries);
  for (const FunctionEntry& entry : file->second.loader) add(entry, list.loader);
}

Warnings FunctionSearch::explain(bool was_called) const {
  if (name_.empty() || was_called) return {};
  if (!found_) {
    return {{WarningCode::kNoSuchFunction,
             "nothing was traced, as no function " + name_ + " was found"}};
  }
  return {{WarningCode::kFunctionNotCalled,
           name_ + " was never called; its callers may have it inlined"}};
}

Error FunctionSearch::absence() const {
  std::vector<std::string> paths;
  paths.reserve(files_.size());
  for (const auto& [file, places] : files_) paths.push_back(file.first);
  const std::vector<std::string> near = finder_->suggest(paths, name_);
  return Error(
      fmt::format("there is no function {} in the command or the libraries that it loaded", name_),
      near.empty() ? "It needs a symbol: it must not be stripped or inlined everywhere."
                   : fmt::format("Did you mean {}?", join(near, " or ")));
}

}  // namespace pmuprof
