// The terminal, through ncurses.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/ids.hpp"
#include "core/base/non_movable.hpp"

namespace pmuprof {

/// A byte that was typed, or one of the keys below.
using Key = int;

namespace key {
inline constexpr Key kInterrupt = 3;
inline constexpr Key kTab = '\t';
inline constexpr Key kEnter = '\n';
inline constexpr Key kEscape = 27;
inline constexpr Key kBackspace = 127;
inline constexpr Key kUp = 256;
inline constexpr Key kDown = 257;
inline constexpr Key kLeft = 258;
inline constexpr Key kRight = 259;
inline constexpr Key kPageUp = 260;
inline constexpr Key kPageDown = 261;
inline constexpr Key kHome = 262;
inline constexpr Key kEnd = 263;
inline constexpr Key kBackTab = 264;
inline constexpr Key kHelp = 265;
inline constexpr Key kRedraw = 266;  ///< The size has changed, or the key means nothing.
inline constexpr Key kHangUp = 267;
}  // namespace key

struct ScreenSize {
  std::size_t columns = 0;
  std::size_t rows = 0;
};

struct ScreenLine {
  std::string text;  ///< Escaped, and painted by a TextStyle.
  bool is_reversed = false;
};

/// The terminal is as it was once this is destroyed.
class Screen : NonMovable {
 public:
  /// Throws Error if the terminal cannot be drawn on.
  explicit Screen(bool colour);
  ~Screen();

  [[nodiscard]] ScreenSize size() const;
  /// Lines that are too long are cut.
  void draw(const std::vector<ScreenLine>& lines);
  std::optional<Key> next_key(Nanos timeout);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pmuprof
