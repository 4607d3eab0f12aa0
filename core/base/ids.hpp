// Strong types for the numbers that a profiler must never mix up.
#pragma once

#include <cstdint>
#include <type_traits>

namespace pmuprof {

enum class Pid : std::int32_t {};
enum class Tid : std::int32_t {};
enum class Cpu : std::int32_t {};
/// What a record carries to name its event.
enum class EventId : std::uint64_t {};

/// An address in a running process or kernel.
enum class Address : std::uint64_t {};
/// A position in a mapped file.
enum class FileOffset : std::uint64_t {};
/// An address as an ELF file's own tables give it.
enum class ElfAddress : std::uint64_t {};

/// A timestamp or a duration.
using Nanos = std::uint64_t;

inline constexpr Pid kNoPid{-1};
inline constexpr Tid kNoTid{-1};
inline constexpr Cpu kAnyCpu{-1};

inline constexpr Nanos kMicrosecond = 1'000;
inline constexpr Nanos kMillisecond = 1'000'000;
inline constexpr Nanos kSecond = 1'000'000'000;

template <typename Enum>
  requires std::is_enum_v<Enum>
constexpr std::underlying_type_t<Enum> raw(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

constexpr Tid main_thread(Pid pid) { return Tid{raw(pid)}; }

template <typename T>
concept Position =
    std::is_same_v<T, Address> || std::is_same_v<T, FileOffset> || std::is_same_v<T, ElfAddress>;

template <Position T>
constexpr T operator+(T position, std::uint64_t bytes) {
  return T{raw(position) + bytes};
}

template <Position T>
constexpr T operator-(T position, std::uint64_t bytes) {
  return T{raw(position) - bytes};
}

template <Position T>
constexpr std::uint64_t operator-(T end, T start) {
  return raw(end) - raw(start);
}

}  // namespace pmuprof
