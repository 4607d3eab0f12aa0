#include "core/base/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "core/base/ranges.hpp"

namespace pmuprof {
namespace {

template <typename Number, typename... Base>
std::optional<Number> parse_whole(std::string_view text, Base... base) {
  Number number{};
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number, base...);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return number;
}

char fold_letter(char letter) {
  return letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
}

/// Edits between two words, a swap of neighbours counting as one, and case and '_' as none.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  const auto same = [&](std::size_t i, std::size_t j) {
    return fold_letter(a[i - 1]) == fold_letter(b[j - 1]);
  };
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string with_unit(double value, std::span<const std::string_view> units) {
  std::size_t unit = 0;
  for (; std::abs(value) >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  int decimals = 0;
  if (unit > 0 && std::abs(value) < 99.95) decimals = std::abs(value) < 9.995 ? 2 : 1;
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (const auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string join(std::span<const std::string> words, std::string_view separator) {
  return fmt::to_string(fmt::join(words, separator));
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base) {
  if ((base == 0 || base == 16) && (text.starts_with("0x") || text.starts_with("0X"))) {
    return parse_whole<std::uint64_t>(text.substr(2), 16);
  }
  return parse_whole<std::uint64_t>(text, base == 0 ? 10 : base);
}

std::optional<std::int64_t> parse_signed(std::string_view text) {
  return parse_whole<std::int64_t>(text);
}

std::optional<double> parse_double(std::string_view text) {
  const auto number = parse_whole<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<std::vector<Cpu>> parse_cpu_list(std::string_view text) {
  constexpr std::uint64_t kMostCpus = 65536;
  std::vector<Cpu> cpus;
  for (const std::string_view range : split(text, ',')) {
    const std::size_t dash = range.find('-');
    const auto first = parse_unsigned(trim(range.substr(0, dash)), 10);
    const auto last =
        dash == std::string_view::npos ? first : parse_unsigned(trim(range.substr(dash + 1)), 10);
    if (!first || !last || *first > *last || *last >= kMostCpus) return std::nullopt;
    for (std::uint64_t cpu = *first; cpu <= *last; ++cpu) {
      cpus.push_back(Cpu{static_cast<std::int32_t>(cpu)});
    }
  }
  sort_unique(cpus);
  return cpus;
}

std::string with_commas(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string human_bytes(std::uint64_t bytes) {
  static constexpr std::array<std::string_view, 5> kUnits = {"B", "kB", "MB", "GB", "TB"};
  return with_unit(static_cast<double>(bytes), kUnits);
}

std::string human_duration(double nanos) {
  static constexpr std::array<std::string_view, 4> kUnits = {"ns", "µs", "ms", "s"};
  return with_unit(nanos, kUnits);
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  std::string_view plural = noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s";
  if (count == 1) plural = "";
  return fmt::format("{} {}{}", with_commas(count), noun, plural);
}

void hide_arguments(std::vector<std::string>& words) {
  if (words.size() > 1) words = {words.front(), "ARGS..."};
}

std::string shell_words(std::span<const std::string> words) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter >= 0x80 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  std::vector<std::string> quoted;
  for (const std::string& word : words) {
    if (!word.empty() && std::ranges::all_of(word, is_plain)) {
      quoted.push_back(word);
      continue;
    }
    std::string text = "'";
    for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
    quoted.push_back(text + "'");
  }
  return join(quoted, " ");
}

std::vector<std::string> near_matches(std::string_view typed,
                                      std::span<const std::string> candidates, std::size_t limit) {
  const std::size_t most_edits = std::clamp<std::size_t>(typed.size() / 3, 1, 3);
  std::vector<std::pair<std::size_t, std::string>> ranked;
  for (const std::string& candidate : candidates) {
    const bool alike_in_length = candidate.size() <= typed.size() + most_edits &&
                                 typed.size() <= candidate.size() + most_edits;
    const std::size_t edits = alike_in_length ? edit_distance(typed, candidate) : most_edits + 1;
    if (edits <= most_edits) {
      ranked.emplace_back(edits, candidate);
    } else if (typed.size() >= 4 && candidate.find(typed) != std::string::npos) {
      ranked.emplace_back(most_edits + candidate.size(), candidate);
    }
  }
  sort_unique(ranked);
  ranked.resize(std::min(ranked.size(), limit));
  std::vector<std::string> nearest;
  nearest.reserve(ranked.size());
  for (auto& entry : ranked) nearest.push_back(std::move(entry.second));
  return nearest;
}

}  // namespace pmuprof
