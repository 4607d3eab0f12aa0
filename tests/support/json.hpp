// Reading pmuprof's JSON in tests. Only json.cpp includes the library, which is slow to compile.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace pmuprof::test {

/// A part of a parsed document. Asking for what is not there throws, which fails the test and
/// shows the part.
class JsonValue {
 public:
  JsonValue operator[](std::string_view key) const;
  JsonValue operator[](std::size_t index) const;

  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] std::uint64_t integer() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::vector<JsonValue> items() const;
  [[nodiscard]] std::vector<std::string> keys() const;

  /// The objects in this array whose `key` is the string `value`.
  [[nodiscard]] std::vector<JsonValue> where(std::string_view key, std::string_view value) const;
  /// The first of them: `report["rows"].find("symbol", "main")`.
  [[nodiscard]] JsonValue find(std::string_view key, std::string_view value) const;
  /// Whether this document's `warnings` hold one with `code`.
  [[nodiscard]] bool warns(std::string_view code) const;

  [[nodiscard]] std::string dump() const;

 private:
  struct Node;
  friend JsonValue parse_json(std::string_view text);
  explicit JsonValue(Node node);

  std::shared_ptr<const Node> node_;
};

JsonValue parse_json(std::string_view text);

/// What `pmuprof report -i PATH --format json EXTRA...` prints. Throws if it fails.
JsonValue report_json(const std::string& path, const std::vector<std::string>& extra = {});

}  // namespace pmuprof::test
