// The command lines of tests/data/perf-lines.txt.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"
#include "tests/support/paths.hpp"

namespace pmuprof::test {

/// The arguments of the lines that have this need.
inline std::vector<std::string> perf_lines(std::string_view need) {
  const std::string text = read_whole_file(source_path("tests/data/perf-lines.txt"));
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(need) && line[need.size()] == '|')
      lines.emplace_back(line.substr(need.size() + 1));
  }
  return lines;
}

inline std::string with_word_replaced(std::string line, std::string_view word,
                                      std::string_view by) {
  if (const std::size_t place = line.find(word); place != std::string::npos)
    line.replace(place, word.size(), by);
  return line;
}

}  // namespace pmuprof::test
