// Small text helpers: splitting, numbers both ways, and suggestions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ids.hpp"

namespace pmuprof {

std::string_view trim(std::string_view text);

/// The trimmed pieces between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

/// fmt::join, without the compile time of <fmt/format.h>.
std::string join(std::span<const std::string> words, std::string_view separator);

/// The whole of `text` as a number. Base 0 means decimal, or hexadecimal after "0x".
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 0);
std::optional<std::int64_t> parse_signed(std::string_view text);
std::optional<double> parse_double(std::string_view text);

/// "0-3,8", as in sysfs and `-C`: sorted, without repeats.
std::optional<std::vector<Cpu>> parse_cpu_list(std::string_view text);

std::string with_commas(std::uint64_t number);  ///< 1,234,567
std::string human_bytes(std::uint64_t bytes);   ///< 1.2 MB
std::string human_duration(double nanos);       ///< 12.3 ms
/// "1 sample", "1,200 samples".
std::string count_of(std::uint64_t count, std::string_view noun);

/// The words as a shell would need them typed.
std::string shell_words(std::span<const std::string> words);
/// Leaves of a command only its program.
void hide_arguments(std::vector<std::string>& words);

/// The candidates that `typed` may be a slip for, nearest first.
std::vector<std::string> near_matches(std::string_view typed,
                                      std::span<const std::string> candidates,
                                      std::size_t limit = 3);

}  // namespace pmuprof
