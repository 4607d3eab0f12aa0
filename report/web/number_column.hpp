#pragma once

#include <array>
#include <charconv>
#include <string>

#include "report/text/json.hpp"

namespace pmuprof {

/// A long list of numbers, as one string: a JSON value for each would cost far more.
class NumberColumn {
 public:
  void add(double value, int digits = 10) {
    std::array<char, 32> letters{};
    char* const end = std::to_chars(letters.data(), letters.data() + letters.size(), value,
                                    std::chars_format::general, digits)
                          .ptr;
    if (!text_.empty()) text_ += ',';
    text_.append(letters.data(), end);
  }

  [[nodiscard]] Json json() const { return text_; }

 private:
  std::string text_;
};

}  // namespace pmuprof
