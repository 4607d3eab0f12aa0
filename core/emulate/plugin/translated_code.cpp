#include "core/emulate/plugin/translated_code.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include <ranges>
#include <sstream>

namespace pmuprof {
namespace {

std::optional<CodeMapping> read_mapping_at(std::uint64_t address) {
  std::ifstream maps("/proc/thread-self/maps");
  for (std::string line; std::getline(maps, line);) {
    char* rest = nullptr;
    CodeMapping found{.map = {.start = std::strtoull(line.c_str(), &rest, 16)}};
    channel::Map& map = found.map;
    map.end = std::strtoull(rest + 1, &rest, 16);
    if (address < map.start || address >= map.end) continue;
    std::istringstream fields(rest);
    std::string protection;
    char colon = 0;
    fields >> protection >> std::hex >> map.offset >> map.device_major >> colon >>
        map.device_minor >> std::dec >> map.inode >> std::ws;
    std::getline(fields, found.path);
    if (map.inode == 0) found.path = "//anon";
    return found;
  }
  return std::nullopt;
}

}  // namespace

const CodeMapping* TranslatedCode::mapping_at(std::uint64_t address) {
  const auto holds = [address](const CodeMapping& known) {
    return address >= known.map.start && address < known.map.end;
  };
  if (may_have_changed_.exchange(false)) checked_.clear();
  for (const CodeMapping* const known : std::views::reverse(checked_)) {
    if (holds(*known)) return known;
  }
  std::optional<CodeMapping> found = read_mapping_at(address);
  if (!found) return nullptr;
  const auto newest = std::find_if(maps_.rbegin(), maps_.rend(), holds);
  if (newest != maps_.rend() && newest->path == found->path &&
      newest->map.inode == found->map.inode &&
      (found->map.inode == 0 ||
       newest->map.start - newest->map.offset == found->map.start - found->map.offset)) {
    // What was known may reach over code that has been mapped since.
    if (newest->map.start >= found->map.start && newest->map.end <= found->map.end)
      return checked_.emplace_back(&*newest);
  }
  found->map.number = maps_.size() + 1;
  found->earlier = maps_.empty() ? nullptr : &maps_.back();
  return checked_.emplace_back(&maps_.emplace_back(std::move(*found)));
}

TranslatedBlock& TranslatedCode::add(const qemu::Block* block) {
  constexpr std::uint64_t kSmallestPage = 4096;
  channel::BlockHead head{.start = qemu::qemu_plugin_tb_vaddr(block)};
  std::string lengths;
  std::uint64_t last = head.start;
  std::uint64_t end = head.start;
  for (std::size_t i = 0; i < qemu::qemu_plugin_tb_n_insns(block); ++i) {
    last = end;
    end += qemu::qemu_plugin_insn_size(qemu::qemu_plugin_tb_get_insn(block, i));
    lengths += static_cast<char>(end - last);
  }
  // QEMU reads only part of an instruction that it lacks. It has no bytes for x86's vsyscall page.
  if (static_cast<std::int64_t>(last) > 0) {
    const std::uint64_t readable = std::max(end - last, kSmallestPage - (last % kSmallestPage));
    head.last_size = static_cast<std::uint8_t>(std::min(readable, head.last.size()));
    std::memcpy(head.last.data(), qemu::guest_pointer<void>(last), head.last_size);
  }
  const CodeMapping* const home = mapping_at(head.start);
  // The number stands for the map in the key.
  head.number = home == nullptr ? 0 : home->map.number;
  const auto [entry, is_new] = blocks_.try_emplace(std::string(body_of(head)) + lengths);
  if (is_new) {
    head.number = blocks_.size() - 1;
    entry->second = {head.number, std::string(body_of(head)) + lengths,
                     maps_.empty() ? nullptr : &maps_.back()};
  }
  return entry->second;
}

}  // namespace pmuprof
