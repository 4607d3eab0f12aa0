#include "symbolize/base/debug_places.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "core/base/log.hpp"
#include "core/base/text.hpp"
#include "core/base/unique_fd.hpp"

namespace pmuprof {
namespace {

std::string environment_text(const char* name) {
  const char* const value = secure_getenv(name);
  return value != nullptr ? std::string(trim(value)) : std::string();
}

template <typename Signature>
Signature* function_in(void* library, const char* name) {
  return reinterpret_cast<Signature*>(dlsym(library, name));
}

}  // namespace

DebugPlaces users_debug_places(std::string symfs) {
  std::string cache = environment_text("PERF_BUILDID_DIR");
  const std::string home = environment_text("HOME");
  if (cache.empty() && !home.empty()) cache = home + "/.debug";
  return {.symfs = std::move(symfs),
          .build_id_cache = std::move(cache),
          .debuginfod = !environment_text("DEBUGINFOD_URLS").empty()};
}

/// The client brings some thirty libraries with it, so it is loaded only when it is wanted.
std::optional<std::string> fetch_from_debuginfod(const BuildId& id, BuildPart part) {
  void* const library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    log_debug("DEBUGINFOD_URLS is set, but libdebuginfod is not installed");
    return std::nullopt;
  }
  auto* const begin = function_in<void*()>(library, "debuginfod_begin");
  auto* const end = function_in<void(void*)>(library, "debuginfod_end");
  auto* const find = function_in<int(void*, const void*, int, char**)>(
      library,
      part == BuildPart::kExecutable ? "debuginfod_find_executable" : "debuginfod_find_debuginfo");
  if (begin == nullptr || end == nullptr || find == nullptr) return std::nullopt;
  const std::unique_ptr<void, void (*)(void*)> client(begin(), end);
  if (!client) return std::nullopt;

  char* path = nullptr;
  const UniqueFd file(
      find(client.get(), id.bytes().data(), static_cast<int>(id.bytes().size()), &path));
  if (!file) return std::nullopt;
  const std::unique_ptr<char, void (*)(void*)> owned(path, std::free);
  return owned.get();
}

}  // namespace pmuprof
