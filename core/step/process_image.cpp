#include "core/step/process_image.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include <fmt/core.h>

#include "arch/decode.hpp"
#include "core/base/text.hpp"
#include "core/process/synthesis.hpp"
#include "core/step/cpu_state.hpp"

namespace pmuprof {

// The descriptor keeps working if the program later makes itself undumpable.
ProcessImage::ProcessImage(const SystemFiles& files, Tid tid)
    : files_(&files),
      memory_(open(fmt::format("/proc/{}/mem", raw(tid)).c_str(), O_RDONLY | O_CLOEXEC)) {}

std::vector<TraceeMapping> ProcessImage::refresh(Tid tid) {
  const std::string text = files_->read_file(fmt::format("/proc/{}/maps", raw(tid))).value_or("");
  std::vector<TraceeMapping> all;
  std::vector<TraceeMapping> new_code;
  for (const std::string_view line : split(text, '\n')) {
    const std::optional<MmapRecord> map = parse_maps_line(line);
    if (!map) continue;
    all.push_back({map->start, map->start + map->length, map->offset, std::string(map->path),
                   map->inode, map->protection, map->flags});
    const TraceeMapping* const old = mapping_at(map->start);
    if (all.back().is_code() && (old == nullptr || !old->same_as(all.back())))
      new_code.push_back(all.back());
  }
  mappings_ = std::move(all);
  return new_code;
}

const TraceeMapping* ProcessImage::mapping_at(Address address) const {
  const auto found = std::ranges::upper_bound(mappings_, address, {}, &TraceeMapping::end);
  return found != mappings_.end() && found->start <= address ? &*found : nullptr;
}

Bytes ProcessImage::read(Address address, std::span<std::byte> buffer) const {
  const ssize_t size =
      pread(memory_.get(), buffer.data(), buffer.size(), static_cast<off_t>(raw(address)));
  return buffer.first(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
}

const Operation* ProcessImage::decode(Address address, Bytes code) {
  Decoded& entry = decoded_[address];
  if (entry.operation) {
    const std::size_t length = entry.operation->instruction().length;
    if (length <= code.size() && std::memcmp(code.data(), entry.code.data(), length) == 0)
      return entry.operation.get();
  }
  entry.operation = decode_operation(stepped_architecture(), code, raw(address));
  if (entry.operation)
    std::memcpy(entry.code.data(), code.data(), entry.operation->instruction().length);
  return entry.operation.get();
}

}  // namespace pmuprof
