// The JSON that subcommands print. Only json.cpp includes the library, which is slow to compile.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/ids.hpp"
#include "core/base/warnings.hpp"

namespace pmuprof {

/// A JSON value; null unless given one. Objects keep their fields in the order set.
class Json {
 public:
  using Field = std::pair<std::string_view, Json>;

  Json();
  // NOLINTBEGIN(google-explicit-constructor): documents are written as nested literals.
  Json(bool value);
  Json(std::int64_t value);
  Json(std::uint64_t value);
  Json(double value);  ///< Null unless finite.
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(Address address);  ///< "0x1f".
  template <std::signed_integral Number>
  Json(Number value) : Json(static_cast<std::int64_t>(value)) {}
  template <std::unsigned_integral Number>
  Json(Number value) : Json(static_cast<std::uint64_t>(value)) {}
  template <typename Element>
  Json(const std::optional<Element>& value) : Json(value ? Json(*value) : Json()) {}
  template <typename Element>
  Json(const std::vector<Element>& values) : Json(array()) {
    for (const Element& value : values) push(value);
  }
  // NOLINTEND(google-explicit-constructor)

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  static Json array();
  /// An array of `convert(element)` for each of `elements`.
  template <typename Range, typename Convert>
  static Json array(const Range& elements, Convert convert) {
    Json list = array();
    for (const auto& element : elements) list.push(convert(element));
    return list;
  }
  static Json object(std::initializer_list<Field> fields = {});

  Json& set(std::string_view key, Json value);
  Json& push(Json value);

  /// Indented, with a final newline. Bytes that are not UTF-8 become U+FFFD.
  [[nodiscard]] std::string dump() const;
  /// The same on one line, for documents too large for people to read.
  [[nodiscard]] std::string dump_compact() const;

 private:
  struct Value;
  std::unique_ptr<Value> value_;
};

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// The `warnings` array that every subcommand's JSON has.
Json warnings_json(const Warnings& warnings);

}  // namespace pmuprof
